// The types that a setting can have, and text as one of them.
#pragma once

#include "bindings/model/vm.h"

typedef enum SettingType {
  SETTING_NONE,
  SETTING_BOOLEAN,
  SETTING_INTEGER,
  SETTING_FLOAT,
  SETTING_STRING,
} SettingType;

SettingType setting_type(lua_State *L, int index);
const char *setting_type_name(SettingType type);
// Replaces the value on top of the stack with the same as that type, if it can be.
bool convert_setting(lua_State *L, SettingType type);
// Pushes the value of a layer's entry (see settings.c) as that type, or else "where: cause".
bool push_entry_value(lua_State *L, Vm *vm, int entry, SettingType type);
// ASCII only, so that no locale changes it.
const char *push_lower_case(lua_State *L, const char *text);
