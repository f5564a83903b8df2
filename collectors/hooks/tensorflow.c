/* tensorflow.c: adds the system counters to each of TensorFlow's captures.
 *
 * _xplainer_tensorflow.py has TensorFlow load this library, and TensorFlow aborts if it reports an error or
 * leaves a function unset. So it needs no symbol of TensorFlow's, never touches a status, and when it has nothing to
 * do it still registers. TensorFlow runs one capture at a time, which is why nothing here is locked. */
#include "collectors/hooks/tensorflow_abi.h"
#include "collectors/sources/system/system.h"

#include <link.h>
#include <unistd.h>

static struct {
    pid_t owner;
    xp_instant start;
    xp_system *system;
} running;

static xp_xspace_writer result;

static bool turned_off(void) {
    const char *hooks = getenv("XPLAINER_HOOKS");
    return hooks && strcmp(hooks, "0") == 0;
}

static void stop(const xp_tf_profiler *profiler, void *status) {
    (void)profiler, (void)status;
    if (running.system && running.owner == getpid()) {
        xp_system_stop(running.system);
        /* The lines' times are Unix times: TensorFlow subtracts its capture's start from them, as from its own. */
        xp_samples samples = {0};
        xp_error ignored;
        if (!xp_system_write(running.system, &samples, running.start, running.start.unix_ns, &result) ||
            !xp_xspace_finish(&result, &ignored))
            xp_xspace_free(&result);
        free(samples.items);
    }
    xp_system_free(running.system);
    running.system = NULL;
}

static void start(const xp_tf_profiler *profiler, void *status) {
    stop(profiler, status);
    xp_xspace_free(&result);
    if (turned_off()) return;
    running.owner = getpid();
    running.start = xp_instant_now();
    running.system = xp_system_start();
}

static void collect(const xp_tf_profiler *profiler, uint8_t *room, size_t *size, void *status) {
    (void)profiler, (void)status;
    if (!room) {
        *size = result.bytes.size;
        return;
    }
    *size = result.bytes.size <= *size ? result.bytes.size : 0;
    if (*size) memcpy(room, result.bytes.data, *size);
    xp_xspace_free(&result);
}

static void stay_idle(const xp_tf_profiler *profiler, void *status) { (void)profiler, (void)status; }

static void collect_nothing(const xp_tf_profiler *profiler, uint8_t *room, size_t *size, void *status) {
    (void)profiler, (void)room, (void)status;
    *size = 0;
}

static void keep_profiler(xp_tf_profiler *profiler) { (void)profiler; }
static void keep_functions(xp_tf_functions *functions) { (void)functions; }

enum { KEEP_LOOKING, THIS_COPY, OTHER_COPY };

static int identify_copy(struct dl_phdr_info *library, size_t size, void *address) {
    (void)size;
    for (size_t i = 0; i < library->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &library->dlpi_phdr[i];
        if ((uintptr_t)address - library->dlpi_addr - segment->p_vaddr < segment->p_memsz) return THIS_COPY;
    }
    return xp_text_ends(xp_text_of(library->dlpi_name), "/" XP_HOOK_FILE_NAME) ? OTHER_COPY : KEEP_LOOKING;
}

/* TensorFlow may also have found a copy of this file in a folder named tensorflow-plugins. Only the first should
 * record. */
static bool is_first_registration(void) {
    static bool registered;
    bool first = !registered && dl_iterate_phdr(identify_copy, &registered) != OTHER_COPY;
    registered = true;
    return first;
}

void TF_InitProfiler(xp_tf_registration *registration, void *status) {
    (void)status;
    if (registration->size < sizeof *registration) return; /* no release has less, and we must not write past it */
    static const xp_tf_functions active = {sizeof active, NULL, start, stop, collect};
    static const xp_tf_functions idle = {sizeof idle, NULL, stay_idle, stay_idle, collect_nothing};
    *registration->functions = registration->major_version == 0 && is_first_registration() ? active : idle;
    *registration->profiler = (xp_tf_profiler){sizeof(xp_tf_profiler), NULL, "XPLAINER"};
    registration->destroy_profiler = keep_profiler;
    registration->destroy_functions = keep_functions;
}
