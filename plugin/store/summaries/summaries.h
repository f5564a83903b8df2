/* summaries.h: a run with too many hosts to load, by map and reduce.
 *
 * Its files are cut into *shards*, normally one a host. The map step reads one shard, keeps a *summary* of it and frees
 * its events. Summaries are gathered in a temporary file, and become a run that has no events but answers for the
 * tables in analysis/distributed/tables_from_summaries.c. The result does not depend on where a shard was mapped, or in
 * which order.
 *
 * On another machine (see dask.h), the map step is this private command:
 *
 *     xplainer summarise [--steps STEPS] -- ROOT NAME...
 *
 * ROOT is the listing's root as that machine sees it, and the NAMEs are the `name`s of the shard's `files` (a folder
 * format's `parts` must be below its name; `*.hlo_proto.pb` are used if they are beside the files). It writes the
 * summary to stdout and exits with 0, also when the files are damaged or missing: the summary then says so. Any other
 * status comes with a message on stderr. A summary is opaque, names its version and ends in a checksum. */
#pragma once

#include "store/discovery/find_runs.h"

typedef struct xp_gathering xp_gathering;

/* Each shard is a listing of some of the run's files; its `size` is only the mean. `steps` may be NULL. */
typedef struct {
    const xp_run_listing *shards;
    size_t count;
    const char *steps;
    xp_gathering *gathering;
} xp_map_job;

/* From any thread, in any order; of two for one shard, the first counts. A summary that is damaged or of another
 * version becomes one of the run's problems, as the message does. They fail only when memory or the temporary folder is
 * full. */
bool xp_gather(xp_gathering *gathering, size_t shard, xp_text summary, xp_error *err);
bool xp_gather_failure(xp_gathering *gathering, size_t shard, const char *message, xp_error *err);

/* The map step, on local files: appends their summary. Fails only when out of memory or on a malformed `steps`. */
bool xp_summarise(const xp_trace_file *files, size_t count, const char *steps, xp_buffer *out, xp_error *err);

/* A guess at the memory that it takes once loaded. */
uint64_t xp_loaded_size(const xp_run_listing *listing);

/* Whether the run is better read as summaries: it has more than 32 hosts, or several that do not fit in memory.
 * XPLAINER_WHOLE_HOSTS replaces the 32. */
bool xp_is_large(const xp_run_listing *run);

/* Fails if the events of its hosts, being several, would not fit in memory. Close the lease either way. */
bool xp_check_fits(const xp_run_listing *run, xp_error *err);

/* Loads all events, unless they would not fit in memory. Close the lease either way. */
xp_run *xp_read_whole(const xp_run_listing *run, xp_lease *lease, xp_error *err);

/* Maps and reduces, for the caller to free. The root's scheduler maps, or else local threads. NULL if no shard can be
 * read. */
xp_run *xp_read_summaries(const xp_run_listing *run, const char *steps, xp_error *err);

/* Loads the events of the flagged hosts of `merged`, which was made from the same listing, under its names and on its
 * clock. Fails if they would not fit in memory. Close the lease either way. */
xp_run *xp_read_chosen(const xp_run_listing *run, const xp_run *merged, const bool *hosts, xp_lease *lease,
                       xp_error *err);
