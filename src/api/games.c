// Making, listing and stepping games.
#include "api/api.h"

static bool check_classes(Engine *engine, wh_class *const *classes, Kind kind) {
  while (classes && *classes && api_check_class(engine, *classes, kind)) classes++;
  return !classes || !*classes;
}

wh_object wh_new_game(wh_engine *engine, const wh_game_options *options) {
  wh_game_options given = options ? *options : (wh_game_options){0};
  Class *cls = given.cls ? given.cls : engine->builtin[KIND_GAME];
  if (!api_check_class(engine, cls, KIND_GAME) ||
      !check_classes(engine, given.managers, KIND_MANAGER) ||
      !check_classes(engine, given.levels, KIND_WORLD)) {
    return (wh_object){0};
  }
  GamePlan plan = {WORLD_GAME,
                   (uint64_t)given.seed,
                   given.fps == 0 ? DEFAULT_FPS : given.fps,
                   given.quiet,
                   .shows_name = given.name != NULL,
                   .managers = given.managers,
                   .levels = given.levels,
                   .first_level_name = given.level};
  api_enter(engine);
  Game *game = (Game *)object_make(engine, cls, NULL, given.name, 0);
  wh_object handle = handle_of(game);
  bool has_folder = game && (!given.save_dir ||
                             api_of(engine)->backend->set_save_dir(engine, game, given.save_dir));
  if (game && !has_folder) object_discard(engine, &game->object);
  return api_leave(engine, has_folder && game_launch(engine, game, &plan)) ? handle
                                                                           : (wh_object){0};
}

size_t wh_games(wh_engine *engine, wh_object *games, size_t capacity) {
  text_clear(&engine->failure);
  size_t count = 0;
  LIST_EACH (link, &engine->games) {
    Game *game = CONTAINER_OF(link, Game, link);
    if (!game_is_live(game)) continue;
    if (count < capacity) games[count] = handle_of(game);
    count++;
  }
  return count;
}

bool wh_step(wh_engine *engine, wh_object game, double seconds) {
  Game *self = (Game *)api_enter_with(engine, game, KIND_GAME);
  return self &&
         api_leave_with(engine, &self->object,
                        game_step(engine, self, seconds == 0 ? 1 / self->clock.fps : seconds));
}

bool wh_advance(wh_engine *engine, wh_object game, double seconds) {
  Game *self = (Game *)api_enter_with(engine, game, KIND_GAME);
  return self && api_leave_with(engine, &self->object, game_advance(engine, self, seconds));
}

bool wh_game_status_of(wh_engine *engine, wh_object game, wh_game_status *status) {
  const Game *self = (Game *)api_object(engine, game, KIND_GAME);
  if (!self) return false;
  const Clock *clock = &self->clock;
  *status = (wh_game_status){.uptime = clock_uptime(clock),
                             .world_time = timeline_world_seconds(&clock->game),
                             .fps = clock->fps,
                             .frames = clock->frame_count,
                             .seconds_driven = to_seconds(clock->real.now),
                             .frames_driven = clock->frame_count - clock->frames_jumped,
                             .is_paused = clock->paused,
                             .is_idle = game_is_idle(self),
                             .has_started = self->has_started};
  return true;
}

size_t wh_screen_messages(wh_engine *engine, wh_object game, wh_message *messages,
                          size_t capacity) {
  text_clear(&engine->failure);
  Game *self = (Game *)api_object(engine, game, KIND_GAME);
  size_t count = 0;
  for (const ScreenMessage *message = self ? log_first_message(engine, self) : NULL; message;
       message = log_next_message(&self->record->log, message), count++) {
    if (count >= capacity) continue;
    wh_value color =
        message->color ? api_of(engine)->backend->read_color(engine, message->color) : wh_nil();
    messages[count] = (wh_message){message->text, message->length, color};
  }
  return count;
}
