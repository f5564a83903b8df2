/* The collector when memory or threads run out. */
#include "tests/collectors/harness.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>

/* How many more allocations succeed, in any thread, before one fails. Negative: all do. */
static atomic_long allocations_left = -1;
static atomic_bool threads_fail;

static bool may_allocate(void) {
    if (allocations_left-- != 0) return true;
    errno = ENOMEM;
    return false;
}

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names. */
void *__real_malloc(size_t size);
void *__real_calloc(size_t count, size_t size);
void *__real_realloc(void *block, size_t size);
void *__real_mmap(void *at, size_t size, int protection, int flags, int file, off_t offset);
int __real_pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *), void *context);

void *__wrap_malloc(size_t size) { return may_allocate() ? __real_malloc(size) : NULL; }
void *__wrap_calloc(size_t count, size_t size) { return may_allocate() ? __real_calloc(count, size) : NULL; }
void *__wrap_realloc(void *block, size_t size) { return may_allocate() ? __real_realloc(block, size) : NULL; }
void *__wrap_mmap(void *at, size_t size, int protection, int flags, int file, off_t offset) {
    return may_allocate() ? __real_mmap(at, size, protection, flags, file, offset) : MAP_FAILED;
}
int __wrap_pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *), void *context) {
    return threads_fail ? EAGAIN : __real_pthread_create(thread, attributes, run, context);
}
/* NOLINTEND(bugprone-reserved-identifier) */

enum { STEPS = 400 }; /* more than the chunk left from the last capture can hold */

static void record_steps(void) {
    errno = EDOM;
    for (uint64_t i = 0; i < STEPS; i++) {
        xp_event step = xp_step_begin("step", (int64_t)i);
        xp_arg_string(step, "key", i ? "value" : "not UTF-8: \xff");
        xp_memory_allocated("pool", i, 8);
        xp_counter_set("counter", XP_UNIT_NONE, 1);
        xp_span_end(step);
    }
    assert_int_equal(errno, EDOM);
}

/* Fails the first allocation, then the second, and so on, until a capture gets by without reaching the failure. */
static void any_allocation_may_fail(void **state) {
    unsigned refused = 0, lost = 0, warned = 0;
    for (long nth = 0, unreached = -1; unreached < 0; nth++) {
        allocations_left = nth;
        xp_capture *capture = xp_capture_start(NULL);
        record_steps();
        bool written = capture && xp_capture_stop(capture);
        unreached = allocations_left;
        allocations_left = -1;

        if (written) {
            load("logs/*/*/*/*.pb");
            warned += loaded->n_warnings;
            assert_true(loaded->n_warnings || count_events(THREADS, "step") == STEPS);
        } else {
            assert_non_null(strstr(xp_last_error(), "out of memory"));
            assert_int_equal(count_files("logs/*/*/*/*"), capture != NULL); /* what it could write */
            refused += !capture;
            lost += capture != NULL;
        }
        assert_int_equal(leave_scratch(state) || enter_scratch(state), 0);
    }
    assert_true(refused && lost && warned);
}

static void a_capture_does_without_its_threads(void **state) {
    (void)state;
    threads_fail = true;
    stop_and_load(start_capture());
    threads_fail = false;
    assert_int_equal(count_events(COUNTERS, "Process memory"), 2);
    assert_int_equal(loaded->n_warnings, 1);
    assert_non_null(strstr(loaded->warnings[0], "could not start a thread"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(any_allocation_may_fail),
        scratch_test(a_capture_does_without_its_threads),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
