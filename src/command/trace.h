// --trace: frames and callbacks in Chrome's trace format, written as they happen.
#pragma once

#include "base/memory.h"

#include <stdio.h>
#include <worldhost/tools.h>

typedef struct Trace {
  Memory *memory;
  FILE *file;
  double began;
  size_t open_events;
} Trace;

// These two leave the cause of a failure in errno.
bool trace_open(Trace *trace, Memory *memory, const char *path, double now);
// Ends the events that are still open, as they are at an os.exit.
bool trace_close(Trace *trace, double now);
// A NULL call is a frame.
void trace_begin(Trace *trace, const wh_observed_call *call, double now);
void trace_end(Trace *trace, double now);
