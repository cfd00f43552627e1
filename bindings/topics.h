// How the topics of the bindings plug into the module and into each other.
#pragma once

#include "bindings/host.h"

// Each is called once, with the module's table on top of the stack, and leaves it there.
void open_classes(lua_State *L, Host *host);
void open_objects(lua_State *L, Host *host);
void open_managers(lua_State *L, Host *host);
void open_games(lua_State *L, Host *host);
void open_events(lua_State *L, Host *host);
void open_waits(lua_State *L, Host *host);
void open_worlds(lua_State *L, Host *host); // wh.engine, contexts, get_world_type, level nodes
void open_actors(lua_State *L, Host *host); // all but spawn_actor and add_component
void open_time(lua_State *L, Host *host);   // all of time but step, advance and quit_game
void open_output(lua_State *L, Host *host);
void open_libraries(lua_State *L, Host *host);
void open_settings(lua_State *L, Host *host);
void open_saves(lua_State *L, Host *host);
void open_reload(lua_State *L, Host *host);

// Settings. Both run under host_protect and raise for a fault.
void settings_check(lua_State *L, Host *host, Game *game);
void settings_apply(lua_State *L, Host *host, Manager *manager); // its game may be none

// Loads the project at `root`, or raises, and pushes a table of `managers` and `levels` (lists of
// classes) and `class` (from game.lua, or nil).
void project_push_classes(lua_State *L, Host *host, const char *root);
// While host->is_reloading: pushes the class that this `extend` declares again, or returns false.
bool reload_push_class(lua_State *L, Host *host, Class *parent, const char *name, const char *file);

// For classes with `native` set. The first completes a metatable (on top) for their instances; the
// second runs once the instance on top has its record; the third may not raise.
void native_extend_metatable(lua_State *L, Host *host, Class *cls);
void native_attach(lua_State *L, Host *host, Object *object);
void native_detach(Host *host, Object *object);

// A watchdog stopped the frame's call, whose thread then yielded or failed. Appends the message and
// the traceback, and removes the hook.
void interrupt_describe(Host *host, Frame *frame, lua_State *thread, Text *message, Text *trace);
