/* The flight recorder. */
#include "tests/collectors/harness.h"

#include <signal.h>
#include <string.h>
#include <unistd.h>

static void take_steps(const char *name, int first, int end, useconds_t pause) {
    for (int i = first; i < end; i++) {
        xp_event step = xp_step_begin(name, i);
        usleep(pause);
        xp_span_end(step);
    }
}

/* The ratio is so high that a busy machine does not stall a step by itself. */
static void one_stall_in_5000_steps_leaves_one_recording(void **state) {
    (void)state;
    xp_capture *capture = xp_capture_start(OPTIONS("run", "run", "flight", "0.3", "stall", "2000"));
    take_steps("train", 0, 4000, 200);
    xp_event step = xp_step_begin("train", 4000), inside = xp_span_begin("inside");
    xp_span_end(inside);
    sleep(4);
    xp_span_end(step);
    take_steps("train", 4001, 5000, 200);
    assert_true(xp_capture_stop(capture));

    assert_int_equal(count_files("logs/*/*/*"), 1);
    load("logs/*/*/run_step4000/*.xplane.pb");
    int64_t first = int_stat(find_event(THREADS, "train", 0), "step_num");
    assert_in_range(first, 4000 - 300000 / 200 - 1, 3999);
    const Xp__XEvent *stalled = find_event(THREADS, "train", (size_t)(4000 - first));
    assert_int_equal(int_stat(stalled, "step_num"), 4000);
    assert_true(stalled->duration_ps >= 3999000000000);
    assert_int_equal(count_events(THREADS, "inside"), 1);
}

/* A step counts as overdue only after a second or more, which is far longer than the recorder keeps. */
static void what_led_up_to_a_stall_is_kept_until_it_proves_one(void **state) {
    (void)state;
    xp_capture *capture = xp_capture_start(OPTIONS("run", "run", "flight", "0.1", "stall", "20"));
    take_steps("train", 0, 16, 60000);
    take_steps("train", 16, 17, 3000000);
    assert_true(xp_capture_stop(capture));

    load("logs/*/*/run_step16/*.xplane.pb");
    assert_true(count_events(THREADS, "train") >= 2);
}

static void a_slower_loop_is_no_stall_and_leaves_nothing(void **state) {
    (void)state;
    xp_capture *capture = xp_capture_start(OPTIONS("flight", "0.1", "stall", "1000"));
    take_steps("train", 0, 100, 0);
    take_steps("evaluate", 0, 2, 700000);
    assert_in_range(count_files("logs/*/*/*/*"), 1, 2);
    assert_true(xp_capture_stop(capture));
    assert_int_equal(count_files("logs/*/*/*"), 0);
}

static void a_signal_or_a_call_saves_the_last_seconds(void **state) {
    (void)state;
    assert_false(xp_flight_save("early"));
    assert_non_null(strstr(xp_last_error(), "no flight recorder is running"));
    xp_capture *capture = xp_capture_start(OPTIONS("run", "run", "flight", "1"));
    xp_span_end(xp_span_begin("old"));
    xp_event hung = xp_span_begin("hung");
    usleep(1200000);
    xp_span_end(xp_span_begin("recent"));
    raise(SIGUSR2);
    while (!count_files("logs/*/*/run_signal/*.pb")) usleep(1000);
    xp_span_end(hung);
    assert_true(xp_flight_save("my/reason") && xp_flight_save("my/reason"));
    assert_int_equal(count_files("logs/*/*/run_my_reason/*.pb") + count_files("logs/*/*/run_my_reason_2/*.pb"), 2);
    assert_true(xp_capture_stop(capture));

    load("logs/*/*/run_signal/*");
    assert_line_is("hung recent");
    assert_int_equal(int_stat(find_event(THREADS, "hung", 0), "unfinished"), 1);
}

static void jobs_handler(int number) { (void)number; }

static void a_signal_that_the_job_handles_is_left_to_it(void **state) {
    (void)state;
    signal(SIGUSR1, jobs_handler);
    xp_capture *capture = xp_capture_start(OPTIONS("flight", "1", "signal", "SIGUSR1"));
    assert_true(xp_flight_save(NULL) && xp_capture_stop(capture));
    assert_ptr_equal(signal(SIGUSR1, SIG_DFL), jobs_handler);
    load("logs/*/*/*_saved/*");
    assert_non_null(strstr(loaded->warnings[0], "will not save on its signal"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(one_stall_in_5000_steps_leaves_one_recording),
        scratch_test(what_led_up_to_a_stall_is_kept_until_it_proves_one),
        scratch_test(a_slower_loop_is_no_stall_and_leaves_nothing),
        scratch_test(a_signal_or_a_call_saves_the_last_seconds),
        scratch_test(a_signal_that_the_job_handles_is_left_to_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
