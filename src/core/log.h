// What print_string and warnings leave behind: lines for the sink, a game's log, and its screen.
#pragma once

#include "core/engine.h"

enum { MAX_LOG_ENTRIES = 10000, MAX_SCREEN_MESSAGES = 10000 };

#define DEFAULT_SCREEN_SECONDS 2.0

// Texts here end in a NUL, and may hold more of them.
typedef struct LogEntry {
  double time;
  uint64_t frame;
  size_t source_length, length;
  char bytes[]; // the source, then the text
} LogEntry;

typedef struct ScreenMessage {
  Link link;
  HashNode node; // if it has a key
  int64_t expires;
  Cell color;
  bool key_is_integer;
  const char *key; // NULL for none
  size_t length;
  char text[];
} ScreenMessage;

// A zeroed log is empty. It must not move once it is used.
typedef struct Log {
  ARRAY_OF(LogEntry *) entries; // a ring, once full
  size_t oldest;
  Link screen;
  size_t screen_count, trim_at;
  HashSet keys;
} Log;

typedef struct Print {
  const char *text;
  size_t length;
  bool to_screen, to_log;
  double duration; // 0 lasts until the next frame
  Cell color;
  const char *key;
  bool key_is_integer; // `key` holds its digits
} Print;

// In both, `game` and `source` may be NULL. log_print takes over the colour, also when it fails.
bool log_print(Engine *engine, Game *game, const Object *source, const Print *print);
// Reaches the sink even in a quiet game, and keeps engine->failure.
PRINTF_LIKE(4, 5)
COLD void log_warn(Engine *engine, Game *game, const Object *source, const char *format, ...);
// Appends the line as the default sink writes it, with its line break.
void log_format_line(Text *out, const LogLine *line);

// Index 0 is the oldest of log->entries.count.
static inline const LogEntry *log_entry(const Log *log, size_t index) {
  return log->entries.items[(log->oldest + index) % log->entries.count];
}
static inline const char *log_entry_text(const LogEntry *entry) {
  return entry->bytes + entry->source_length + 1;
}

// Drops the messages that have run out, and gives the oldest of the rest, or NULL. They are good
// until the next print or frame.
const ScreenMessage *log_first_message(Engine *engine, Game *game);
const ScreenMessage *log_next_message(const Log *log, const ScreenMessage *message);

// For the end of a game: releases the colours.
void log_clear_screen(Engine *engine, Log *log);
// Makes no call to the runner.
void log_free(Log *log, Memory *memory);
