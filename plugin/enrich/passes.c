#include "enrich/passes.h"

#include "base/load_progress.h"
#include "enrich/ranks.h"
#include "import/conventions/code_notes.h"
#include "import/conventions/collectives.h"
#include "import/conventions/kernel_names.h"
#include "import/conventions/layers.h"
#include "import/conventions/loop_names.h"
#include "import/conventions/requests.h"
#include "import/conventions/stack_frames.h"
#include "import/conventions/stage_names.h"
#include "import/conventions/traits.h"

typedef bool pass(xp_run *run, xp_error *err);

/* The caller's placer runs here. It needs the collectives, and requests keep times that it would change. */
#define PLACE_HOSTS NULL

/* Those that go by the frameworks' and vendors' own names are in import/conventions. */
static pass *const passes[] = {
    xp_describe_kernels, xp_describe_stages,  xp_sort_tracks,      xp_number_tracks,   xp_align_clocks,
    xp_nest_tracks,      xp_join_links,       xp_describe_layers,  xp_describe_traits, xp_describe_loop,
    xp_describe_stacks,  xp_read_code_notes,  xp_find_doubts,      xp_find_windows,    xp_find_steps,
    xp_free_notes,       xp_find_collectives, xp_find_first_times, PLACE_HOSTS,        xp_find_requests,
};

bool xp_enrich(xp_run *run, xp_placer *place, void *context, xp_error *err) {
    for (size_t i = 0; i < XP_COUNT(passes); i++) {
        if (!xp_loading_goes_on(err)) return false;
        bool ok = true;
        if (passes[i] != PLACE_HOSTS) ok = passes[i](run, err);
        else if (place) ok = place(context, run, err);
        if (!ok) return false;
    }
    xp_run_finish(run);
    return true;
}
