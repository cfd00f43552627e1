// Giving each event's record its value. One that the game or a kept manager has already stays the
// same event, so that what holds it, and what on_init bound to it, still work.
#include "bindings/checkpoint/loader.h"
#include "bindings/model/registered.h"

static void push_owner_of(Loader *loader, const Record *event) {
  const Saved *owner = event->first;
  bool has_ended = owner->type == SAVED_INTEGER && owner->integer == ENDED_OWNER;
  uint32_t id = has_ended ? 0 : check_id(loader, owner, RECORD_OBJECT);
  if (lua_rawgeti(loader->L, loader->values, id) != LUA_TNIL || (!id && !has_ended)) return;
  lua_pop(loader->L, 1);
  lua_pushboolean(loader->L, false);
}

// A home is an event's id, its holder's, and the keys from there. If the holder has an event in
// that place now, with the same owner, that is the one.
static void claim_home(Loader *loader, const Saved *home, int claimed) {
  lua_State *L = loader->L;
  if (home->type != SAVED_LIST || home->length < 2 || home->span != home->length + 1U)
    raise_damaged(loader, "an event's home");
  uint32_t id = check_id(loader, home + 1, RECORD_EVENT);
  uint32_t holder = check_id(loader, home + 2, RECORD_OBJECT);
  if (!id || !holder) raise_damaged(loader, "an event's home");
  if (record_at(loader, id)->state != RECORD_UNREAD ||
      record_at(loader, holder)->state == RECORD_MADE)
    return;
  push_saved_object(loader, holder);
  for (const Saved *key = home + 3; key < saved_next(home) && lua_istable(L, -1); key++) {
    decode_value(&loader->decoder, key);
    bool is_property =
        key == home + 3 && script_class(class_of_instance(L, loader->vm, -2))->has_properties;
    (is_property ? lua_gettable : lua_rawget)(L, -2);
    lua_remove(L, -2);
  }
  int event = lua_gettop(L);
  if (!is_event(L, event) || is_registered(L, loader->vm, event)) return;
  push_owner_of(loader, record_at(loader, id));
  lua_getiuservalue(L, event, EVENT_OWNER);
  if (!lua_rawequal(L, -1, -2) || lua_rawgetp(L, claimed, lua_topointer(L, event)) != LUA_TNIL)
    return;
  lua_pushboolean(L, true);
  lua_rawsetp(L, claimed, lua_topointer(L, event));
  lua_settop(L, event);
  set_value(loader, id, RECORD_KEPT);
}

static void make_event(Loader *loader, uint32_t id) {
  lua_State *L = loader->L;
  const Record *record = record_at(loader, id);
  const Saved *registered = saved_member(record->saved, "is");
  if (registered) {
    decode_value(&loader->decoder, registered);
    if (!is_event(L, -1))
      raise_unloadable(&loader->decoder, "a name that was an event's is now another value's");
  } else {
    push_owner_of(loader, record);
    push_new_event(L, loader->vm, lua_isnil(L, -1) ? 0 : lua_gettop(L));
  }
  set_value(loader, id, registered ? RECORD_KEPT : RECORD_MADE);
}

void make_events(Loader *loader) {
  lua_State *L = loader->L;
  int top = lua_gettop(L);
  const Saved *homes = document_section(loader->document, "homes");
  if (homes && homes->type == SAVED_LIST) {
    SAVED_EACH_ITEM(home, homes) {
      claim_home(loader, home, loader->kept_events);
      lua_settop(L, top);
    }
  }
  for (uint32_t id = 1; id <= loader->records.count; id++, lua_settop(L, top)) {
    const Record *record = record_at(loader, id);
    if (record->kind == RECORD_EVENT && record->state == RECORD_UNREAD) make_event(loader, id);
  }
}
