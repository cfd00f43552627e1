// The worldhost command.
#include "command/console.h"
#include "command/instruments.h"
#include "command/signals.h"
#include "command/template.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

static int status_of(wh_load_result result, Output *output) {
  const char *error = wh_error(output->engine);
  if (result != WH_LOADED && *error) output_remark(output, true, error, "");
  if (result == WH_UNREADABLE) return STATUS_USAGE;
  return result == WH_LOADED ? 0 : STATUS_SCRIPT_ERROR;
}

static void print_fault(void *output, const char *text, size_t length) {
  output_text(output, stdout, text, length);
}

static void print_graph(void *output, const char *text, size_t length) {
  (void)output;
  (void)fwrite(text, 1, length, stdout);
}

static int inspect(const Options *options, Output *output) {
  bool is_check = options->action == ACTION_CHECK;
  return status_of(is_check ? wh_check(output->engine, options->path, print_fault, output)
                            : wh_graph(output->engine, options->path, print_graph, output),
                   output);
}

static int load_and_loop(const Options *options, Output *output) {
  wh_load_result result = wh_load(output->engine, options->path, &options->load);
  if (signals_stop() || output->write_error) return 0; // the script was interrupted
  if (result != WH_LOADED) return status_of(result, output);
  Loop loop;
  loop_open(&loop, output->engine, options, output);
  (options->console ? console_run : loop_run)(&loop);
  loop_close(&loop);
  return loop.has_failed ? STATUS_SCRIPT_ERROR : 0;
}

// A reader that has gone, such as `head`, needs no message.
static int final_status(const Output *output, int status) {
  if (signals_stop()) return STATUS_SIGNAL + signals_stop();
  if (output->write_error && output->write_error != EPIPE) {
    output_complain("cannot write to standard output: %s", strerror(output->write_error));
  }
  return output->write_error ? STATUS_SCRIPT_ERROR : status;
}

typedef struct Run {
  Output *output;
  Instruments instruments;
} Run;

// The games have ended. An error that was logged is never hidden by a status of 0.
static int finish_run(Run *run, int status) {
  bool is_measured = instruments_finish(&run->instruments, run->output);
  if (status) return status;
  return wh_engine_status_of(run->output->engine).errors || !is_measured ? STATUS_SCRIPT_ERROR : 0;
}

static int before_exit(void *user, int status) {
  Run *run = user;
  signals_set_running(false);
  status = finish_run(run, status);
  signals_forget_engine();
  output_close(run->output);
  return final_status(run->output, status);
}

// It comes first, so that even a run that crashes can be repeated.
static void print_picked_seed(const Options *options, Output *output) {
  char digits[24];
  (void)snprintf(digits, sizeof digits, "%" PRId64, options->load.seed);
  output_remark(output, false, "to repeat this run, use --seed ", digits);
}

static int play(const Options *options, Run *run) {
  Output *output = run->output;
  if (!instruments_start(&run->instruments, options, output)) return STATUS_USAGE;
  if (options->is_seed_picked) print_picked_seed(options, output);
  signals_set_running(true);
  int status = wh_on_exit(output->engine, before_exit, run) ? load_and_loop(options, output)
                                                            : status_of(WH_SCRIPT_FAILED, output);
  signals_set_running(false);
  wh_reset(output->engine);
  status = finish_run(run, status);
  return status ? status : wh_engine_status_of(output->engine).quit_code;
}

static int with_engine(const Options *options, Output *output) {
  output->engine = wh_open(&(wh_config){.memory_limit = options->max_memory,
                                        .log = output_log,
                                        .error = output_fault,
                                        .user = output,
                                        .track_coroutines = true});
  Run run = {.output = output};
  int status = STATUS_SCRIPT_ERROR;
  if (!output->engine) {
    output_complain(OUT_OF_MEMORY);
  } else if (!signals_start(output->engine, options->max_callback_seconds)) {
    output_complain("cannot start the runaway guard: %s", strerror(errno));
  } else {
    status = options->action == ACTION_RUN ? play(options, &run) : inspect(options, output);
  }
  signals_forget_engine();
  wh_close(output->engine);
  return status;
}

// If a standard stream is closed, a save or a trace must not take its place and get log lines.
static void reserve_standard_streams(void) {
  int descriptor = 0;
  do {
    descriptor = open("/dev/null", O_RDONLY);
  } while (descriptor >= 0 && descriptor <= STDERR_FILENO);
  if (descriptor >= 0) close(descriptor);
}

int main(int argc, char **argv) {
  reserve_standard_streams();
  Memory memory = {0};
  Options options;
  int status = options_parse(&options, &memory, argc, argv);
  if (!status && options.action == ACTION_NEW) {
    status = template_write(&memory, options.path);
  } else if (!status && options.action != ACTION_NONE) {
    Output output;
    output_open(&output, &memory, options.json_log, options.fast);
    status = with_engine(&options, &output);
    output_close(&output);
    status = final_status(&output, status);
  }
  options_free(&options, &memory);
  memory_close(&memory);
  return status;
}
