/* jax.c: adds the system counters to each of JAX's captures. python/jax_plugins/xplainer registers it.
 *
 * JAX makes a profiler for each capture. An error would cost the user the whole capture, so we never report one: a
 * profiler with nothing to do is NULL. */
#include "collectors/hooks/jax_abi.h"
#include "collectors/sources/system/system.h"

#include <unistd.h>

struct xp_pjrt_profiler {
    pid_t owner;
    xp_instant start;
    xp_system *system;
    xp_xspace_writer result;
};

static bool turned_off(void) {
    const char *hooks = getenv("XPLAINER_HOOKS");
    return hooks && strcmp(hooks, "0") == 0;
}

static void *create(xp_pjrt_creation *creation) {
    creation->profiler = turned_off() ? NULL : calloc(1, sizeof *creation->profiler);
    return NULL;
}

static void *start(xp_pjrt_call *call) {
    xp_pjrt_profiler *self = call->profiler;
    if (!self || self->system) return NULL;
    xp_xspace_free(&self->result);
    self->owner = getpid();
    self->start = xp_instant_now();
    self->system = xp_system_start();
    return NULL;
}

static void *stop(xp_pjrt_call *call) {
    xp_pjrt_profiler *self = call->profiler;
    if (!self) return NULL;
    if (self->system && self->owner == getpid()) {
        xp_system_stop(self->system);
        /* The lines' times are Unix times: JAX subtracts its capture's start from them, as from its own. */
        xp_samples samples = {0};
        xp_error ignored;
        if (!xp_system_write(self->system, &samples, self->start, self->start.unix_ns, &self->result) ||
            !xp_xspace_finish(&self->result, &ignored))
            xp_xspace_free(&self->result);
        free(samples.items);
    }
    xp_system_free(self->system);
    self->system = NULL;
    return NULL;
}

static void *collect(xp_pjrt_collection *collection) {
    const xp_pjrt_profiler *self = collection->profiler;
    collection->bytes = self ? self->result.bytes.data : NULL;
    collection->byte_count = self ? self->result.bytes.size : 0;
    return NULL;
}

static void *destroy(xp_pjrt_call *call) {
    stop(call);
    if (call->profiler) xp_xspace_free(&call->profiler->result);
    free(call->profiler);
    return NULL;
}

const xp_pjrt_api *xp_jax_plugin(void) {
    static const xp_pjrt_functions functions = {.size = sizeof functions,
                                                .create = create,
                                                .destroy = destroy,
                                                .start = start,
                                                .stop = stop,
                                                .collect = collect};
    static const xp_pjrt_extension extension = {
        .size = sizeof extension, .type = XP_PJRT_PROFILER_EXTENSION, .functions = &functions};
    static const xp_pjrt_api api = {sizeof api, &extension};
    return &api;
}
