// Managers' settings. Each function may raise.
//
// The game's options keep two layers, `from_files` and `from_overrides`. A layer maps a section in
// lower case to a table that maps a key in lower case to its entry: a table of `where` it was
// given, its `section` and `key` as spelt, and its `text` or its `value`.
#pragma once

#include "bindings/host.h"

typedef enum SettingType {
  SETTING_NONE,
  SETTING_BOOLEAN,
  SETTING_INTEGER,
  SETTING_FLOAT,
  SETTING_STRING,
} SettingType;

// Raises every fault in the game's layers.
void settings_check(lua_State *L, Host *host, Game *game);
// Reads the layers into the options at that index, and appends their faults to a list.
void settings_find_faults(lua_State *L, Host *host, int options, const Roster *roster, int faults);
// Sets the manager's `config`, or with `only_new`, adds the keys that it lacks.
void settings_apply(lua_State *L, Host *host, Manager *manager, bool only_new);

// Pushes the class's settings with their declared values, its parents' included, or nil.
bool push_declared_settings(lua_State *L, Host *host, const Class *cls);
// Reads the layers, and pushes a list of all entries, in the order given. A section's has no key.
void push_setting_entries(lua_State *L, Host *host, int options, int faults);
const char *push_lower_case(lua_State *L, const char *text);
SettingType setting_type(lua_State *L, int index);
// Replaces the value on top of the stack with the same as that type, if it can be.
bool convert_setting(lua_State *L, SettingType type);
// Pushes the entry's value as that type, or else "where: cause".
bool push_entry_value(lua_State *L, Host *host, int entry, SettingType type);
const char *setting_type_name(SettingType type);
