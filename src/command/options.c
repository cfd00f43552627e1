#include "command/options.h"

#include "base/compiler.h"
#include "base/limits.h"
#include "command/output.h"

#include <errno.h>
#include <getopt.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/random.h>

static const char HELP[] =
    "Usage: worldhost [options] SCRIPT.lua|PROJECT_DIR [script arguments]\n"
    "       worldhost new|check|graph PROJECT_DIR\n"
    "\n"
    "  --fast                    do not wait on the wall clock\n"
    "  --fps N, --seed N|random  frames a second (60); the random seed (0)\n"
    "  --frames N, --seconds S   stop after that much game time\n"
    "  --level NAME              start in this level\n"
    "  --only A,B                start only these managers and their dependencies\n"
    "  --set Class.key=value     override a setting\n"
    "  --save-dir DIR, --no-save keep saves in DIR (saved/), or in memory\n"
    "  --log-format text|json    how log lines are written\n"
    "  --watch                   reload each file as it is saved\n"
    "  --console                 a Lua prompt beside the running game\n"
    "  --profile, --trace FILE   a table of times at exit; a trace for Perfetto\n"
    "  --max-callback-seconds S  stop a runaway callback (5; 0 is off)\n"
    "  --max-memory SIZE         such as 512M (2G; 0 is off)\n"
    "  --help, --version\n"
    "\n"
    "Examples:\n"
    "  worldhost hello.lua\n"
    "  worldhost new mygame && worldhost --watch --console mygame\n"
    "  worldhost --fast --seconds 120 --seed 7 --set Score.goal=100 mygame\n";

enum {
  FPS = 1,
  FRAMES,
  SECONDS,
  FAST,
  SEED,
  LEVEL,
  ONLY,
  SET,
  SAVE_DIR,
  NO_SAVE,
  LOG_FORMAT,
  WATCH,
  CONSOLE,
  PROFILE,
  TRACE,
  MAX_CALLBACK_SECONDS,
  MAX_MEMORY,
  SHOW_HELP,
  SHOW_VERSION
};

// In the order of the enum.
static const struct option KNOWN[] = {
    {"fps", required_argument, NULL, FPS},
    {"frames", required_argument, NULL, FRAMES},
    {"seconds", required_argument, NULL, SECONDS},
    {"fast", no_argument, NULL, FAST},
    {"seed", required_argument, NULL, SEED},
    {"level", required_argument, NULL, LEVEL},
    {"only", required_argument, NULL, ONLY},
    {"set", required_argument, NULL, SET},
    {"save-dir", required_argument, NULL, SAVE_DIR},
    {"no-save", no_argument, NULL, NO_SAVE},
    {"log-format", required_argument, NULL, LOG_FORMAT},
    {"watch", no_argument, NULL, WATCH},
    {"console", no_argument, NULL, CONSOLE},
    {"profile", no_argument, NULL, PROFILE},
    {"trace", required_argument, NULL, TRACE},
    {"max-callback-seconds", required_argument, NULL, MAX_CALLBACK_SECONDS},
    {"max-memory", required_argument, NULL, MAX_MEMORY},
    {"help", no_argument, NULL, SHOW_HELP},
    {"version", no_argument, NULL, SHOW_VERSION},
    {0}};

// Each reader gives NULL, or words for what the value must be.

static const char *read_number(const char *text, double low, double high, double *number,
                               const char *wanted) {
  char *end = NULL;
  *number = strtod(text, &end);
  return end != text && !*end && *number >= low && *number <= high ? NULL : wanted;
}

// It has 32 bits, so it is short to type, and exact in any reader of JSON.
static const char *pick_seed(int64_t *seed) {
  uint32_t bits = 0;
  if (getentropy(&bits, sizeof bits)) return "a whole number, as this system has no random bytes";
  *seed = bits;
  return NULL;
}

static const char *read_seed(const char *text, Options *options) {
  options->is_seed_picked = !strcmp(text, "random");
  if (options->is_seed_picked) return pick_seed(&options->load.seed);
  char *end = NULL;
  errno = 0;
  options->load.seed = strtoll(text, &end, 10);
  return end != text && !*end && !errno ? NULL : "a whole number or random";
}

static const char *read_size(const char *text, size_t *size) {
  static const char *const UNITS[][3] = {{"", "B", "B"},
                                         {"K", "KB", "KiB"},
                                         {"M", "MB", "MiB"},
                                         {"G", "GB", "GiB"},
                                         {"T", "TB", "TiB"}};
  char *end = NULL;
  double number = strtod(text, &end);
  const char *unit = end + strspn(end, " ");
  for (size_t i = 0; end != text && i < COUNT_OF(UNITS) * 3; i++) {
    double bytes = ldexp(number, (int)(i / 3) * 10);
    if (strcasecmp(unit, UNITS[i / 3][i % 3]) != 0) continue;
    if (bytes != 0 && !(bytes >= 0x1p20 && bytes < 0x1p62)) break;
    *size = (size_t)bytes;
    return NULL;
  }
  return "a size of 1M or more, such as 512M or 2G, or 0 for no limit";
}

static const char *read_names(char *text, Memory *memory, WordList *names) {
  size_t before = names->count;
  char *rest = NULL;
  for (char *name = strtok_r(text, ", ", &rest); name; name = strtok_r(NULL, ", ", &rest)) {
    if (!ARRAY_PUSH(memory, names, name)) return "shorter";
  }
  return names->count > before ? NULL : "the names of managers, with commas between them";
}

static const char *read_assignment(const char *text, Memory *memory, WordList *set) {
  size_t section = strcspn(text, ".=");
  bool is_sound =
      section && text[section] == '.' && strcspn(text + section, "=") > 1 && strchr(text, '=');
  return is_sound && ARRAY_PUSH(memory, set, text) ? NULL : "Class.key=value";
}

static const char *read_word(const char *text, const char **word) {
  *word = text;
  return *text ? NULL : "more than an empty word";
}

static const char *read_value(Options *options, Memory *memory, int option, char *text) {
  static const char A_TIME[] = "a number of seconds from 0 to 1e9";
  static const char A_COUNT[] = "a whole number, 0 or more";
  switch (option) {
  case FPS: return read_number(text, MIN_FPS, MAX_FPS, &options->load.fps, "from 1 to 10000");
  case FRAMES:
    return text[strspn(text, "0123456789")] ? A_COUNT
                                            : read_number(text, 0, 1e18, &options->frames, A_COUNT);
  case SECONDS: return read_number(text, 0, LONGEST_SECONDS, &options->seconds, A_TIME);
  case MAX_CALLBACK_SECONDS:
    return read_number(text, 0, LONGEST_SECONDS, &options->max_callback_seconds, A_TIME);
  case SEED: return read_seed(text, options);
  case MAX_MEMORY: return read_size(text, &options->max_memory);
  case ONLY: return read_names(text, memory, &options->only);
  case SET: return read_assignment(text, memory, &options->set);
  case LEVEL: return read_word(text, &options->load.level);
  case SAVE_DIR: return read_word(text, &options->load.save_dir);
  case TRACE: return read_word(text, &options->trace);
  default:
    options->json_log = !strcmp(text, "json");
    return options->json_log || !strcmp(text, "text") ? NULL : "text or json";
  }
}

static void set_flag(Options *options, int option) {
  options->fast |= option == FAST;
  options->load.no_save |= option == NO_SAVE;
  options->load.watch |= option == WATCH;
  options->console |= option == CONSOLE;
  options->profile |= option == PROFILE;
}

static int refuse(const char *first, const char *second) {
  output_complain("%s%s; see worldhost --help", first, second);
  return STATUS_USAGE;
}

static int read_operands(Options *options, char **words) {
  static const char *const ACTIONS[] = {
      [ACTION_NEW] = "new", [ACTION_CHECK] = "check", [ACTION_GRAPH] = "graph"};
  if (!*words) return refuse("give a script or a project folder", "");
  for (Action action = ACTION_NEW; action < ACTION_NONE; action++) {
    if (strcmp(*words, ACTIONS[action]) != 0) continue;
    if (!words[1] || !*words[1] || *words[1] == '-' || words[2]) {
      return refuse(*words, " takes one project folder");
    }
    options->action = action;
    words++;
    break;
  }
  options->path = *words;
  options->load.args = (const char *const *)words + 1;
  return 0;
}

static bool end_list(Memory *memory, WordList *list, const char *const **ended) {
  if (list->count && !ARRAY_PUSH(memory, list, NULL)) return false;
  *ended = list->items;
  return true;
}

int options_parse(Options *options, Memory *memory, int argc, char **argv) {
  *options = (Options){
      .frames = -1, .seconds = -1, .max_callback_seconds = 5, .max_memory = (size_t)2 << 30};
  opterr = 0;
  for (int option = 0, at = optind; (option = getopt_long(argc, argv, "+:h", KNOWN, NULL)) != -1;
       at = optind) {
    if (option == '?')
      return refuse("unknown option, or a value that it does not take: ", argv[at]);
    if (option == ':') return refuse(argv[at], " needs a value");
    if (option >= SHOW_HELP) {
      (void)fputs(option == SHOW_VERSION ? "worldhost " WH_VERSION "\n" : HELP, stdout);
      options->action = ACTION_NONE;
      return 0;
    }
    set_flag(options, option);
    const char *wanted =
        KNOWN[option - 1].has_arg ? read_value(options, memory, option, optarg) : NULL;
    if (!wanted) continue;
    output_complain("--%s must be %s, not '%s'", KNOWN[option - 1].name, wanted, optarg);
    return STATUS_USAGE;
  }
  if (!end_list(memory, &options->only, &options->load.only) ||
      !end_list(memory, &options->set, &options->load.set)) {
    return refuse(OUT_OF_MEMORY, "");
  }
  return read_operands(options, argv + optind);
}

void options_free(Options *options, Memory *memory) {
  ARRAY_FREE(memory, &options->only);
  ARRAY_FREE(memory, &options->set);
}
