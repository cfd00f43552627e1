// Classes as Lua values. Scripts see an empty table, so that every assignment is noticed.
#pragma once

#include "bindings/model/vm.h"

// A class's record is its instances' metatable. It holds these under integer keys.
typedef enum ClassPart {
  CLASS_TABLE = 1, // what scripts see
  CLASS_META,      // its metatable
  CLASS_OWN,       // members assigned to this class
  CLASS_MEMBERS,   // own and inherited members; the instances' __index
  CLASS_CHILDREN,  // weak set of the subclasses' records
  CLASS_PARENT,    // the parent's record
  CLASS_DECLARED,  // set of the keys that the top level of its file assigned
  CLASS_DEFAULTS,  // the ancestors' `defaults` tables, eldest first
  CLASS_NEEDS,     // keeps the classes in depends_on alive
  CLASS_WATCHING,  // the metatable of instances that could be given an on_tick of their own
  CLASS_VARIABLES, // a metatable whose __index has the members that subclasses do not copy
  CLASS_INHERITED_DEFAULTS, // what scripts see as `defaults` when it has declared none
  CLASS_DEFAULT_EDITS,      // what they have assigned there
  CLASS_PLACES,             // key -> the "file:line: " of its assignment
  CLASS_WARNINGS,           // the set of those that it has given
  CLASS_DRAFT,              // during a reload: what it takes to undo its changes
  CLASS_HOOKS,              // the first of the hooks, in the order of Callback
  CLASS_PART_COUNT = CLASS_HOOKS + HOOK_COUNT - 1
} ClassPart;

typedef struct HookSet {
  uint32_t hooks;
  TickRule tick;
} HookSet;

// The core's record of a class, with what the bindings add to it.
typedef struct ScriptClass {
  Class core;
  const void *address; // of the table that scripts see
  bool is_prepared;    // class_prepare has run since it last changed
  bool has_defaults, is_given_to_c, has_subclasses, has_properties;
  bool is_draft, is_newcomer;   // the reload that is going on has changed it, or has made it
  HookSet old_hooks, new_hooks; // of a draft
  int field_hint;               // how many fields its instances come to have
  size_t made;
} ScriptClass;

HOT_INLINE ScriptClass *script_class(const Class *cls) { return (ScriptClass *)cls; }

enum ScriptObjectFlag {
  OBJECT_TIED = OBJECT_FIRST_FREE_FLAG, // it has a metatable of its own, for its ties
};

// The low bits of an entry in vm->identities. With neither, the entry points to an object's record.
enum { IDENTITY_DEAD = 1, IDENTITY_CLASS = 2, IDENTITY_TAGS = 3 };

HOT_INLINE MapEntry *identity_of(lua_State *L, Vm *vm, int index) {
  return map_probe(&vm->identities, (uintptr_t)lua_topointer(L, index));
}

Class *to_class(lua_State *L, Vm *vm, int index);
// A class of that kind (KIND_OBJECT for any), or an error.
Class *check_class(lua_State *L, Vm *vm, int index, Kind kind);
// The class whose record is at that index, or NULL.
Class *class_of_record(lua_State *L, Vm *vm, int record);
// These allocate nothing. A class that has been collected gives nil.
int push_class_record(lua_State *L, Vm *vm, const Class *cls);
int push_class_part(lua_State *L, Vm *vm, const Class *cls, int part);
// Pushes a member, own or inherited, and returns its type.
int push_member(lua_State *L, Vm *vm, const Class *cls, const char *name);
// Pushes a new subclass. `file` may be NULL.
Class *push_subclass(lua_State *L, Vm *vm, Class *parent, const char *name, const char *file,
                     int line);
// For the sweep: its value has been collected.
void class_lose(Vm *vm, Class *cls);
// Pushes the classes of a list as a new list, without the paths that require returns. With
// `allows_names`, other strings are kept.
void push_class_list(lua_State *L, Vm *vm, int index, Kind kind, const char *what,
                     bool allows_names);

// While the module opens: makes the built-in classes, in the table on top of the stack.
void open_classes(lua_State *L, Vm *vm);

// ---- Members ----

// While the module opens: methods of a built-in class.
void add_methods(lua_State *L, Vm *vm, Kind kind, const luaL_Reg *methods);
// Sets an own member from the key and value at those indices. It reaches subclasses and instances.
void class_assign(lua_State *L, Vm *vm, Class *cls, int key, int value);
// Brings the member under the key up to date in the class and its subclasses.
void class_refresh_member(lua_State *L, Vm *vm, Class *cls, int key);
// The same for every member, after raw changes to CLASS_OWN.
void class_refresh(lua_State *L, Vm *vm, Class *cls);
// Whether the value is a hook that does something.
bool is_real_hook(lua_State *L, int index);
// Whether that is the name of a node that worldhost itself gives the class, as it stands now.
bool has_builtin_node(lua_State *L, Vm *vm, const Class *cls, const char *name);
// Copies what Lua looks for in a metatable, from the class record or metatable at `from`.
void copy_metamethods(lua_State *L, int from, int to);
// Removes those that the class no longer has from its instances' metatables. Allocates nothing.
void remove_stale_metamethods(lua_State *L, int record);
// The built-in hooks, which count as no hook.
int hook_no_op(lua_State *L);
int inherited_get_world(lua_State *L);

// ---- Drafts ----

// Comes before any change to a class. During a reload, it and its subclasses become drafts.
void class_draft(lua_State *L, Vm *vm, Class *cls);
// push_class_part, as the class was before it became a draft.
int push_original_part(lua_State *L, Vm *vm, const Class *cls, int part);
// Keeps or undoes the changes of every draft. Allocates nothing.
void classes_end_drafts(lua_State *L, Vm *vm, bool keeps_them);
// For the value on top of the stack, if it is a table. The copy has the same metatable.
void replace_with_shallow_copy(lua_State *L);
// Makes a table as its copy is. Allocates only for a key that the table has lost.
void restore_fields(lua_State *L, int table, int copy);

// ---- What a class declares ----

// Before an instance is made: finds its defaults, raises for a bad one, and warns of slips.
void class_prepare(lua_State *L, Vm *vm, Class *cls, Game *game);
// Each pushes a list of "file:line: message". The first has what stops the class from having
// instances, such as a default named like a method. The second has the warnings for the class's own
// members.
void push_default_slips(lua_State *L, Vm *vm, Class *cls);
void push_hook_slips(lua_State *L, Vm *vm, Class *cls);
// Whether a message may have to say where the member under that key was assigned.
bool is_like_declaration(const char *key);
// Keeps the running script's file and line as the place of that member.
void note_place(lua_State *L, Vm *vm, const Class *cls, const char *key);
// For the runner. Tells the core a manager class's scope and dependencies.
bool class_read_dependencies(Engine *engine, Class *cls);
// Pushes "file:line: ", or "" for a C class.
const char *push_class_location(lua_State *L, const Class *cls);
