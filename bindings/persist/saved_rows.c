#include "bindings/persist/saved_rows.h"

#include "bindings/model/games.h"
#include "bindings/model/views.h"

// Replaces the name on top of the stack with what the view below it has under that name.
static void look_up(lua_State *L) {
  push_view_contents(L, -2);
  lua_insert(L, -2);
  lua_gettable(L, -2);
  lua_remove(L, -2);
}

// A row that a reload has removed is refused now, since no later load could find it.
void encode_view(Encoder *encoder, int view) {
  lua_State *L = encoder->L;
  int count = (int)view_kind(L, view);
  lua_pushvalue(L, view);
  for (int i = 1; i < count; i++) {
    push_view_part(L, -1, VIEW_OWNER);
    push_view_part(L, -2, VIEW_NAME);
    look_up(L);
    if (!lua_rawequal(L, -1, -3)) {
      const char *name = push_view_name(L, view);
      encode_refusal(encoder, lua_pushfstring(L, "%s is no longer in its sheet", name));
      return;
    }
    lua_pop(L, 1);
  }
  write_special_start(&encoder->writer, ROW_KIND);
  write_list_start(&encoder->writer);
  for (int i = 0; i < count; i++, lua_pop(L, 2)) {
    push_view_part(L, -1, VIEW_NAME);
    write_text(&encoder->writer, luaL_checkstring(L, -1));
  }
  write_list_end(&encoder->writer);
  write_special_end(&encoder->writer);
}

static const char *push_printable(const Decoder *decoder, const Saved *name) {
  Text printable = {.memory = decoder->vm->engine.memory};
  text_add_printable(&printable, name->bytes, name->length, " ");
  return push_text(decoder->L, &printable);
}

// Pushes the real path of the project of the game that is loading, and gives it. NULL for none.
static const char *push_project_folder(const Decoder *decoder) {
  lua_State *L = decoder->L;
  Game *game = ref_get(decoder->game);
  if (!game || !script_game(game)->parts) return NULL;
  push_game_parts(L, decoder->vm, game);
  if (lua_rawgeti(L, -1, GAME_ROOT) != LUA_TSTRING) return NULL;
  return push_real_path(L, decoder->vm, lua_tostring(L, -1));
}

// The queue has no other string keys, so it remembers each answer.
static void push_data_table(Decoder *decoder, const Saved *path) {
  lua_State *L = decoder->L;
  int name = lua_gettop(L) + 1;
  lua_pushlstring(L, path->bytes, path->length);
  lua_pushvalue(L, name);
  if (lua_rawget(L, decoder->queue) == LUA_TNIL) {
    int type = push_data_table_named(L, name, push_project_folder(decoder));
    if (type != LUA_TTABLE) {
      raise_unloadable(decoder, "it needs the sheet %s, %s", push_printable(decoder, path),
                       type == LUA_TNIL ? "and wh.data_table has not loaded that"
                                        : "and several other projects have one of that path");
    }
    lua_pushvalue(L, name);
    lua_pushvalue(L, -2);
    lua_rawset(L, decoder->queue);
  }
  lua_copy(L, -1, name);
  lua_settop(L, name);
}

void decode_view(Decoder *decoder, const Saved *names) {
  lua_State *L = decoder->L;
  int count = names->type == SAVED_LIST ? names->length : 0;
  bool is_sound = count >= VIEW_TABLE && count <= VIEW_LIST;
  for (int i = 1; is_sound && i <= count; i++) is_sound = names[i].type == SAVED_STRING;
  if (!is_sound) raise_unloadable(decoder, "it is damaged: a row has no path and key");
  push_data_table(decoder, &names[1]);
  for (int kind = VIEW_ROW; kind <= count; kind++) {
    lua_pushlstring(L, names[kind].bytes, names[kind].length);
    look_up(L);
    if ((int)view_kind(L, -1) != kind) {
      const char *owner = push_view_name(L, -2);
      raise_unloadable(decoder, "it needs the %s '%s', which %s does not have",
                       kind == VIEW_ROW ? "row" : "list", push_printable(decoder, &names[kind]),
                       owner);
    }
    lua_remove(L, -2);
  }
}
