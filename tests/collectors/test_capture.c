/* What one thread records is what the file holds. */
#include "base/map.h"
#include "base/vec.h"
#include "collectors/sources/source_api.h"
#include "tests/collectors/harness.h"

#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static int64_t unix_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

static void spans_nest_and_keep_their_arguments(void **state) {
    (void)state;
    xp_capture *capture = start_capture();
    char reused[] = "inner";
    xp_event step = xp_step_begin("train", -7), inner = xp_span_begin(reused);
    xp_arg_string(inner, "file", reused);
    memset(reused, 'x', 5);
    xp_arg_int(step, "rows", INT64_MIN);
    xp_span_end(inner);
    xp_span_end(step);
    xp_arg_double(inner, "loss", 0.25);
    stop_and_load(capture);

    const Xp__XEvent *train = find_event(THREADS, "train", 0), *child = find_event(THREADS, "inner", 0);
    assert_string_equal(loaded->planes[THREADS]->name, "/host:CPU");
    assert_int_equal(loaded->planes[THREADS]->lines[0]->id, getpid());
    assert_true(train->offset_ps <= child->offset_ps && end_of(child) <= end_of(train));
    assert_int_equal(train->n_stats, 3);
    assert_int_equal(int_stat(train, "_r"), 2);
    assert_int_equal(int_stat(train, "step_num"), -7);
    assert_int_equal(int_stat(train, "rows"), INT64_MIN);
    assert_int_equal(child->n_stats, 2);
    assert_string_equal(string_stat(child, "file"), "inner");
    assert_true(find_stat(THREADS, child, "loss")->double_value == 0.25);
    assert_int_equal(loaded->n_warnings, 0);
}

static void times_agree_with_the_wall_clock(void **state) {
    (void)state;
    xp_capture *capture = start_capture();
    usleep(20000);
    int64_t before_begin = unix_ns();
    xp_event span = xp_span_begin("sleep");
    int64_t after_begin = unix_ns();
    usleep(50000);
    int64_t before_end = unix_ns();
    xp_span_end(span);
    int64_t after_end = unix_ns();
    usleep(20000);
    xp_span_end(span); /* too late to count */
    stop_and_load(capture);

    enum { SLACK_NS = 50000 }; /* the wall clock may be slewing */
    const Xp__XEvent *event = find_event(THREADS, "sleep", 0);
    int64_t origin = (int64_t)loaded->planes[ENVIRONMENT]->stats[0]->uint64_value;
    assert_in_range(origin + event->offset_ps / 1000, before_begin - SLACK_NS, after_begin + SLACK_NS);
    assert_in_range(origin + end_of(event) / 1000, before_end - SLACK_NS, after_end + SLACK_NS);
    assert_in_range(loaded->planes[ENVIRONMENT]->stats[1]->uint64_value, after_end, unix_ns());
}

static void only_the_captures_own_events_count(void **state) {
    (void)state;
    assert_int_equal(xp_span_begin("before"), 0);
    xp_capture *capture = start_capture();
    xp_event open = xp_step_begin("open", 1);
    xp_counter_set("old", XP_UNIT_NONE, 1);
    usleep(2000);
    stop_and_load(capture);
    const Xp__XEvent *cut = find_event(THREADS, "open", 0);
    assert_int_equal(int_stat(cut, "unfinished"), 1);
    assert_null(find_stat(THREADS, cut, "_r"));
    assert_true(cut->duration_ps >= 1900000000);

    assert_int_equal(xp_memory_allocated("between", 1, 1), 0);
    capture = start_capture();
    xp_event span = xp_span_begin("second");
    xp_arg_int(open, "stale", 1);
    xp_span_end(open);
    xp_span_end(0);
    xp_span_end(span + 1);
    stop_and_load(capture);
    assert_int_equal(loaded->planes[THREADS]->lines[0]->n_events, 1);
    assert_int_equal(find_event(THREADS, "second", 0)->n_stats, 1);
    assert_int_equal(int_stat(find_event(THREADS, "second", 0), "unfinished"), 1);
    assert_int_equal(count_events(COUNTERS, "old"), 0);
}

static void any_string_will_do(void **state) {
    (void)state;
    static char huge[300000];
    memset(huge, 'h', sizeof huge - 1);
    xp_capture *capture = start_capture();
    xp_arg_string(xp_span_begin(NULL), NULL, NULL);
    xp_arg_string(xp_span_begin("bad \xff"), "huge", huge);
    stop_and_load(capture);
    assert_string_equal(string_stat(find_event(THREADS, "", 0), ""), "");
    assert_string_equal(string_stat(find_event(THREADS, "bad \uFFFD", 0), "huge"), huge);
}

static void counters_carry_their_unit(void **state) {
    (void)state;
    const char *units[] = {"value", "percent", "bytes", "bytes_per_second", "value" /* from a newer header */};
    xp_capture *capture = start_capture();
    for (size_t i = 0; i < XP_COUNT(units); i++) xp_counter_set("mine", (xp_counter_unit)i, (double)i - 0.5);
    stop_and_load(capture);
    assert_string_equal(loaded->planes[COUNTERS]->lines[0]->name, "_counters_");
    for (size_t i = 0; i < XP_COUNT(units); i++)
        assert_true(find_stat(COUNTERS, find_event(COUNTERS, "mine", i), units[i])->double_value == (double)i - 0.5);
    assert_true(count_events(COUNTERS, "Process memory") >= 2);
}

static void a_block_is_charged_to_the_span_that_allocated_it(void **state) {
    (void)state;
    xp_capture *capture = start_capture();
    xp_event outer = xp_span_begin("outer");
    xp_span_end(xp_span_begin("over"));
    usleep(1);
    xp_arg_string(xp_memory_allocated("pool", UINT64_MAX, 100), "shape", "[25]");
    xp_span_end(outer);
    usleep(1);
    xp_memory_allocated("pool", 0, 10);
    xp_memory_freed("pool", UINT64_MAX);
    stop_and_load(capture);

    const Xp__XEvent *first = find_event(THREADS, "MemoryAllocation", 0);
    assert_int_equal(int_stat(first, "addr"), UINT64_MAX);
    assert_string_equal(string_stat(first, "tf_op"), "outer");
    assert_string_equal(string_stat(first, "shape"), "[25]");
    assert_null(find_stat(THREADS, find_event(THREADS, "MemoryAllocation", 1), "tf_op"));
    assert_string_equal(string_stat(find_event(THREADS, "MemoryDeallocation", 0), "tf_op"), "outer");
}

/* Random traffic on few addresses, so it has frees of unknown blocks, double frees and addresses given out twice. */
static void totals_match_a_plain_table_of_blocks(void **state) {
    (void)state;
    enum { CHANGES = 3000, ADDRESSES = 16 };
    const char *pools[] = {"host", "device"};
    int64_t blocks[2][ADDRESSES] = {0}, peaks[2] = {0};
    static struct {
        size_t pool;
        int64_t size, in_use, peak;
    } expected[CHANGES];

    xp_capture *capture = start_capture();
    for (size_t i = 0; i < CHANGES; i++) {
        uint64_t dice = xp_hash(i + 1), pool = dice % 2, address = dice / 2 % ADDRESSES;
        int64_t size = dice >> 8 & 1 ? 1 + (int64_t)(dice >> 30) : 0;
        if (size) xp_memory_allocated(pools[pool], address, (uint64_t)size);
        else xp_memory_freed(pools[pool], address);
        expected[i].pool = pool;
        expected[i].size = size ? size : blocks[pool][address];
        blocks[pool][address] = size;
        for (size_t a = 0; a < ADDRESSES; a++) expected[i].in_use += blocks[pool][a];
        expected[i].peak = peaks[pool] = XP_MAX(peaks[pool], expected[i].in_use);
    }
    stop_and_load(capture);

    const Xp__XLine *line = loaded->planes[THREADS]->lines[0];
    assert_int_equal(line->n_events, CHANGES);
    for (size_t i = 0; i < CHANGES; i++) {
        const Xp__XEvent *event = line->events[i];
        assert_string_equal(string_stat(event, "allocator_name"), pools[expected[i].pool]);
        assert_int_equal(int_stat(event, "bytes_allocated"), expected[i].in_use);
        assert_int_equal(int_stat(event, "peak_bytes_in_use"), expected[i].peak);
        if (expected[i].size) assert_int_equal(int_stat(event, "allocation_bytes"), expected[i].size);
        else assert_null(find_stat(THREADS, event, "allocation_bytes"));
    }
}

static void captures_that_overlap_get_their_own_windows(void **state) {
    (void)state;
    xp_capture *first = xp_capture_start(OPTIONS("logdir", "first"));
    xp_span_end(xp_span_begin("early"));
    xp_event straddling = xp_span_begin("straddling");
    xp_capture *second = xp_capture_start(OPTIONS("logdir", "second"));
    xp_span_end(straddling);
    xp_span_end(xp_span_begin("both"));
    xp_event outlasting = xp_span_begin("outlasting");
    assert_true(xp_capture_stop(first));
    xp_span_end(outlasting);
    xp_span_end(xp_span_begin("late"));
    assert_true(xp_capture_stop(second));

    load("first/*/*/*/*");
    assert_line_is("early straddling both outlasting");
    assert_int_equal(int_stat(find_event(THREADS, "outlasting", 0), "unfinished"), 1);
    load("second/*/*/*/*");
    assert_line_is("both outlasting late");
    assert_int_equal(find_event(THREADS, "outlasting", 0)->n_stats, 0);
}

static void a_level_hears_only_its_own_sources(void **state) {
    (void)state;
    xp_capture *captures[] = {xp_capture_start(OPTIONS("run", "0", "level", "L0")),
                              xp_capture_start(OPTIONS("run", "1")),
                              xp_capture_start(OPTIONS("run", "2", "level", "l2")),
                              xp_capture_start(OPTIONS("run", "3", "level", "L2", "mode", "sample"))};
    xp_span_end(xp_span_begin("user"));
    xp_span_end(xp_source_begin(XP_SOURCE_NVTX, XP_OWN_THREAD, "range"));
    xp_span_end(xp_source_begin(XP_SOURCE_GC, XP_OWN_THREAD, "gc"));
    xp_span_end(xp_source_begin(XP_SOURCE_PYTHON, XP_OWN_THREAD, "call"));
    const char *expected[] = {"user", "user range", "user range gc call", "user range gc"};
    for (size_t i = 0; i < XP_COUNT(captures); i++) {
        char pattern[32];
        snprintf(pattern, sizeof pattern, "logs/*/*/%zu/*", i);
        assert_true(xp_capture_stop(captures[i]));
        load(pattern);
        assert_line_is(expected[i]);
    }
}

static void a_delay_and_a_duration_bound_the_window(void **state) {
    (void)state;
    int64_t asked = unix_ns();
    xp_capture *capture = xp_capture_start(OPTIONS("delay", "0.2", "duration", "0.3"));
    while (!count_files("logs/*/*/*/*.pb")) usleep(1000), xp_span_end(xp_span_begin("tick"));
    assert_int_equal(xp_span_begin("after"), 0);
    assert_true(xp_capture_stop(capture));
    load("logs/*/*/*/*");
    assert_true(environment("profile_start_time") >= asked + 199000000);
    assert_true(environment("profile_stop_time") >= asked + 499000000);
    assert_in_range(count_events(THREADS, "tick"), 1,
                    (environment("profile_stop_time") - asked - 199000000) / 1000000 + 1);

    assert_true(xp_capture_stop(xp_capture_start(OPTIONS("logdir", "never", "delay", "1000"))));
    assert_int_equal(count_files("never/*/*/*"), 0);
}

static void requests_are_tagged_spans_and_marks(void **state) {
    (void)state;
    xp_capture *capture = start_capture();
    xp_event request = xp_request_begin("a");
    xp_request_mark("a", XP_MARK_QUEUED);
    xp_event batch = xp_span_begin("batch");
    xp_span_serves(batch, "a");
    xp_span_serves(batch, "b");
    xp_request_mark("b", XP_MARK_TOKEN);
    xp_request_mark("b", (xp_mark)99);
    xp_span_end(request);
    xp_span_end(batch);
    stop_and_load(capture);
    assert_line_is("xplainer::request xplainer::queued batch xplainer::token");
    assert_int_equal(int_stat(find_event(THREADS, "xplainer::request", 0), "_a"), 1);
    assert_int_equal(find_event(THREADS, "batch", 0)->n_stats, 2);
    assert_string_equal(string_stat(find_event(THREADS, "xplainer::token", 0), "request_id"), "b");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(spans_nest_and_keep_their_arguments),
        scratch_test(times_agree_with_the_wall_clock),
        scratch_test(only_the_captures_own_events_count),
        scratch_test(any_string_will_do),
        scratch_test(counters_carry_their_unit),
        scratch_test(a_block_is_charged_to_the_span_that_allocated_it),
        scratch_test(totals_match_a_plain_table_of_blocks),
        scratch_test(captures_that_overlap_get_their_own_windows),
        scratch_test(a_level_hears_only_its_own_sources),
        scratch_test(a_delay_and_a_duration_bound_the_window),
        scratch_test(requests_are_tagged_spans_and_marks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
