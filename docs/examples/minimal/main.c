// A manager whose base is C and whose child is Lua. Run it with the path of user_config.lua.
#include <stdio.h>
#include <worldhost/worldhost.h>

typedef struct UserConfig {
  double volume;
  char language[8];
} UserConfig;

// The Lua child overrides this, and reaches it through `super`.
static bool describe(wh_call *call) {
  const UserConfig *config = call->data;
  char text[64];
  (void)snprintf(text, sizeof text, "volume %.0f%%", config->volume * 100);
  return wh_return(call, wh_string(text));
}

// A call by name reaches the override.
static bool on_start(wh_call *call) {
  wh_value text;
  return wh_invoke(call->engine, call->self, "describe", NULL, 0, &text) &&
         wh_invoke(call->engine, call->self, "print_string", &text, 1, NULL);
}

static const wh_class_spec USER_CONFIG_MANAGER_BASE = {
    .name = "UserConfigManagerBase",
    .methods = (const wh_method[]){{"describe", describe}, {"on_start", on_start}, {0}},
    .properties = (const wh_property[]){WH_PROPERTY(UserConfig, volume, WH_NUMBER),
                                        WH_PROPERTY(UserConfig, language, WH_STRING),
                                        {0}},
    .data_size = sizeof(UserConfig),
    .initial_data = &(const UserConfig){0.8, "en"},
};

static bool play(wh_engine *engine, const char *script) {
  wh_class *base = wh_extend(engine, wh_builtin(engine, "Manager"), &USER_CONFIG_MANAGER_BASE);
  if (!base || wh_load(engine, script, &(wh_load_options){.no_save = true}) != WH_LOADED) {
    return false;
  }
  wh_object game;
  if (!wh_games(engine, &game, 1)) return wh_fail(engine, "the script started no game");
  for (int frame = 0; frame < 60; frame++) {
    if (!wh_step(engine, game, 0)) return false;
  }
  const UserConfig *config = wh_data(wh_get_manager(engine, game, "UserConfigManagerBase"), base);
  return config && printf("C reads volume %.1f, language %s\n", config->volume, config->language);
}

int main(int argc, char **argv) {
  wh_engine *engine = argc == 2 ? wh_open(NULL) : NULL;
  bool played = engine && play(engine, argv[1]);
  if (!played) (void)fprintf(stderr, "%s\n", engine ? wh_error(engine) : "usage: minimal SCRIPT");
  wh_close(engine);
  return played ? 0 : 1;
}
