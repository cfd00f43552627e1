// Engines: their sinks, their errors and their end.
#include "api/api.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void api_configure(Api *api, const wh_config *config) {
  api->config = config ? *config : (wh_config){0};
  api->memory.allocate = api->config.allocate;
  api->memory.user = api->config.user;
  memory_set_limit(&api->memory, api->config.memory_limit);
}

Api *api_new(const wh_config *config, size_t size) {
  Api *api =
      config && config->allocate ? config->allocate(config->user, NULL, 0, size) : malloc(size);
  if (api) api_configure(memset(api, 0, size), config);
  return api;
}

void api_free(Api *api, size_t size) {
  memory_close(&api->memory);
  if (api->config.allocate) {
    api->config.allocate(api->config.user, api, size, 0);
  } else {
    free(api);
  }
}

const char *wh_format_line(wh_engine *engine, const wh_log_line *line) {
  text_clear(&engine->scratch);
  log_format_line(&engine->scratch,
                  &(LogLine){line->level == WH_LOG_WARNING,
                             {line->game, line->shows_game, line->time, line->frame, 0},
                             line->source,
                             line->text,
                             line->length});
  return engine->scratch.failed ? OUT_OF_MEMORY "\n" : text_string(&engine->scratch);
}

const char *wh_format_fault(wh_engine *engine, const wh_fault *fault) {
  Text *text = &engine->scratch;
  text_clear(text);
  text_add(text, "error: ");
  text_add_printable(text, fault->message, strlen(fault->message), "\n    ");
  if (*fault->object) {
    text_format(text, " (in %s of ", fault->callback);
    text_add_printable(text, fault->object, strlen(fault->object), " ");
    if (fault->shows_game) {
      text_add(text, ", in the game ");
      text_add_printable(text, fault->game, strlen(fault->game), " ");
    }
    text_add(text, ")");
  }
  if (*fault->traceback) text_add(text, "\n  ");
  text_add_printable(text, fault->traceback, strlen(fault->traceback), "\n  ");
  text_add(text, "\n");
  return text->failed ? "error: " OUT_OF_MEMORY "\n" : text_string(text);
}

static void relay_line(void *user, const LogLine *line) {
  const wh_config *config = &api_of(user)->config;
  config->log(config->user,
              &(wh_log_line){line->is_warning ? WH_LOG_WARNING : WH_LOG_INFO, line->moment.time,
                             line->moment.frame, line->source, line->text, line->length,
                             line->moment.game, line->moment.shows_game});
}

static void relay_fault(void *user, const Fault *fault) {
  const wh_config *config = &api_of(user)->config;
  wh_fault given = {fault->object,
                    fault->callback,
                    fault->message,
                    fault->traceback,
                    fault->is_out_of_memory,
                    fault->moment.game,
                    fault->moment.shows_game,
                    fault->moment.time,
                    fault->moment.frame,
                    (int64_t)fault->moment.seed};
  if (config->error) {
    config->error(config->user, &given);
    return;
  }
  (void)fflush(stdout);
  (void)fputs(wh_format_fault(user, &given), stderr);
}

void api_attach(Api *api, Engine *engine, const Backend *backend) {
  api->backend = backend;
  engine->api = api;
  engine->sinks = (Sinks){api->config.log ? relay_line : NULL, relay_fault, engine};
}

bool wh_reset(wh_engine *engine) {
  api_enter(engine);
  return api_leave(engine, engine_reset(engine));
}

void wh_close(wh_engine *engine) {
  if (!engine) return;
  engine->interrupted = 0;
  wh_reset(engine);
  engine->observer = NULL;
  api_of(engine)->backend->close(engine);
}

const char *wh_error(const wh_engine *engine) { return text_string(&engine->failure); }

bool wh_fail(wh_engine *engine, const char *format, ...) {
  Text failure = {.memory = engine->memory};
  va_list arguments;
  va_start(arguments, format);
  text_vformat(&failure, format, arguments);
  va_end(arguments);
  engine_fail(engine, "%s", text_string(&failure));
  text_free(&failure);
  return false;
}

wh_engine_status wh_engine_status_of(const wh_engine *engine) {
  return (wh_engine_status){engine->quit_code, engine->reported_errors, engine->memory->used,
                            engine->memory->refusals};
}

// ---- Handles ----

bool api_check_class(Engine *engine, const Class *cls, Kind kind) {
  if (!cls) return engine_fail(engine, "the class is NULL");
  return cls->kind == kind ||
         engine_fail(engine, "%s does not extend %s", cls->name->text, kind_name(kind));
}

Object *api_object(Engine *engine, wh_object handle, Kind kind) {
  Object *object = ref_get(REF_OF(handle));
  if (!object || !object_is_usable(engine, object)) {
    engine_fail(engine, handle.record ? "the object is destroyed" : "the object is null");
    return NULL;
  }
  return kind == KIND_OBJECT || api_check_class(engine, object->cls, kind) ? object : NULL;
}

Object *api_enter_with(Engine *engine, wh_object handle, Kind kind) {
  Object *object = api_object(engine, handle, kind);
  if (!object) return NULL;
  api_enter(engine);
  object_hold(object);
  return object;
}

bool api_leave_with(Engine *engine, Object *object, bool succeeded) {
  object_release(engine, object);
  return api_leave(engine, succeeded);
}
