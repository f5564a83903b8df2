/* hlo.h: the programs of an XSpace: those in it, and the `*.hlo_proto.pb` files beside it. */
#pragma once

#include "import/formats.h"
#include "import/hlo/hlo.h"
#include "import/xspace/layout.h"

/* Lives as long as the layout. */
typedef struct {
    const char *name; /* "module(id)" */
    const xp_input *input;
    xspace_extent extent;
    const char *path; /* of its own file, if it has one; then the two above are unused */
} xspace_hlo_source;

typedef struct {
    const xspace_hlo_source *source;
    bool is_read;
    xp_buffer bytes;
    hlo_module module;
} xspace_hlo_program;

/* Only while the file is loaded. All zeros is one with no programs. */
typedef struct {
    xp_run *run;
    xspace_layout *layout;
    const xp_trace_file *file;
    XP_VEC(xspace_hlo_program) programs;
    xp_map by_id, by_module, by_name;
    bool has_looked_beside;
} xspace_hlo;

/* These three are false when out of memory. */
bool xspace_hlo_open(xspace_hlo *hlo, xp_run *run, xspace_layout *layout, const xp_trace_file *file);
/* By id, or without one by the module's name. `*out` is NULL if there is none, and valid until the next call. */
bool xspace_hlo_find(xspace_hlo *hlo, const uint64_t *id, xp_text module, xspace_hlo_program **out);
/* Gives the run's file its programs, and reports those that were read and found damaged. */
bool xspace_hlo_finish(xspace_hlo *hlo, uint32_t file);

/* Indexes the program, unless that has been done. One whose own file cannot be read is a problem, and stays empty. */
bool xspace_hlo_read(xspace_hlo *hlo, xspace_hlo_program *program, xp_error *err);
void xspace_hlo_free(xspace_hlo *hlo);
