#include "command/trace.h"

#include "command/profile.h"

#include <inttypes.h>
#include <jansson.h>
#include <string.h>

bool trace_open(Trace *trace, Memory *memory, const char *path, double now) {
  *trace = (Trace){memory, fopen(path, "we"), now, 0};
  return trace->file &&
         fputs("{\"displayTimeUnit\":\"ms\",\"traceEvents\":[\n{\"ph\":\"M\",\"pid\":1,\"tid\":1,"
               "\"ts\":0,\"name\":\"process_name\",\"args\":{\"name\":\"worldhost\"}}",
               trace->file) >= 0;
}

// Whole numbers keep the locale's decimal mark out of the microseconds.
static void begin_event(Trace *trace, char phase, double now) {
  uint64_t nanoseconds = (uint64_t)((now - trace->began) * 1e9);
  (void)fprintf(trace->file, ",\n{\"ph\":\"%c\",\"pid\":1,\"tid\":1,\"ts\":%" PRIu64 ".%03u", phase,
                nanoseconds / 1000, (unsigned)(nanoseconds % 1000));
}

static void add_string(Trace *trace, const char *before, const char *text) {
  json_t *string = json_of_text(trace->memory, text, strlen(text));
  (void)fputs(before, trace->file);
  if (json_dumpf(string, trace->file, JSON_ENCODE_ANY)) (void)fputs("\"\"", trace->file);
  json_decref(string);
}

void trace_begin(Trace *trace, const wh_observed_call *call, double now) {
  trace->open_events++;
  begin_event(trace, 'B', now);
  if (!call) {
    (void)fputs(",\"cat\":\"frame\",\"name\":\"frame\"}", trace->file);
    return;
  }
  Text name = {.memory = trace->memory};
  add_call_name(&name, call);
  add_string(trace, ",\"cat\":\"callback\",\"name\":", text_string(&name));
  add_string(trace, ",\"args\":{\"object\":", call->object);
  add_string(trace, ",\"callback\":", call->callback);
  (void)fputs("}}", trace->file);
  text_free(&name);
}

void trace_end(Trace *trace, double now) {
  trace->open_events--;
  begin_event(trace, 'E', now);
  (void)fputc('}', trace->file);
}

bool trace_close(Trace *trace, double now) {
  while (trace->open_events) trace_end(trace, now);
  (void)fputs("\n]}\n", trace->file);
  bool has_failed = ferror(trace->file);
  has_failed |= fclose(trace->file) != 0;
  trace->file = NULL;
  return !has_failed;
}
