#include "analysis/advice/rule.h"

#include <math.h>

enum { MAX_THREADS_A_CORE = 3, OWN_SHARE_PERCENT = 70 };

/* The count of threads is the machine's, so the job must be what keeps it busy. */
static bool finds(const xp_advice_context *self, xp_finding *out) {
    double cores = xp_fact_number(self, "cpu_count"), runnable = 0, own_percent = 0;
    for (size_t i = 0; i < self->run->counters.count; i++) {
        const xp_counter *counter = &self->run->counters.items[i];
        if (!strcmp(counter->name, "Runnable threads")) runnable = fmax(runnable, xp_mean_in_window(self, counter));
        if (!strcmp(counter->name, "Process CPU")) own_percent += fmax(xp_mean_in_window(self, counter), 0);
    }
    if (!(runnable > MAX_THREADS_A_CORE * cores && own_percent >= OWN_SHARE_PERCENT * cores)) return false;
    xp_buffer_printf(&out->evidence, "On average %.0f threads are ready to run, on %.0f cores that the job keeps busy.",
                     runnable, cores);
    out->culprit.longest = self->window;
    xp_set_fix(self, out, XP_FIX_THREADS);
    return true;
}

const xp_rule xp_rule_threads = {"threads",    "threads",    "There are far more threads than cores",
                                 XP_NO_CHANGE, XP_NO_CHANGE, .finds = finds};
