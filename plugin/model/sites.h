/* sites.h: where in the user's model and code each event happened.
 *
 * Readers say what a name means by itself. The rest an event takes from those around it, a backward op from its forward
 * op, and a kernel from its launch. Few questions need this, so it is worked out on demand, at 4 bytes an event. */
#pragma once

#include "model/run.h"

/* What is unknown is NULL. Equal layers are not always equal pointers. */
typedef struct {
    const char *layer;  /* the layers around it, the outermost first, parted by '/' */
    const char *op;     /* the framework's op that it is part of */
    const char *source; /* a line of code, for xp_parse_location */
    xp_pass pass;
    const char *outer_op; /* the op that called that one */
    const char *callers;  /* the user's frames down to `source`, the outermost first, where our collector saw them */
    bool has_gradients;   /* autograd was recording, as far as our collector saw */
} xp_site;

typedef struct {
    XP_VEC(xp_site) all; /* the first knows nothing */
    uint32_t *of_event;  /* by id: an index into those */
    xp_strings layers;
} xp_sites;

/* False when out of memory. Free them either way. */
bool xp_find_sites(const xp_run *run, xp_sites *out);
void xp_sites_free(xp_sites *sites);

static inline const xp_site *xp_site_of(const xp_sites *sites, uint32_t event_id) {
    return &sites->all.items[sites->of_event[event_id]];
}
