// An image is what one run of a file gave: a graph of numbered nodes, each with a list of fields.
//
// A field's key and value are each a plain value, such as a number or a string, or a link to a
// node. Each node stands for a live value, which the image holds weakly, so it keeps nothing alive
// that the game has dropped. Each function may raise.
#pragma once

#include "bindings/model/file_runs.h"
#include "bindings/project/births.h"

typedef enum NodeKind {
  NODE_FOREIGN,  // a value that the file did not make, a class, or a data table or row; no fields
  NODE_ROOT,     // ONLY_KEY -> the file's value, a name -> its value, and a holder -> its members
  NODE_MEMBERS,  // what the file assigned in a class, or in another file's table
  NODE_TABLE,    // its metatable is under METATABLE_KEY
  NODE_FUNCTION, // a name -> a local that it uses
  NODE_LOCAL,    // ONLY_KEY -> its value; it stands for one of the functions that use it
  NODE_OPAQUE,   // an object, an event, a coroutine, a C closure or a userdata; no fields
} NodeKind;

typedef uint32_t NodeId; // from 1; 0 is none

enum { ROOT_NODE = 1 };

typedef struct Node {
  NodeKind kind;
  bool is_own;              // a local of the file's own code, and not of a function that it called
  int upvalue;              // a local's number in its function
  lua_Integer first, count; // its fields
} Node;

// As light userdata, these are keys that no script has. The last is a class's edited defaults.
extern const char ONLY_KEY, METATABLE_KEY, DEFAULT_EDITS_KEY;

// The indices of an image's parts on the stack.
typedef struct Image {
  int values, heads, fields;
  NodeId count;
} Image;

// Pushes the image of a run that returned the value, and gives its number of fields. It stops, with
// no use for what it pushed, once that passes the limit. Without `births`, it guesses what is the
// file's. The image holds its values strongly until image_weaken, which allocates nothing.
size_t push_image(lua_State *L, Vm *vm, int run, int value, const Births *births, size_t limit);
void image_weaken(lua_State *L, Vm *vm, int image);
// Pushes the three parts of the image at that index.
Image open_image(lua_State *L, int image);
Node image_node(lua_State *L, const Image *image, NodeId id);
// For a local that now stands for another of its functions, where it has that number.
void image_move_local(lua_State *L, const Image *image, NodeId id, int upvalue);
// Pushes a field's key and then its value.
void push_field(lua_State *L, const Image *image, lua_Integer field);
// The node that the key or value at that index links to, or 0.
static inline NodeId link_at(lua_State *L, int index) {
  return lua_islightuserdata(L, index) ? (NodeId)(uintptr_t)lua_touserdata(L, index) : 0;
}

// The number of the function's upvalue that has the name, or 0.
int upvalue_named(lua_State *L, int function, const char *name);
// A hash of a plain value. All others of one type have the same.
uint64_t hash_plain_value(lua_State *L, int index);
uint64_t hash_field(uint64_t key, uint64_t value);
// If the holder and the key on top of the stack are a class's, replaces them with the table and the
// key where that member really is.
void resolve_member(lua_State *L, Vm *vm);

// For an image from running the old text once more: makes its nodes stand for the live values that
// are in the same places. `value` is the index of the file's live value.
void image_find_live_values(lua_State *L, Vm *vm, int image, int value);
