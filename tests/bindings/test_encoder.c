// The encoder's and decoder's extension point, with an extension that stores coroutines: each is a
// record of its fields, which are kept in the global table `fields`.
#include "bindings/module.h"
#include "bindings/persist/decoder.h"
#include "bindings/persist/encoder.h"

#include <check.h>
#include <lualib.h>

static bool encode_other(Encoder *encoder, int index) {
  if (!lua_isthread(encoder->L, index)) return false;
  encode_later(encoder, index);
  return true;
}

static void encode_record(Encoder *encoder, int index) {
  lua_State *L = encoder->L;
  lua_getglobal(L, "skipped");
  lua_getglobal(L, "fields");
  lua_pushvalue(L, index);
  lua_rawget(L, -2);
  write_special_start(&encoder->writer, "record");
  encode_contents(encoder, -1, NULL, -3);
  write_special_end(&encoder->writer);
}

static bool decode_record(Decoder *decoder, const char *kind, const Saved *payload) {
  lua_State *L = decoder->L;
  if (!strcmp(kind, "same")) decode_value(decoder, payload);
  if (strcmp(kind, "record") != 0) return !strcmp(kind, "same");
  lua_newthread(L);
  lua_getglobal(L, "fields");
  lua_pushvalue(L, -2);
  lua_newtable(L);
  decode_into(decoder, payload, -1);
  lua_rawset(L, -3);
  lua_pop(L, 1);
  return true;
}

// Gives the line of two roots, and the list of refusals.
static int encode(lua_State *L) {
  static const Extension EXTENSION = {encode_other, encode_record, NULL};
  lua_settop(L, 2);
  lua_newtable(L);
  Encoder *encoder = push_encoder(L, vm_of(L));
  encoder->writer.is_one_line = true;
  encoder->extension = &EXTENSION;
  encoder->refusals = 3;
  write_section(&encoder->writer, "first");
  encode_value(encoder, 1, "first");
  write_section(&encoder->writer, "second");
  encode_value(encoder, 2, "second");
  encode_postponed(encoder);
  Text cause = {.memory = vm_of(L)->engine.memory};
  ck_assert(writer_finish(&encoder->writer, &cause));
  lua_pushstring(L, text_string(&encoder->writer.text));
  lua_pushvalue(L, 3);
  return 2;
}

typedef struct Line {
  Owner owner;
  Document document;
} Line;

static void release_line(Owner *owner) { document_free(&((Line *)owner)->document); }

static int decode(lua_State *L) {
  Text cause = {.memory = vm_of(L)->engine.memory};
  Document *document = &((Line *)push_owner(L, vm_of(L), sizeof(Line), 0, release_line))->document;
  document->text = cause;
  text_add(&document->text, lua_tostring(L, 1));
  ck_assert_msg(document_read_line(document, &cause), "%s", text_string(&cause));
  Decoder decoder = {L, vm_of(L), "the line", .decode_special = decode_record};
  push_decoder(&decoder);
  decode_value(&decoder, document_section(document, "first"));
  decode_value(&decoder, document_section(document, "second"));
  decode_rest(&decoder);
  return 2;
}

static const char PRELUDE[] = "fields, skipped = {}, { socket = true }\n"
                              "function record(contents)\n"
                              "  local thread = coroutine.create(print)\n"
                              "  fields[thread] = contents\n"
                              "  return thread\n"
                              "end";

static const char *const CASES[] = {
    // Roots share tables and records, which may be keys.
    "local shared = {}\n"
    "local one = record { shared = shared, socket = io.stdout }\n"
    "fields[one].self = one\n"
    "local line, refusals = encode({ [one] = shared, [0.5] = 1, [true] = 2 }, one)\n"
    "assert(#refusals == 0 and not line:find '\\n')\n"
    "local first, second = decode(line)\n"
    "assert(first[second] == fields[second].shared and fields[second].self == second)\n"
    "assert(first[0.5] == 1 and first[true] == 2 and fields[second].socket == nil)",

    // Every refusal is gathered, with its path.
    "local _, refusals = encode({ a = { print }, b = record { c = io.stdout } }, { [print] = 1 })\n"
    "local all = table.concat(refusals, '\\n')\n"
    "assert(all:find '^first.a%[1%]: it is a function.*\\nfirst.b.c: it is a userdata', all)\n"
    "assert(#refusals == 3 and all:find 'second: one of its keys is a function', all)",

    // A chain of records needs no recursion.
    "local chain = nil\n"
    "for i = 1, 20000 do chain = record { i, chain } end\n"
    "local nothing\n"
    "chain, nothing = decode((encode(chain, nil)))\n"
    "for i = 20000, 1, -1 do assert(fields[chain][1] == i) chain = fields[chain][2] end\n"
    "assert(nothing == nil)",

    // Tables as keys go by where else they are, or by what they hold, and not by address.
    "local function line()\n"
    "  local pool, set, list = {}, {}, {}\n"
    "  for i = 1, 60 do table.insert(pool, math.random(i), {}) end\n"
    "  for i = 1, 20 do\n"
    "    list[i], pool[20 + i].at = pool[i], { i }\n"
    "    set[pool[i]], set[pool[20 + i]], set[pool[40 + i]] = true, true, i\n"
    "  end\n"
    "  return (encode(set, list))\n"
    "end\n"
    "assert(line() == line())",

    // A record that is made of itself is damage.
    "local line = [[{\"first\": {\"$id\": 1, \"$value\": {\"$same\": {\"$ref\": 1}}}}]]\n"
    "local _, message = pcall(decode, line)\n"
    "assert(message:find 'made of itself')",
};

START_TEST(an_extension_works) {
  static const luaL_Reg FUNCTIONS[] = {{"encode", encode}, {"decode", decode}, {NULL, NULL}};
  lua_State *L = luaL_newstate();
  luaL_openlibs(L);
  lua_pushglobaltable(L);
  set_functions(L, vm_open(L, NULL), FUNCTIONS);
  bool failed = luaL_dostring(L, PRELUDE) || luaL_dostring(L, CASES[_i]);
  ck_assert_msg(!failed, "%s", lua_tostring(L, -1));
  lua_close(L);
}
END_TEST

Suite *make_suite(void) {
  Suite *suite = suite_create("encoder");
  TCase *tests = tcase_create("encoder");
  tcase_add_loop_test(tests, an_extension_works, 0, COUNT_OF(CASES));
  suite_add_tcase(suite, tests);
  return suite;
}
