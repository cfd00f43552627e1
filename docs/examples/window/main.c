// A window on a running project. It draws each actor that has `x`, `y`, `size` and `color` fields,
// shows what print_string has on the screen, and gives key presses to the manager `Input`.
//
//   example_window PROJECT FONT.ttf [PICTURE.bmp]    the picture is taken when it closes
#include <SDL.h>
#include <SDL_ttf.h>
#include <worldhost/worldhost.h>

enum { WIDTH = 640, HEIGHT = 360, FONT_POINTS = 15, MARGIN = 10, MAX_ACTORS = 512, MAX_LINES = 12 };

typedef struct View {
  wh_engine *engine;
  wh_object game;
  SDL_Window *window;
  TTF_Font *font;
} View;

static SDL_Color color_of(wh_value value) {
  static const struct {
    const char *name;
    SDL_Color color;
  } NAMED[] = {{"red", {240, 90, 90, 255}},
               {"green", {110, 220, 120, 255}},
               {"yellow", {250, 210, 80, 255}},
               {"white", {235, 235, 235, 255}}};
  for (size_t i = 0; value.type == WH_STRING && i < SDL_arraysize(NAMED); i++) {
    if (!SDL_strcmp(value.string, NAMED[i].name)) return NAMED[i].color;
  }
  return (SDL_Color){80, 190, 255, 255};
}

static bool read_pixels(const View *view, wh_object actor, const char *field, int *pixels) {
  wh_value value;
  if (!wh_get(view->engine, actor, field, &value)) return false;
  *pixels = value.type == WH_INTEGER  ? (int)value.integer
            : value.type == WH_NUMBER ? (int)value.number
                                      : 0;
  return value.type == WH_INTEGER || value.type == WH_NUMBER;
}

static void draw_actor(const View *view, SDL_Surface *screen, wh_object actor) {
  int x = 0, y = 0, size = 0;
  wh_value name;
  if (!read_pixels(view, actor, "x", &x) || !read_pixels(view, actor, "y", &y) ||
      !read_pixels(view, actor, "size", &size) || !wh_get(view->engine, actor, "color", &name)) {
    return;
  }
  SDL_Color color = color_of(name);
  SDL_FillRect(screen, &(SDL_Rect){x - size / 2, y - size / 2, size, size},
               SDL_MapRGB(screen->format, color.r, color.g, color.b));
}

static void draw_messages(const View *view, SDL_Surface *screen) {
  wh_message messages[MAX_LINES];
  size_t count = wh_screen_messages(view->engine, view->game, messages, MAX_LINES);
  for (size_t i = 0; i < count && i < MAX_LINES; i++) {
    SDL_Surface *text =
        TTF_RenderUTF8_Blended(view->font, messages[i].text, color_of(messages[i].color));
    SDL_Rect place = {MARGIN, MARGIN + (int)i * TTF_FontLineSkip(view->font), 0, 0};
    if (text) SDL_BlitSurface(text, NULL, screen, &place);
    SDL_FreeSurface(text);
  }
}

static void draw(const View *view) {
  SDL_Surface *screen = SDL_GetWindowSurface(view->window);
  if (!screen) return;
  SDL_FillRect(screen, NULL, SDL_MapRGB(screen->format, 22, 26, 34));
  wh_object actors[MAX_ACTORS];
  size_t count = wh_actors(view->engine, view->game, NULL, actors, MAX_ACTORS);
  for (size_t i = 0; i < count && i < MAX_ACTORS; i++) draw_actor(view, screen, actors[i]);
  draw_messages(view, screen);
  SDL_UpdateWindowSurface(view->window);
}

// As a task, so that the manager's on_key may wait.
static void handle_input(const View *view) {
  for (SDL_Event event; SDL_PollEvent(&event);) {
    if (event.type == SDL_QUIT) wh_quit(view->engine, view->game, 0);
    if (event.type != SDL_KEYDOWN) continue;
    wh_value key = wh_string(SDL_GetKeyName(event.key.keysym.sym));
    wh_object input = wh_get_manager(view->engine, view->game, "Input");
    if (!wh_start_task(view->engine, input, "on_key", &key, 1))
      SDL_Log("%s", wh_error(view->engine));
  }
}

static void play(const View *view) {
  for (Uint64 last = SDL_GetTicks64(); wh_is_valid(view->game); handle_input(view)) {
    SDL_Delay(16);
    Uint64 now = SDL_GetTicks64();
    wh_step(view->engine, view->game, (double)SDL_min(now - last, 100) / 1000);
    last = now;
    if (wh_is_valid(view->game)) draw(view);
  }
}

static bool open_view(View *view, const char *project, const char *font) {
  if (SDL_Init(SDL_INIT_VIDEO) || TTF_Init()) return false;
  view->font = TTF_OpenFont(font, FONT_POINTS);
  view->window = view->font ? SDL_CreateWindow("worldhost", 0, 0, WIDTH, HEIGHT, 0) : NULL;
  if (!view->window) return false;
  view->engine = wh_open(NULL);
  if (!view->engine) return !SDL_OutOfMemory();
  if (wh_load(view->engine, project, NULL) != WH_LOADED)
    return !SDL_SetError("%s", wh_error(view->engine));
  wh_games(view->engine, &view->game, 1);
  return true;
}

int main(int argc, char **argv) {
  View view = {0};
  SDL_SetError("usage: example_window PROJECT FONT.ttf [PICTURE.bmp]");
  bool is_fine = argc >= 3 && open_view(&view, argv[1], argv[2]);
  if (is_fine) play(&view);
  if (is_fine && argc > 3) is_fine = !SDL_SaveBMP(SDL_GetWindowSurface(view.window), argv[3]);
  if (!is_fine) SDL_Log("%s", SDL_GetError());
  wh_close(view.engine);
  if (view.font) TTF_CloseFont(view.font);
  TTF_Quit();
  SDL_Quit();
  return is_fine ? 0 : 1;
}
