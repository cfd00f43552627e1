// Making, listing and stepping games.
#include "api/api.h"

static bool add_managers(Engine *engine, Game *game, wh_class *const *managers) {
  Text faults = {.memory = engine->memory};
  bool are_added = true;
  for (; are_added && managers && *managers; managers++) {
    are_added = api_check_class(engine, *managers, KIND_MANAGER) &&
                (roster_add(engine, &game->roster, *managers, &faults) ||
                 engine_fail_with_lines(engine, &faults));
  }
  text_free(&faults);
  return are_added;
}

static bool add_levels(Engine *engine, Game *game, const wh_game_options *options) {
  for (wh_class *const *level = options->levels; level && *level; level++) {
    if (!api_check_class(engine, *level, KIND_WORLD) || !game_add_level(engine, game, *level)) {
      return false;
    }
  }
  if (!options->level) return true;
  game_set_first_level(engine, game, game_find_level(engine, game, options->level));
  return game->first_level;
}

static bool start(Engine *engine, Game *game, const wh_game_options *options) {
  const Backend *backend = api_of(engine)->backend;
  game->seed = (uint64_t)options->seed;
  game->quiet = options->quiet;
  return (options->fps == 0 || game_set_fps(engine, game, options->fps)) &&
         (!options->save_dir || backend->set_save_dir(engine, game, options->save_dir)) &&
         add_managers(engine, game, options->managers) && add_levels(engine, game, options) &&
         object_create(engine, &game->object) &&
         (!game_is_live(game) || backend->start_game(engine, game));
}

wh_object wh_new_game(wh_engine *engine, const wh_game_options *options) {
  wh_game_options given = options ? *options : (wh_game_options){0};
  Class *cls = given.cls ? given.cls : engine->builtin[KIND_GAME];
  if (!api_check_class(engine, cls, KIND_GAME)) return (wh_object){0};
  api_enter(engine);
  Object *game = object_make(engine, cls, NULL, NULL, 0);
  wh_object handle = handle_of(game);
  if (game) object_hold(game);
  bool is_started = game && start(engine, (Game *)game, &given);
  if (game && !is_started) object_discard(engine, game);
  if (game) object_release(engine, game);
  return api_leave(engine, is_started) ? handle : (wh_object){0};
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
                             .is_paused = clock->paused,
                             .is_idle = game_is_idle(self)};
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
