#include "core/log.h"

#include "core/game.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum { FEWEST_MESSAGES_TO_TRIM = 16 };

static char *copy_text(char *to, const char *from, size_t length) {
  if (length) memcpy(to, from, length);
  to[length] = '\0';
  return to + length + 1;
}

// ---- The sink ----

// Whole numbers keep the locale's decimal mark out of it.
static void add_stamp(Text *out, double seconds) {
  char stamp[32];
  uint64_t milliseconds = ((uint64_t)(seconds * 2000) + 1) / 2;
  int length = snprintf(stamp, sizeof stamp, "[%" PRIu64 ".%03u] [", milliseconds / 1000,
                        (unsigned)(milliseconds % 1000));
  text_add_bytes(out, stamp, (size_t)length);
}

void log_format_line(Text *out, const LogLine *line) {
  add_stamp(out, line->moment.time);
  if (line->moment.shows_game) {
    text_add_printable(out, line->moment.game, strlen(line->moment.game), "\\x0a");
    text_add(out, "] [");
  }
  text_add_printable(out, line->source, strlen(line->source), "\\x0a");
  text_add(out, line->is_warning ? "] warning: " : "] ");
  text_add_printable(out, line->text, line->length, "\n    ");
  text_add(out, "\n");
}

// A write error stays in the stream, for the program that owns it.
static bool write_line(Engine *engine, const LogLine *line) {
  Text text = {.memory = engine->memory};
  log_format_line(&text, line);
  bool formatted = !text.failed;
  if (line->is_warning) (void)fflush(stdout);
  if (formatted) (void)fwrite(text.bytes, 1, text.length, line->is_warning ? stderr : stdout);
  text_free(&text);
  return formatted;
}

// ---- The log ----

static size_t entry_size(size_t source_length, size_t length) {
  return sizeof(LogEntry) + source_length + 1 + length + 1;
}

static void free_entry(Memory *memory, LogEntry *entry) {
  memory_free(memory, entry, entry_size(entry->source_length, entry->length));
}

static bool keep_entry(Log *log, Memory *memory, const LogLine *line) {
  bool is_full = log->entries.count == MAX_LOG_ENTRIES;
  if (!is_full && !ARRAY_RESERVE(memory, &log->entries, log->entries.count + 1)) return false;
  size_t source_length = strlen(line->source);
  LogEntry *entry = memory_alloc(memory, entry_size(source_length, line->length));
  if (!entry) return false;
  *entry = (LogEntry){line->moment.time, line->moment.frame, source_length, line->length};
  copy_text(copy_text(entry->bytes, line->source, source_length), line->text, line->length);
  if (is_full) {
    free_entry(memory, log->entries.items[log->oldest]);
    log->entries.items[log->oldest] = entry;
    log->oldest = (log->oldest + 1) % MAX_LOG_ENTRIES;
  } else {
    log->entries.items[log->entries.count++] = entry;
  }
  return true;
}

// The sink comes last, since an embedder's may do anything, even end the game.
static bool deliver(Engine *engine, Game *game, const LogLine *line) {
  bool kept = !game || !game->record || keep_entry(&game->record->log, engine->memory, line);
  if (game && game->quiet && !line->is_warning) return kept;
  if (!engine->sinks.log) return write_line(engine, line) && kept;
  engine->sinks.log(engine->sinks.user, line);
  return kept;
}

static bool add_line(Engine *engine, Game *game, const Object *source, LogLine line) {
  Text name = {.memory = engine->memory};
  if (source) object_add_name(source, &name);
  line.source = source ? text_string(&name) : "worldhost";
  Text game_name = {.memory = engine->memory};
  line.moment = game_moment(game, &game_name);
  bool added = !name.failed && !game_name.failed && deliver(engine, game, &line);
  text_free(&game_name);
  text_free(&name);
  return added;
}

void log_warn(Engine *engine, Game *game, const Object *source, const char *format, ...) {
  Text text = {.memory = engine->memory};
  engine->memory->reserve_users++;
  va_list arguments;
  va_start(arguments, format);
  text_vformat(&text, format, arguments);
  va_end(arguments);
  const char *words = text_string(&text);
  add_line(engine, game, source,
           (LogLine){.is_warning = true, .text = words, .length = strlen(words)});
  engine->memory->reserve_users--;
  text_free(&text);
}

// ---- The screen ----

static size_t message_size(size_t length, const char *key) {
  return sizeof(ScreenMessage) + length + 1 + (key ? strlen(key) + 1 : 0);
}

static ScreenMessage *oldest_message(const Log *log) {
  return log->screen_count ? CONTAINER_OF(log->screen.next, ScreenMessage, link) : NULL;
}

static void free_message(Log *log, Memory *memory, ScreenMessage *message) {
  if (message->key) hash_set_remove(&log->keys, &message->node);
  list_remove(&message->link);
  log->screen_count--;
  memory_free(memory, message, message_size(message->length, message->key));
}

static void release_color(Engine *engine, Cell color) {
  if (color) engine->runner->release(engine, color);
}

static void drop_message(Engine *engine, Log *log, ScreenMessage *message) {
  release_color(engine, message->color);
  free_message(log, engine->memory, message);
}

// Prints do this only when the list has doubled, which keeps their mean cost constant.
static void trim_screen(Engine *engine, Log *log, int64_t now) {
  if (!log->screen_count) list_init(&log->screen);
  LIST_EACH (link, &log->screen) {
    ScreenMessage *message = CONTAINER_OF(link, ScreenMessage, link);
    if (message->expires <= now) drop_message(engine, log, message);
  }
  while (log->screen_count > MAX_SCREEN_MESSAGES) drop_message(engine, log, oldest_message(log));
  log->trim_at = log->screen_count * 2 + FEWEST_MESSAGES_TO_TRIM;
}

// Enters the message under its key, in place of the one that had it.
static bool claim_key(Engine *engine, Log *log, ScreenMessage *message) {
  uint64_t hash = hash_bytes(message->key, strlen(message->key)) + message->key_is_integer;
  for (HashNode *node = hash_set_first(&log->keys, hash); node; node = hash_set_next(node)) {
    ScreenMessage *earlier = CONTAINER_OF(node, ScreenMessage, node);
    if (strcmp(earlier->key, message->key) == 0) {
      drop_message(engine, log, earlier);
      break;
    }
  }
  return hash_set_add(&log->keys, engine->memory, &message->node, hash);
}

static bool show(Engine *engine, Log *log, int64_t now, const Print *print) {
  if (log->screen_count >= log->trim_at) trim_screen(engine, log, now);
  size_t size = message_size(print->length, print->key);
  ScreenMessage *message = memory_alloc(engine->memory, size);
  if (!message) return false;
  int64_t units = to_units(print->duration);
  *message = (ScreenMessage){.expires = now + (units ? units : 1),
                             .color = print->color,
                             .key_is_integer = print->key_is_integer,
                             .length = print->length};
  char *key = copy_text(message->text, print->text, print->length);
  if (print->key) {
    copy_text(key, print->key, strlen(print->key));
    message->key = key;
    if (!claim_key(engine, log, message)) {
      memory_free(engine->memory, message, size);
      return false;
    }
  }
  list_append(&log->screen, &message->link);
  log->screen_count++;
  return true;
}

const ScreenMessage *log_first_message(Engine *engine, Game *game) {
  trim_screen(engine, &game->record->log, game->clock.real.now);
  return oldest_message(&game->record->log);
}

const ScreenMessage *log_next_message(const Log *log, const ScreenMessage *message) {
  Link *next = message->link.next;
  return next == &log->screen ? NULL : CONTAINER_OF(next, ScreenMessage, link);
}

void log_clear_screen(Engine *engine, Log *log) { trim_screen(engine, log, INT64_MAX); }

// ---- Both ----

static bool check_print(Engine *engine, const Print *print) {
  if (print->length > MAX_LOG_LINE) {
    return engine_fail(engine, "the text has %zu bytes, and the limit is %d", print->length,
                       MAX_LOG_LINE);
  }
  return check_range(engine, "duration", print->duration, 0, LONGEST_SECONDS);
}

bool log_print(Engine *engine, Game *game, const Object *source, const Print *print) {
  bool is_valid = check_print(engine, print);
  bool for_screen =
      is_valid && print->to_screen && game && game->record && game->stage != GAME_ENDED;
  bool shown = for_screen && show(engine, &game->record->log, game->clock.real.now, print);
  if (!shown) release_color(engine, print->color);
  if (!is_valid) return false;
  LogLine line = {.text = print->text, .length = print->length};
  bool logged = !print->to_log || add_line(engine, game, source, line);
  return (logged && shown == for_screen) || engine_fail_memory(engine);
}

void log_free(Log *log, Memory *memory) {
  for (size_t i = 0; i < log->entries.count; i++) free_entry(memory, log->entries.items[i]);
  ARRAY_FREE(memory, &log->entries);
  while (log->screen_count) free_message(log, memory, oldest_message(log));
  hash_set_free(&log->keys, memory);
  *log = (Log){0};
}
