// The second half of reading a save: checking its header, and giving each "$" its meaning. Values
// change their type in place and keep their span, so a walk can still step over them. Once this is
// done, every reference leads somewhere and no map has a key twice.
#include "store/document.h"

#include "base/map.h"
#include "store/numbers.h"

#include <math.h>
#include <stdlib.h>

// ---- Looking things up ----

static bool is_named(const Saved *key, const char *name) {
  return key->type == SAVED_STRING && key->length == strlen(name) && !strcmp(key->bytes, name);
}

static const Saved *find_member(const Saved *object, const char *name) {
  SAVED_EACH_KEY(key, object) {
    if (is_named(key, name)) return key + 1;
  }
  return NULL;
}

const Saved *saved_map(const Saved *value) {
  value = saved_resolve(value);
  return value && value->type == SAVED_MAP ? value : NULL;
}

const Saved *saved_member(const Saved *map, const char *name) {
  map = saved_map(map);
  return map ? find_member(map, name) : NULL;
}

const Saved *saved_metatable_name(const Saved *table) { return find_member(table, "$meta"); }

int saved_compare_keys(const Saved *a, const Saved *b) {
  if (a->type != b->type) return a->type == SAVED_INTEGER ? -1 : 1;
  if (a->type == SAVED_INTEGER) return (a->integer > b->integer) - (a->integer < b->integer);
  int order = memcmp(a->bytes, b->bytes, a->length < b->length ? a->length : b->length);
  return order ? order : (a->length > b->length) - (a->length < b->length);
}

static int compare_listed(const void *a, const void *b) {
  return saved_compare_keys(*(const Saved *const *)a, *(const Saved *const *)b);
}

bool saved_sort_keys(Memory *memory, const Saved *map, SortedKeys *keys) {
  keys->count = 0;
  if (!map || !map->length) return true;
  if (!ARRAY_RESERVE(memory, keys, (size_t)map->length)) return false;
  SAVED_EACH_KEY(key, map) keys->items[keys->count++] = key;
  qsort(keys->items, keys->count, ARRAY_ITEM_SIZE(keys), compare_listed);
  return true;
}

const Saved *saved_find(const SortedKeys *keys, const Saved *key) {
  if (!keys->count) return NULL;
  const Saved **found =
      bsearch(&key, keys->items, keys->count, ARRAY_ITEM_SIZE(keys), compare_listed);
  return found ? *found + 1 : NULL;
}

// ---- Keys and scalars ----

typedef struct Checker {
  Document *document;
  Text *cause;
  bool allows_null;
  Map shared;                   // id -> value
  ARRAY_OF(Saved *) references; // each still holds its id
  SortedKeys keys;
} Checker;

static COLD bool damaged(Checker *checker, const char *fault, const char *name) {
  text_format(checker->cause, "it is damaged: %s", fault);
  text_add_printable(checker->cause, name, strnlen(name, 100), " ");
  return false;
}

static COLD bool damaged_id(Checker *checker, const char *fault, int64_t id) {
  char digits[MAX_NUMBER_LENGTH];
  *spell_integer(digits, id) = '\0';
  return damaged(checker, fault, digits);
}

static COLD bool lacks_memory(Checker *checker) {
  checker->cause->failed = true;
  return false;
}

// Turns a string's hexadecimal digits, after the first `skipped` bytes, into what they spell.
static bool decode_hex(Saved *string, size_t skipped) {
  const char *digits = string->bytes + skipped;
  size_t count = string->length - skipped;
  if (count % 2 || strspn(digits, HEX_DIGITS) != count) return false;
  string->length = 0;
  for (size_t i = 0; i < count; i += 2) {
    const char pair[] = {digits[i], digits[i + 1], '\0'};
    string->bytes[string->length++] = (char)strtol(pair, NULL, 16);
  }
  string->bytes[string->length] = '\0';
  return true;
}

static bool decode_marked_key(Saved *key) {
  if (key->bytes[1] == 'x') return decode_hex(key, 2);
  if (key->bytes[1] == '$') {
    key->bytes++;
    key->length--;
    return true;
  }
  int64_t integer = strtoll(key->bytes + 1, NULL, 10);
  char spelling[1 + MAX_NUMBER_LENGTH] = "$";
  *spell_integer(spelling + 1, integer) = '\0';
  if (!is_named(key, spelling)) return false;
  *key = (Saved){SAVED_INTEGER, .span = 1, .integer = integer};
  return true;
}

static bool decode_float(Saved *object, const Saved *word) {
  bool is_nan = is_named(word, "nan") || is_named(word, "-nan");
  if (!is_nan && !is_named(word, "inf") && !is_named(word, "-inf")) return false;
  object->type = SAVED_FLOAT;
  object->number = copysign(is_nan ? NAN : INFINITY, *word->bytes == '-' ? -1 : 1);
  return true;
}

static bool decode_bytes(Saved *object, Saved *digits) {
  if (digits->type != SAVED_STRING || !decode_hex(digits, 0)) return false;
  *object = (Saved){SAVED_STRING, digits->length, object->span, .bytes = digits->bytes};
  return true;
}

// ---- Objects ----

static bool check_value(Checker *checker, Saved *value);

static bool check_no_key_repeats(Checker *checker, const Saved *map) {
  SortedKeys *keys = &checker->keys;
  if (!saved_sort_keys(checker->document->text.memory, map, keys)) return lacks_memory(checker);
  for (size_t i = 1; i < keys->count; i++) {
    const Saved *key = keys->items[i];
    if (saved_compare_keys(keys->items[i - 1], key)) continue;
    return key->type == SAVED_STRING ? damaged(checker, "it repeats the key ", key->bytes)
                                     : damaged_id(checker, "it repeats the key $", key->integer);
  }
  return true;
}

static bool check_map(Checker *checker, Saved *map) {
  bool is_ascending = true;
  for (Saved *key = map + 1, *last = NULL; key < saved_next(map); key += 1 + key[1].span) {
    if (*key->bytes == '$' && !decode_marked_key(key)) {
      return damaged(checker, "it holds the bad key ", key->bytes);
    }
    if (!check_value(checker, key + 1)) return false;
    is_ascending = is_ascending && (!last || saved_compare_keys(last, key) < 0);
    last = key;
  }
  return is_ascending || check_no_key_repeats(checker, map);
}

static bool is_id(const Saved *value) { return value->type == SAVED_INTEGER && value->integer > 0; }

static bool is_bare_table(const Saved *value) {
  return value->type >= SAVED_LIST && value->type <= SAVED_PAIRS;
}

// The value of one of an object's two members, if the other has that name too.
static Saved *part_beside(Saved *object, const char *name, const char *other) {
  const Saved *part = object->length == 2 ? find_member(object, name) : NULL;
  return part && find_member(object, other) ? object + (part - object) : NULL;
}

static bool check_label(Checker *checker, Saved *object, Saved *value) {
  const Saved *id = find_member(object, "$id");
  if (!check_value(checker, value)) return false;
  if (!is_id(id) || value->type < SAVED_LIST || value->type == SAVED_SHARED) {
    return damaged(checker, "it holds a bad ", "$id");
  }
  MapEntry *entry =
      map_add(&checker->shared, checker->document->text.memory, (uint64_t)id->integer);
  if (!entry) return lacks_memory(checker);
  if (entry->pointer) return damaged_id(checker, "two values have the $id ", id->integer);
  object->type = SAVED_SHARED;
  object->target = entry->pointer = value;
  return true;
}

static bool check_metatable(Checker *checker, Saved *object, Saved *table) {
  Saved *name = part_beside(object, "$meta", "$table");
  if (!check_value(checker, name) || !check_value(checker, table)) return false;
  object->type = SAVED_METATABLE;
  object->target = table;
  return (name->type == SAVED_STRING && is_bare_table(table)) ||
         damaged(checker, "it holds a bad ", "$meta");
}

// A kind that means nothing here is left to whoever decodes it.
static bool check_special(Checker *checker, Saved *object) {
  Saved *key = object + 1, *payload = object + 2;
  if (!check_value(checker, payload)) return false;
  bool is_sound = checker->document->version > 1;
  object->type = SAVED_SPECIAL;
  object->target = payload;
  if (is_named(key, "$float")) {
    is_sound = decode_float(object, payload);
  } else if (is_named(key, "$bytes")) {
    is_sound = decode_bytes(object, payload);
  } else if (is_named(key, "$pairs")) {
    object->type = SAVED_PAIRS;
    is_sound &= payload->type == SAVED_LIST && payload->length % 2 == 0;
  } else if (is_named(key, "$ref")) {
    object->type = SAVED_SHARED;
    is_sound &= is_id(payload);
    if (!ARRAY_PUSH(checker->document->text.memory, &checker->references, object)) {
      return lacks_memory(checker);
    }
  }
  return is_sound || damaged(checker, "it holds a bad ", key->bytes);
}

static bool is_kind(const Saved *key) {
  return *key->bytes == '$' && key->bytes[1] != 'x' && key->length > 1 &&
         strspn(key->bytes + 1, "abcdefghijklmnopqrstuvwxyz_") == key->length - 1U;
}

static bool check_object(Checker *checker, Saved *object) {
  if (!object->length || !is_kind(object + 1)) return check_map(checker, object);
  if (object->length == 1) return check_special(checker, object);
  if (checker->document->version == 1) return check_map(checker, object);
  Saved *part = part_beside(object, "$value", "$id");
  if (part) return check_label(checker, object, part);
  part = part_beside(object, "$table", "$meta");
  return part ? check_metatable(checker, object, part) : check_map(checker, object);
}

static bool check_value(Checker *checker, Saved *value) {
  if (value->type == SAVED_MAP) return check_object(checker, value);
  if (value->type == SAVED_NULL) {
    return checker->allows_null || damaged(checker, "it holds a null", "");
  }
  for (Saved *item = value + 1; item < saved_next(value); item += item->span) {
    if (!check_value(checker, item)) return false;
  }
  return true;
}

// ---- The whole ----

static bool link_references(Checker *checker) {
  for (size_t i = 0; i < checker->references.count; i++) {
    Saved *reference = checker->references.items[i];
    int64_t id = reference->target->integer;
    const MapEntry *entry = map_find(&checker->shared, (uint64_t)id);
    if (!entry) return damaged_id(checker, "a $ref leads nowhere: no value has the $id ", id);
    reference->target = entry->pointer;
  }
  return true;
}

// Version 1 had only its data, and ignored anything beside it.
static bool check_sections(Checker *checker) {
  Saved *root = checker->document->values.items;
  if (root->type != SAVED_MAP) return damaged(checker, "it is not a JSON object", "");
  for (Saved *key = root + 1; key < saved_next(root); key += 1 + key[1].span) {
    checker->allows_null = !is_named(key, "data");
    if (checker->document->version == 1 && checker->allows_null) {
      key[1].type = SAVED_NULL;
    } else if (!check_value(checker, key + 1)) {
      return false;
    }
  }
  return check_no_key_repeats(checker, root) && link_references(checker);
}

static bool check_document(Document *document, Text *cause) {
  Memory *memory = document->text.memory;
  Checker checker = {.document = document, .cause = cause};
  bool is_sound = check_sections(&checker);
  map_free(&checker.shared, memory);
  ARRAY_FREE(memory, &checker.references);
  ARRAY_FREE(memory, &checker.keys);
  return is_sound;
}

// Another tool may have rewritten the version as 1.0.
static bool read_header(Document *document, Text *cause) {
  const Saved *format = document_section(document, "format");
  const Saved *given = document_section(document, "version");
  if (!format || !is_named(format, SAVE_FORMAT_NAME) || !given) {
    text_add(cause, "it is damaged, or not a worldhost save: it has no format and version");
    return false;
  }
  double version = given->type == SAVED_INTEGER ? (double)given->integer
                   : given->type == SAVED_FLOAT ? given->number
                                                : 0;
  if (version < 1 || version != floor(version)) {
    text_add(cause, "it is damaged: its version is not a whole number from 1 up");
  } else if (version > SAVE_VERSION) {
    text_format(cause, "it has the newer format version %.0f, and this worldhost reads up to %d",
                version, SAVE_VERSION);
  } else {
    document->version = (int)version;
  }
  return document->version;
}

bool document_read(Document *document, Text *cause) {
  if (!document_parse(document, cause) || !read_header(document, cause) ||
      !check_document(document, cause)) {
    return false;
  }
  const Saved *data = saved_resolve(document_section(document, "data"));
  if (data && data->type >= SAVED_LIST) return true;
  text_add(cause, "it is damaged: its data is not a table");
  return false;
}

bool document_read_line(Document *document, Text *cause) {
  document->version = SAVE_VERSION;
  return document_parse(document, cause) && check_document(document, cause);
}

void document_free(Document *document) {
  ARRAY_FREE(document->text.memory, &document->values);
  text_free(&document->text);
  document->version = 0;
}
