/* launch.h: running a command with the collector in it, for `xplainer capture`. */
#pragma once

#include "base/error.h"

/* Sets the variables that load the collector into native programs and Python, and start it. */
bool xp_arrange_injection(xp_error *err);

/* Passes signals on while it waits. Returns the command's exit status, as a shell would give it. `*ran` is false if it
 * could not be started, which has then been said. `*was_interrupted` is whether SIGINT killed it. */
int xp_run_program(char *const *words, bool *ran, bool *was_interrupted);
