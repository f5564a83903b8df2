/* dask.h: the map step on an existing Dask cluster, through python/xplainer/_dask. */
#pragma once

#include "store/summaries/summaries.h"

/* Gathers every shard. Workers read a local root at its own path, and fetch from a store themselves. */
bool xp_map_on_dask(const char *address, const xp_map_job *job, xp_error *err);
