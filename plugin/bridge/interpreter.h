/* interpreter.h: starting the Python that is installed beside this program. */
#pragma once

#include "base/error.h"

#include <stddef.h>

/* For python_helper.c: runs a module of our package, and waits for it.
 *
 * The module's arguments are the numbers of its copies of `fds`. It runs in isolated mode, so it imports nothing from
 * the working folder, PYTHONPATH or the user's site folder. If it fails, its last line of output is the message.
 * `extra` is the package's extra that the job needs, for saying what to install. Any thread may call this. */
bool xp_run_python(const char *module, const char *extra, const int *fds, size_t count, xp_error *err);

/* Replaces this process with that interpreter, running the module on one argument. Returns only on failure. */
bool xp_become_python(const char *module, const char *argument, xp_error *err);
