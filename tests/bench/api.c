// The C API's features. `bench_api lua|plain COUNT` prints each one's name and its ns per item.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <worldhost/worldhost.h>

static wh_engine *engine;
static size_t count;
static clock_t began;

static void require(bool succeeded) {
  if (succeeded) return;
  (void)fprintf(stderr, "%s\n", wh_error(engine));
  exit(EXIT_FAILURE);
}

static void report(const char *name) {
  (void)printf("%s %f\n", name, (double)(clock() - began) / CLOCKS_PER_SEC * 1e9 / (double)count);
  began = clock();
}

static bool count_call(wh_call *call) { return ++*(int64_t *)call->data > 0; }

static const wh_class_spec PAWN = {
    .name = "Pawn",
    .methods = (const wh_method[]){{"on_tick", count_call}, {"act", count_call}, {0}},
    .properties = (const wh_property[]){{"calls", WH_INTEGER, 0, sizeof(int64_t), false}, {0}},
    .data_size = sizeof(int64_t)};

static void use_objects(wh_object game, wh_object *pawns) {
  wh_class *pawn = wh_extend(engine, wh_builtin(engine, "Actor"), &PAWN);
  began = clock();
  for (size_t i = 0; i < count; i++)
    require((pawns[i] = wh_spawn(engine, game, pawn, NULL, 0)).record);
  report("spawn");
  require(wh_step(engine, game, 0));
  report("tick");
  for (size_t i = 0; i < count; i++) require(wh_world(engine, pawns[i]).record);
  report("get_world");
  for (size_t i = 0; i < count; i++) require(wh_invoke(engine, pawns[i], "act", NULL, 0, NULL));
  report("invoke");
  for (size_t i = 0; i < count; i++) require(wh_set(engine, pawns[i], "calls", wh_integer(1)));
  report("set_a_property");
}

static void use_callbacks(wh_object game, const wh_object *pawns) {
  wh_event event = wh_new_event(engine, game);
  for (size_t i = 0; i < count; i++) require(wh_bind(engine, event, pawns[i], count_call, NULL));
  report("bind");
  require(wh_broadcast(engine, event, NULL, 0));
  report("event");
  for (size_t i = 0; i < count; i++) {
    require(wh_set_timer(engine, pawns[i], (wh_timer_options){.real_time = true}, count_call, NULL,
                         NULL));
  }
  report("set_timer");
  require(wh_set_paused(engine, game, true) && wh_step(engine, game, 0));
  report("timer");
  for (size_t i = 0; i < count; i++) require(wh_destroy(engine, pawns[i]));
  report("destroy");
}

int main(int argc, char **argv) {
  if (argc != 3) return EXIT_FAILURE;
  count = strtoul(argv[2], NULL, 10);
  engine = !strcmp(argv[1], "lua") ? wh_open(NULL) : wh_open_without_lua(NULL);
  wh_object *pawns = calloc(count, sizeof *pawns);
  if (!engine || !pawns) abort();
  wh_object game = wh_new_game(engine, NULL);
  use_objects(game, pawns);
  use_callbacks(game, pawns);
  wh_close(engine);
  free(pawns);
  return EXIT_SUCCESS;
}
