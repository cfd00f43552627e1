// Managers' owners, and looking managers up.
#include "bindings/topics.h"

static int initialize(lua_State *L) {
  Host *host = host_of(L);
  Manager *self = (Manager *)check_object(L, host, 1, KIND_MANAGER);
  Object *owner = lua_isnoneornil(L, 2) ? NULL : check_object(L, host, 2, KIND_OBJECT);
  lua_State *previous = host_enter(L, host);
  host_leave(L, host, previous, manager_initialize(&host->engine, self, owner));
  return 0;
}

static int get_owner(lua_State *L) {
  Host *host = host_of(L);
  const Manager *self = (Manager *)check_object(L, host, 1, KIND_MANAGER);
  push_object(L, host, valid_object(self->owner));
  return 1;
}

static int look_up(lua_State *L, bool required) {
  Host *host = host_of(L);
  Object *self = NULL;
  Game *game = quick_game(L, host, &self);
  bool is_name = lua_type(L, 2) == LUA_TSTRING;
  const char *name = is_name ? check_text(L, 2) : NULL;
  Class *cls = is_name ? NULL : check_class(L, host, 2, KIND_MANAGER);
  Manager *found = NULL;
  lua_State *previous = host_enter(L, host);
  bool succeeded = managers_find(&host->engine, game, cls, name, required, &found);
  push_object(L, host, succeeded && found ? &found->object : NULL);
  host_leave(L, host, previous, succeeded);
  return 1;
}

static int get_manager(lua_State *L) { return look_up(L, true); }

static int find_manager(lua_State *L) { return look_up(L, false); }

void push_managers(lua_State *L, Host *host, Game *game) {
  Ref ref = ref_to(game);
  lua_createtable(L, (int)game->roster.entries.count, 0);
  if (!ref_get(ref)) return;
  if (!managers_list(&host->engine, game, &host->listed)) raise_failure(L, host);
  fill_object_list(L, host, host->listed.items, host->listed.count);
}

static int get_managers(lua_State *L) {
  Host *host = host_of(L);
  Object *self = NULL;
  push_managers(L, host, check_game(L, host, &self));
  return 1;
}

static int add_manager(lua_State *L) {
  Host *host = host_of(L);
  Game *game = (Game *)check_object(L, host, 1, KIND_GAME);
  Class *cls = check_class(L, host, 2, KIND_MANAGER);
  Ref added = {0};
  lua_State *previous = host_enter(L, host);
  bool succeeded = managers_add(&host->engine, game, cls, &added);
  push_object(L, host, ref_get(added));
  host_leave(L, host, previous, succeeded);
  return 1;
}

void open_managers(lua_State *L, Host *host) {
  static const luaL_Reg NODES[] = {{"get_manager", get_manager},
                                   {"find_manager", find_manager},
                                   {"get_managers", get_managers},
                                   {NULL, NULL}};
  static const luaL_Reg METHODS[] = {
      {"initialize", initialize}, {"get_owner", get_owner}, {NULL, NULL}};
  add_methods(L, host, KIND_OBJECT, NODES);
  add_methods(L, host, KIND_MANAGER, METHODS);
  add_methods(L, host, KIND_GAME, (const luaL_Reg[]){{"add_manager", add_manager}, {NULL, NULL}});
}
