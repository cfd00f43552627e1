// A table that only one place has is filled at once, which recurses no deeper than the text nests.
// A shared one is made empty and queued, so cycles and long chains are a loop.
#include "bindings/persist/decoder.h"

#include "bindings/model/registered.h"
#include "bindings/persist/class_names.h"
#include "bindings/persist/saved_rows.h"

enum { LEVEL_SLOTS = 8 };

void push_decoder(Decoder *decoder) {
  lua_State *L = decoder->L;
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  decoder->made = lua_gettop(L) + 1;
  decoder->queue = decoder->made + 1;
  decoder->classes = decoder->made + 2;
  lua_newtable(L);
  lua_newtable(L);
  lua_pushnil(L);
}

void raise_unloadable(Decoder *decoder, const char *format, ...) {
  lua_State *L = decoder->L;
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  va_list arguments;
  va_start(arguments, format);
  const char *cause = lua_pushvfstring(L, format, arguments);
  va_end(arguments);
  raise_error(L, "cannot load %s: %s", decoder->source, cause);
}

// ---- Names ----

static void push_name(Decoder *decoder, const Saved *name) {
  if (name->type != SAVED_STRING) raise_unloadable(decoder, "it is damaged: a name is no string");
  lua_pushlstring(decoder->L, name->bytes, name->length);
}

// `format` takes the name, which is the file's text and may hold anything.
static _Noreturn void raise_for_name(Decoder *decoder, const char *format, const Saved *name) {
  Text printable = {.memory = decoder->vm->engine.memory};
  text_add_printable(&printable, name->bytes, name->length, " ");
  raise_unloadable(decoder, format, push_text(decoder->L, &printable));
}

static void decode_registered(Decoder *decoder, const Saved *name) {
  push_name(decoder, name);
  if (!push_registered(decoder->L, decoder->vm, -1)) {
    raise_for_name(decoder, "it needs '%s', and wh.register has given nothing that name", name);
  }
  lua_remove(decoder->L, -2);
}

static void decode_class(Decoder *decoder, const Saved *name) {
  push_name(decoder, name);
  int type = push_class_named(decoder->L, decoder->vm, decoder->classes);
  if (type != LUA_TTABLE) {
    raise_for_name(decoder,
                   type == LUA_TNIL ? "it needs the class %s, and no loaded class has that name"
                                    : "it needs the class %s, and several classes have that name",
                   name);
  }
  lua_remove(decoder->L, -2);
}

static void decode_special(Decoder *decoder, const Saved *special) {
  const char *kind = saved_kind(special);
  luaL_checkstack(decoder->L, LUA_MINSTACK, NULL);
  if (!strcmp(kind, "registered")) {
    decode_registered(decoder, special->target);
  } else if (!strcmp(kind, "class")) {
    decode_class(decoder, special->target);
  } else if (!strcmp(kind, ROW_KIND)) {
    decode_view(decoder, special->target);
  } else if (!decoder->decode_special || !decoder->decode_special(decoder, kind, special->target)) {
    raise_unloadable(decoder, "it holds a $%s, which this kind of save cannot", kind);
  }
}

// ---- Tables ----

static void decode_item(Decoder *decoder, const Saved *item) {
  if (item->type == SAVED_NULL) raise_unloadable(decoder, "it is damaged: a table holds a null");
  decode_value(decoder, item);
}

static void fill_pairs(Decoder *decoder, const Saved *list, int table) {
  lua_State *L = decoder->L;
  for (const Saved *key = list + 1; key < saved_next(list); key = saved_next(saved_next(key))) {
    if (key->type == SAVED_FLOAT && key->number != key->number) {
      raise_unloadable(decoder, "it is damaged: a key is NaN");
    }
    decode_item(decoder, key);
    decode_item(decoder, saved_next(key));
    if (lua_isnil(L, -2)) {
      lua_pop(L, 2);
    } else {
      lua_rawset(L, table);
    }
  }
}

static void fill(Decoder *decoder, const Saved *saved, int table) {
  lua_State *L = decoder->L;
  luaL_checkstack(L, LEVEL_SLOTS, NULL);
  if (saved->type == SAVED_LIST) {
    lua_Integer position = 0;
    SAVED_EACH_ITEM(item, saved) {
      decode_item(decoder, item);
      lua_rawseti(L, table, ++position);
    }
  } else if (saved->type == SAVED_MAP) {
    SAVED_EACH_KEY(key, saved) {
      decode_value(decoder, key);
      decode_item(decoder, key + 1);
      lua_rawset(L, table);
    }
  } else if (saved->type == SAVED_PAIRS) {
    fill_pairs(decoder, saved->target, table);
  } else {
    const Saved *name = saved_metatable_name(saved);
    decode_registered(decoder, name);
    if (!lua_istable(L, -1)) raise_for_name(decoder, "the metatable '%s' is now no table", name);
    fill(decoder, saved->target, table);
    lua_setmetatable(L, table);
  }
}

static void push_empty_table(lua_State *L, const Saved *saved) {
  if (saved->type == SAVED_METATABLE) saved = saved->target;
  bool is_list = saved->type == SAVED_LIST;
  lua_createtable(L, is_list ? saved->length : 0, is_list ? 0 : saved->length);
}

static void enqueue(Decoder *decoder, const Saved *table, int index) {
  lua_State *L = decoder->L;
  lua_pushvalue(L, index);
  lua_rawseti(L, decoder->queue, ++decoder->queued);
  lua_pushlightuserdata(L, (void *)table);
  lua_rawseti(L, decoder->queue, ++decoder->queued);
}

void decode_into(Decoder *decoder, const Saved *table, int index) {
  table = saved_resolve(table);
  if (!table || table->type < SAVED_LIST || table->type > SAVED_PAIRS) {
    raise_unloadable(decoder, "it is damaged: a table of fields is missing");
  }
  enqueue(decoder, table, index);
}

void decode_rest(Decoder *decoder) {
  lua_State *L = decoder->L;
  luaL_checkstack(L, LEVEL_SLOTS, NULL);
  for (int top = lua_gettop(L); decoder->filled < decoder->queued; lua_settop(L, top)) {
    lua_rawgeti(L, decoder->queue, ++decoder->filled);
    lua_rawgeti(L, decoder->queue, ++decoder->filled);
    fill(decoder, lua_touserdata(L, -1), top + 1);
  }
}

// ---- Values ----

// In `made`, false marks a special that is being decoded, and true one that gave nil.
static void make_shared(Decoder *decoder, const Saved *value) {
  lua_State *L = decoder->L;
  if (value->type == SAVED_SPECIAL) {
    lua_pushboolean(L, false);
    lua_rawsetp(L, decoder->made, value);
    decode_special(decoder, value);
  } else {
    push_empty_table(L, value);
    enqueue(decoder, value, -1);
  }
  lua_pushboolean(L, true);
  if (!lua_isnil(L, -2)) lua_copy(L, -2, -1);
  lua_rawsetp(L, decoder->made, value);
}

static void decode_shared(Decoder *decoder, const Saved *value) {
  lua_State *L = decoder->L;
  int type = lua_rawgetp(L, decoder->made, value);
  if (type == LUA_TNIL && decoder->earlier) {
    lua_pop(L, 1);
    type = lua_rawgetp(L, decoder->earlier, value);
  }
  if (type != LUA_TNIL && type != LUA_TBOOLEAN) return;
  bool is_nil = lua_toboolean(L, -1);
  lua_pop(L, 1);
  if (type == LUA_TNIL) {
    make_shared(decoder, value);
  } else if (is_nil) {
    lua_pushnil(L);
  } else {
    raise_unloadable(decoder, "it is damaged: a $%s is made of itself", saved_kind(value));
  }
}

static void decode_reference(Decoder *decoder, const Saved *value) {
  if (++decoder->depth > MAX_JSON_DEPTH) {
    raise_unloadable(decoder, "it is damaged: it nests deeper than the limit");
  }
  if (value->type == SAVED_SHARED) {
    decode_shared(decoder, value->target);
  } else if (value->type == SAVED_SPECIAL) {
    decode_special(decoder, value);
  } else {
    push_empty_table(decoder->L, value);
    fill(decoder, value, lua_gettop(decoder->L));
  }
  decoder->depth--;
}

void decode_value(Decoder *decoder, const Saved *value) {
  lua_State *L = decoder->L;
  switch (value->type) {
  case SAVED_NULL: lua_pushnil(L); break;
  case SAVED_BOOLEAN: lua_pushboolean(L, (int)value->integer); break;
  case SAVED_INTEGER: lua_pushinteger(L, value->integer); break;
  case SAVED_FLOAT: lua_pushnumber(L, value->number); break;
  case SAVED_STRING: lua_pushlstring(L, value->bytes, value->length); break;
  default: decode_reference(decoder, value);
  }
}
