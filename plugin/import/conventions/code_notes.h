/* code_notes.h: the events in which our collector says what it has learnt of the user's code. */
#pragma once

#include "model/run.h"

/* A pass, after the layers are known. Fills the run's `code` and `compilations`, and gives compiled ops their lines. */
bool xp_read_code_notes(xp_run *run, xp_error *err);
