// Signals: the orderly stop, and the runaway guard's timer. A process has one set of handlers, so
// this file has the command's only static state.
#pragma once

#include <worldhost/worldhost.h>

// A limit of 0 starts no guard. False, with errno set, if the guard cannot be started.
bool signals_start(wh_engine *engine, double max_callback_seconds);
// Call it before the engine is freed.
void signals_forget_engine(void);
// While this is on, a stop interrupts a script's main chunk, and no longer lets a callback escape
// the guard by driving frames. It is off for the shutdown.
void signals_set_running(bool is_running);
void signals_interrupt_script(void);
// The terminal is put back as it is now, if a signal ends the process at once.
void signals_remember_terminal(void);
// The signal that asked for the stop, or 0.
int signals_stop(void);
