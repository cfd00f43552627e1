// Failures, which go to a caller, and faults, which wait for the outermost call or go to a sink.
#include "core/search.h"

#include "core/game.h"

#include <string.h>

bool engine_fail(Engine *engine, const char *format, ...) {
  Text failure = {.memory = engine->memory}; // an argument may point into the old one
  va_list arguments;
  va_start(arguments, format);
  engine->memory->reserve_users++;
  text_vformat(&failure, format, arguments);
  engine->memory->reserve_users--;
  va_end(arguments);
  text_put_back(&engine->failure, failure);
  return false;
}

bool engine_fail_memory(Engine *engine) {
  engine->failure.failed = true;
  return false;
}

static void keep(Engine *engine, const Fault *fault) {
  if (engine->pending_errors++ >= MAX_LISTED_ERRORS) return;
  if (engine->pending_errors == 1) {
    text_add(&engine->first_traceback, fault->traceback);
  } else {
    text_add(&engine->errors, "\nthen: ");
  }
  text_add(&engine->errors, fault->message);
  if (!*fault->object) return;
  text_format(&engine->errors, " (in %s of %s", fault->callback, fault->object);
  if (fault->moment.shows_game)
    text_format(&engine->errors, ", in the game %s", fault->moment.game);
  text_add(&engine->errors, ")");
}

void engine_report_call(Engine *engine, const Object *object, Callback callback,
                        const char *message, const char *traceback) {
  Text name = {.memory = engine->memory};
  Text game_name = name;
  engine->memory->reserve_users++;
  if (object) object_add_name(object, &name);
  Game *game = object ? search_game(engine, (Object *)object) : NULL;
  Fault fault = {name.failed ? "an object" : text_string(&name),
                 callback_name(callback),
                 message,
                 traceback,
                 strstr(message, OUT_OF_MEMORY) != NULL,
                 game_moment(game, &game_name)};
  if (game && game->handles_errors && engine->runner->keep_fault(engine, game, &fault)) {
    engine->is_unsettled = true;
  } else if (engine->caller == CALLER_C && engine->sinks.error) {
    engine->reported_errors++;
    engine->sinks.error(engine->sinks.user, &fault);
  } else {
    keep(engine, &fault);
  }
  engine->memory->reserve_users--;
  text_free(&name);
  text_free(&game_name);
}

void engine_report_failure(Engine *engine, const Object *object, Callback callback) {
  Text failure = text_take(&engine->failure);
  engine_report_call(engine, object, callback, text_string(&failure), "");
  text_free(&failure);
}

bool engine_fail_with_lines(Engine *engine, const Text *lines) {
  if (lines->failed) return engine_fail_memory(engine);
  return engine_fail(engine, "%.*s", (int)lines->length - 1, lines->bytes);
}

void engine_take_errors(Engine *engine, Text *out) {
  if (!engine->pending_errors) return;
  text_add(out, text_string(&engine->errors));
  if (engine->pending_errors > MAX_LISTED_ERRORS) {
    text_format(out, "\nand %zu more errors", engine->pending_errors - MAX_LISTED_ERRORS);
  }
  if (engine->first_traceback.length) {
    text_format(out, "\n%s", text_string(&engine->first_traceback));
  }
  text_free(&engine->errors);
  text_free(&engine->first_traceback);
  engine->pending_errors = 0;
  engine->reported_nesting = false;
}
