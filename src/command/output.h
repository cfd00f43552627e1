// What the command writes: log lines, errors, and its own remarks.
#pragma once

#include "base/array.h"
#include "base/map.h"
#include "base/text.h"

#include <stdio.h>
#include <worldhost/worldhost.h>

typedef struct Repeated {
  char *message;
  size_t count;
} Repeated;

typedef struct Output {
  wh_engine *engine;
  Memory *memory;
  bool is_json, has_color;
  bool has_status_line; // a prompt or a progress line is on the terminal
  int status_rows;      // how many rows of it are above the cursor
  FILE *status_stream;
  int write_error; // of standard output
  size_t memory_faults;
  Map seen; // a fault's hash -> 1 + its place in `repeated`
  ARRAY_OF(Repeated) repeated;
} Output;

void output_open(Output *output, Memory *memory, bool is_json, bool is_fast);
// The engine's two sinks.
void output_log(void *user, const wh_log_line *line);
void output_fault(void *user, const wh_fault *fault);
// A line of the command's own on standard error. The text may be a user's.
void output_remark(Output *output, bool is_error, const char *first, const char *second);
// Writes a user's text, made harmless, and a line break.
void output_text(Output *output, FILE *stream, const char *text, size_t length);
// Erases the prompt or progress line, so that other text can be written.
void output_make_room(Output *output);
// False once standard output cannot be written.
bool output_flush(Output *output);
// Says how often errors were repeated.
void output_close(Output *output);

// For before there is an Output.
PRINTF_LIKE(1, 2) void output_complain(const char *format, ...);
// A JSON string of any bytes, as a new reference.
struct json_t *json_of_text(Memory *memory, const char *bytes, size_t length);
