/* layers.h: what the frameworks' names say of layers, of the passes of training, and of whose code a call is. */
#pragma once

#include "model/run.h"

/* Fills in those facts of the run's ops, symbols and allocators. See model/sites.h for what is made of them. */
bool xp_describe_layers(xp_run *run, xp_error *err);
