/* hlo.h: the programs of an XSpace: those in it, and the `*.hlo_proto.pb` files beside it. */
#pragma once

#include "formats/format.h"
#include "formats/hlo/hlo.h"
#include "formats/xspace/layout.h"

/* Lives as long as the layout. */
typedef struct {
    const char *name; /* "module(id)" */
    const xp_input *input;
    xs_extent extent;
    const char *path; /* of its own file, if it has one; then the two above are unused */
} xs_hlo_source;

typedef struct {
    const xs_hlo_source *source;
    bool is_read;
    xp_buffer bytes;
    hlo_module module;
} xs_hlo_program;

/* Only while the file is loaded. All zeros is one with no programs. */
typedef struct {
    xp_run *run;
    xs_layout *layout;
    const xp_trace_file *file;
    XP_VEC(xs_hlo_program) programs;
    xp_map by_id, by_module, by_name;
    bool has_looked_beside;
} xs_hlo;

/* These three are false when out of memory. */
bool xs_hlo_open(xs_hlo *hlo, xp_run *run, xs_layout *layout, const xp_trace_file *file);
/* By id, or without one by the module's name. `*out` is NULL if there is none, and valid until the next call. */
bool xs_hlo_find(xs_hlo *hlo, const uint64_t *id, xp_text module, xs_hlo_program **out);
/* Gives the run's file its programs, and reports those that were read and found damaged. */
bool xs_hlo_finish(xs_hlo *hlo, uint32_t file);

/* Indexes the program, unless that has been done. One whose own file cannot be read is a problem, and stays empty. */
bool xs_hlo_read(xs_hlo *hlo, xs_hlo_program *program, xp_error *err);
void xs_hlo_free(xs_hlo *hlo);
