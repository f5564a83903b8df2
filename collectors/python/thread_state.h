/* thread_state.h: what the kernel says that a thread of this process is doing. */
#pragma once

#include <stdint.h>

/* Set `id` and zero the rest. */
typedef struct {
    int32_t id;
    int64_t read_bytes, written_bytes, counted_ns; /* when it was last seen running */
} py_thread_probe;

/* One of the words of proto/thread_states.h. */
const char *py_state_of_thread(py_thread_probe *probe, int64_t now_ns);

/* Its time on a core so far; -1 if it has ended. */
int64_t py_cpu_time_of_thread(int32_t id);
