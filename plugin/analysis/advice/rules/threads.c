#include "analysis/advice/rule.h"

#include <math.h>

enum { MAX_THREADS_A_CORE = 3, OWN_SHARE_PERCENT = 70 };

static const char *const fixes[XP_FRAMEWORK_COUNT] = {
    "Set `OMP_NUM_THREADS` so that all processes together have one thread a core.",
    [XP_TENSORFLOW] = "Lower `tf.config.threading.set_intra_op_parallelism_threads`, `num_parallel_calls` and "
                      "`OMP_NUM_THREADS`, until all processes together have one thread a core.",
    [XP_PYTORCH] = "Lower `torch.set_num_threads` (or `OMP_NUM_THREADS`) and the loader's `num_workers`, until all "
                   "processes together have one thread a core.",
};

static double cores_of(const xp_advice_context *self) {
    for (const xp_fact *fact = self->run->facts.items; fact < self->run->facts.items + self->run->facts.count; fact++)
        if (fact->host == self->host && !strcmp(fact->key, "cpu_count")) return strtod(fact->value, NULL);
    return NAN;
}

/* The count of threads is the machine's, so the job must be what keeps it busy. */
static bool finds(const xp_advice_context *self, xp_finding *out) {
    double cores = cores_of(self), runnable = 0, own_percent = 0;
    for (size_t i = 0; i < self->run->counters.count; i++) {
        const xp_counter *counter = &self->run->counters.items[i];
        if (!strcmp(counter->name, "Runnable threads")) runnable = fmax(runnable, xp_mean_in_window(self, counter));
        if (!strcmp(counter->name, "Process CPU")) own_percent += fmax(xp_mean_in_window(self, counter), 0);
    }
    if (!(runnable > MAX_THREADS_A_CORE * cores && own_percent >= OWN_SHARE_PERCENT * cores)) return false;
    xp_buffer_printf(&out->evidence, "On average %.0f threads are ready to run, on %.0f cores that the job keeps busy.",
                     runnable, cores);
    out->example = self->graph.window;
    out->leads = true;
    xp_set_fix(self, out, fixes);
    return true;
}

const xp_rule xp_rule_threads = {"threads", "threads", "There are far more threads than cores", finds};
