#include "command/output.h"

#include "base/files.h"
#include "base/hash_set.h"
#include "base/utf8.h"
#include "command/signals.h"

#include <errno.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_DISTINCT_ERRORS = 10000 };

static const char RED[] = "\033[31m";
static const char YELLOW[] = "\033[33m";

// A reader of a pipe sees each line at once, unless the run is racing anyway.
void output_open(Output *output, Memory *memory, bool is_json, bool is_fast) {
  const char *no_color = getenv("NO_COLOR");
  const char *terminal = getenv("TERM");
  *output = (Output){.memory = memory, .is_json = is_json};
  output->has_color =
      isatty(STDERR_FILENO) && !(no_color && *no_color) && !(terminal && !strcmp(terminal, "dumb"));
  if (!is_fast && !stream_is_regular_file(stdout)) (void)setvbuf(stdout, NULL, _IOLBF, 0);
}

static bool check_stdout(Output *output) {
  if (!output->write_error && ferror(stdout)) {
    output->write_error = errno ? errno : EPIPE;
    signals_interrupt_script();
  }
  return !output->write_error;
}

bool output_flush(Output *output) {
  (void)fflush(stdout);
  return check_stdout(output);
}

void output_make_room(Output *output) {
  if (!output->has_status_line) return;
  output->has_status_line = false;
  if (output->status_rows) (void)fprintf(output->status_stream, "\033[%dA", output->status_rows);
  (void)fputs("\r\033[J", output->status_stream);
  (void)fflush(output->status_stream);
}

static void write_to_stderr(Output *output, const char *color, const char *text) {
  output_flush(output);
  bool is_colored = color && output->has_color;
  (void)fprintf(stderr, "%s%s%s", is_colored ? color : "", text, is_colored ? "\033[0m" : "");
}

// ---- JSON ----

json_t *json_of_text(Memory *memory, const char *bytes, size_t length) {
  if (utf8_is_valid(bytes, length)) return json_stringn_nocheck(bytes, length);
  Text printable = {.memory = memory};
  text_add_printable(&printable, bytes, length, "\n");
  json_t *string = json_string_nocheck(text_string(&printable));
  text_free(&printable);
  return string;
}

static json_t *json_of(const Output *output, const char *text) {
  return json_of_text(output->memory, text, strlen(text));
}

static json_t *json_of_game(const Output *output, const char *name) {
  return *name ? json_of(output, name) : NULL;
}

static void write_json(Output *output, FILE *stream, json_t *line) {
  if (stream == stderr) output_flush(output);
  char *text = json_dumps(line, JSON_REAL_PRECISION(15));
  (void)fprintf(stream, "%s\n", text ? text : "{}");
  free(text);
  json_decref(line);
}

static void write_json_line(Output *output, const wh_log_line *line) {
  bool is_warning = line->level == WH_LOG_WARNING;
  write_json(output, is_warning ? stderr : stdout,
             json_pack("{ss*sfsIsososo*}", "level", is_warning ? "warning" : NULL, "time",
                       line->time, "frame", (json_int_t)line->frame, "source",
                       json_of(output, line->source), "text",
                       json_of_text(output->memory, line->text, line->length), "game",
                       json_of_game(output, line->game)));
}

// ---- The sinks ----

void output_log(void *user, const wh_log_line *line) {
  Output *output = user;
  output_make_room(output);
  if (output->is_json) {
    write_json_line(output, line);
  } else if (line->level == WH_LOG_WARNING) {
    write_to_stderr(output, YELLOW, wh_format_line(output->engine, line));
  } else {
    (void)fputs(wh_format_line(output->engine, line), stdout);
  }
  check_stdout(output);
}

static bool count_repeat(Output *output, const wh_fault *fault) {
  uint64_t hash = hash_mix(hash_bytes(fault->message, strlen(fault->message))) +
                  hash_bytes(fault->traceback, strlen(fault->traceback));
  if (fault->shows_game) hash = hash_mix(hash) + hash_bytes(fault->game, strlen(fault->game));
  const MapEntry *known = map_find(&output->seen, hash | 1);
  if (known && known->number) return ++output->repeated.items[known->number - 1].count;
  if (output->repeated.count == MAX_DISTINCT_ERRORS) return false;
  Repeated first = {memory_copy_string(output->memory, fault->message), 1};
  MapEntry *entry = first.message ? map_add(&output->seen, output->memory, hash | 1) : NULL;
  if (entry && ARRAY_PUSH(output->memory, &output->repeated, first)) {
    entry->number = output->repeated.count;
  } else {
    memory_free_string(output->memory, first.message);
  }
  return false;
}

void output_fault(void *user, const wh_fault *fault) {
  Output *output = user;
  output->memory_faults +=
      fault->is_out_of_memory && wh_engine_status_of(output->engine).memory_refusals;
  if (count_repeat(output, fault)) return;
  output_make_room(output);
  if (!output->is_json) {
    write_to_stderr(output, RED, wh_format_fault(output->engine, fault));
    return;
  }
  write_json(output, stderr,
             json_pack("{sssosssososo*sfsIsI}", "level", "error", "source",
                       json_of(output, fault->object), "callback", fault->callback, "text",
                       json_of(output, fault->message), "traceback",
                       json_of(output, fault->traceback), "game", json_of_game(output, fault->game),
                       "time", fault->time, "frame", (json_int_t)fault->frame, "seed",
                       (json_int_t)fault->seed));
}

// ---- The command's own lines ----

void output_text(Output *output, FILE *stream, const char *text, size_t length) {
  Text line = {.memory = output->memory};
  text_add_printable(&line, text, length, "\n");
  output_make_room(output);
  if (stream == stderr) output_flush(output);
  (void)fprintf(stream, "%s\n", text_string(&line));
  text_free(&line);
}

void output_remark(Output *output, bool is_error, const char *first, const char *second) {
  Text line = {.memory = output->memory};
  output_make_room(output);
  if (output->is_json) {
    text_format(&line, "%s%s", first, second);
    write_json(output, stderr,
               json_pack("{ssssso}", "level", is_error ? "error" : "info", "source", "worldhost",
                         "text", json_of(output, text_string(&line))));
  } else {
    text_add(&line, "worldhost: ");
    text_add_printable(&line, first, strlen(first), "\n    ");
    text_add_printable(&line, second, strlen(second), "\n    ");
    text_add(&line, "\n");
    write_to_stderr(output, is_error ? RED : NULL, text_string(&line));
  }
  text_free(&line);
}

void output_complain(const char *format, ...) {
  Memory memory = {0};
  Text text = {.memory = &memory};
  va_list arguments;
  va_start(arguments, format);
  text_vformat(&text, format, arguments);
  va_end(arguments);
  output_remark(&(Output){.memory = &memory}, true, text_string(&text), "");
  text_free(&text);
  memory_close(&memory);
}

void output_close(Output *output) {
  for (size_t i = 0; i < output->repeated.count; i++) {
    Repeated error = output->repeated.items[i];
    char words[64];
    (void)snprintf(words, sizeof words, "this error was repeated, %zu times in all: ", error.count);
    if (error.count > 1) output_remark(output, true, words, error.message);
    memory_free_string(output->memory, error.message);
  }
  ARRAY_FREE(output->memory, &output->repeated);
  map_free(&output->seen, output->memory);
  output_make_room(output);
  output_flush(output);
}
