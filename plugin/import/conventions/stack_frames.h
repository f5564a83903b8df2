/* stack_frames.h: what the libraries' frames in a Python stack say that it is doing. */
#pragma once

#include "model/run.h"

/* A pass. Sets each stack's `user_stack`, `callee` and `doings`. */
bool xp_describe_stacks(xp_run *run, xp_error *err);
