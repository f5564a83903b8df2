/* Captures that outlast their buffer, their file and their disk. */
#include "base/map.h"
#include "tests/collectors/harness.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/resource.h>
#include <unistd.h>

/* By then the writer has dealt with all that was recorded before the call. It closes the file once a fragment, whereas
 * the file's size can change many times during one. */
static void wait_for_three_fragments(void) {
    glob_t found;
    assert_int_equal(glob("logs/*/*/*/*.partial", 0, NULL, &found), 0);
    int watcher = inotify_init();
    assert_true(inotify_add_watch(watcher, found.gl_pathv[0], IN_CLOSE_WRITE) >= 0);
    globfree(&found);
    struct inotify_event closed;
    for (int i = 0; i < 3; i++)
        assert_int_equal(TEMP_FAILURE_RETRY(read(watcher, &closed, sizeof closed)), sizeof closed);
    close(watcher);
}

/* Spans that end in a random order, some of them many fragments after they began. */
static void a_line_is_sorted_and_whole_however_it_was_cut(void **state) {
    (void)state;
    enum { SPANS = 200000, SLOTS = 64 };
    xp_event open[SLOTS] = {0};
    int64_t numbers[SLOTS] = {0};
    static int64_t ended_before[SPANS];

    xp_capture *capture = start_capture();
    for (int64_t i = 0; i < SPANS + SLOTS; i++) {
        size_t slot = i < SPANS ? (size_t)__builtin_ctzll(xp_hash((uint64_t)i + 1) | 1ULL << 20) : (size_t)(i - SPANS);
        xp_arg_int(open[slot], "number", numbers[slot]);
        xp_span_end(open[slot]);
        if (open[slot]) ended_before[numbers[slot]] = i;
        open[slot] = i < SPANS ? xp_span_begin(i % 2 ? "odd" : "even") : 0;
        numbers[slot] = i;
        if (i == SPANS / 2) wait_for_three_fragments();
    }
    stop_and_load(capture);

    assert_int_equal(loaded->n_warnings, 0);
    assert_int_equal(loaded->planes[THREADS]->n_lines, 1);
    assert_int_equal(loaded->planes[THREADS]->n_event_metadata, 2);
    const Xp__XLine *line = loaded->planes[THREADS]->lines[0];
    assert_int_equal(line->n_events, SPANS);
    for (int64_t i = 0; i < SPANS; i++) {
        const Xp__XEvent *event = line->events[i];
        assert_int_equal(event->n_stats, 1);
        assert_int_equal(int_stat(event, "number"), i);
        assert_string_equal(name_of(THREADS, event), i % 2 ? "odd" : "even");
        if (ended_before[i] < SPANS)
            assert_in_range(end_of(event), line->events[ended_before[i] - 1]->offset_ps,
                            line->events[ended_before[i]]->offset_ps);
    }
}

static void a_block_outlives_its_fragment_and_its_span_is_known(void **state) {
    (void)state;
    xp_capture *capture = start_capture();
    xp_event outer = xp_span_begin("outer");
    xp_memory_allocated("pool", 1, 100);
    wait_for_three_fragments();
    xp_memory_allocated("pool", 2, 10);
    xp_span_end(outer);
    xp_memory_freed("pool", 1);
    stop_and_load(capture);
    assert_line_is("outer MemoryAllocation MemoryAllocation MemoryDeallocation");
    assert_string_equal(string_stat(find_event(THREADS, "MemoryAllocation", 1), "tf_op"), "outer");
    assert_int_equal(int_stat(find_event(THREADS, "MemoryDeallocation", 0), "bytes_allocated"), 10);
}

static void an_argument_that_comes_too_late_is_counted(void **state) {
    (void)state;
    xp_capture *capture = start_capture();
    xp_event span = xp_span_begin("written");
    xp_span_end(span);
    wait_for_three_fragments();
    xp_arg_int(span, "late", 1);
    stop_and_load(capture);
    assert_int_equal(environment("dropped_records"), 1);
}

static void a_large_capture_goes_on_in_further_files(void **state) {
    (void)state;
    enum { SPANS = 300000 };
    xp_capture *capture = xp_capture_start(OPTIONS("part_mb", "1"));
    xp_event all = xp_span_begin("all");
    for (int i = 0; i < SPANS; i++) xp_span_end(xp_span_begin("work"));
    xp_span_end(all);
    assert_true(xp_capture_stop(capture));

    size_t parts = count_files("logs/*/*/*/*"), work = 0, whole = 0;
    assert_in_range(parts, 2, 6);
    glob_t found;
    assert_int_equal(glob("logs/*/*/*/*.xplane.pb", 0, NULL, &found), 0);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        load(found.gl_pathv[i]);
        work += count_events(THREADS, "work");
        whole += count_events(THREADS, "all");
    }
    globfree(&found);
    assert_int_equal(count_files("logs/*/*/*/*_part[2-6].xplane.pb"), parts - 1);
    assert_int_equal(work, SPANS);
    assert_int_equal(whole, 1);
}

static void names_that_never_repeat_keep_their_ids_apart(void **state) {
    (void)state;
    enum { SPANS = 40000 }; /* more than the encoder remembers */
    char name[400];
    xp_capture *capture = start_capture();
    for (int i = 0; i < SPANS; i++) {
        snprintf(name, sizeof name, "%0300d", i);
        xp_event span = xp_span_begin(name);
        xp_arg_string(span, "again", name);
        xp_span_end(span);
    }
    stop_and_load(capture);
    const Xp__XPlane *plane = loaded->planes[THREADS];
    assert_int_equal(plane->n_stat_metadata, SPANS + 1);
    for (int i = 0; i < SPANS; i += 997) {
        snprintf(name, sizeof name, "%0300d", i);
        assert_string_equal(name_of(THREADS, plane->lines[0]->events[i]), name);
        assert_string_equal(string_stat(plane->lines[0]->events[i], "again"), name);
    }
}

/* A lease makes whoever opens the file for writing wait, as a stuck disk would. */
static void a_stuck_disk_drops_events_and_never_holds_the_job(void **state) {
    (void)state;
    enum { SPANS = 200000 };
    xp_capture *capture = xp_capture_start(OPTIONS("run", "run", "buffer_mb", "1"));
    xp_event outer = xp_span_begin("outer");
    glob_t found;
    assert_int_equal(glob("logs/*/*/*/*.partial", 0, NULL, &found), 0);
    int file = open(found.gl_pathv[0], O_RDONLY);
    globfree(&found);
    signal(SIGIO, SIG_IGN);
    while (fcntl(file, F_SETLEASE, F_RDLCK) != 0) usleep(1000);
    size_t begun = 0;
    for (int i = 0; i < SPANS; i++) {
        xp_event span = xp_span_begin("work");
        xp_span_end(span);
        begun += span != 0;
    }
    xp_span_end(outer);
    close(file);
    wait_for_three_fragments();
    xp_span_end(xp_span_begin("recovered"));
    stop_and_load(capture);

    assert_in_range(begun, 1, SPANS / 2);
    assert_int_equal(count_events(THREADS, "work"), begun);
    assert_int_equal(environment("dropped_records"), SPANS - begun);
    assert_int_equal(find_event(THREADS, "outer", 0)->n_stats, 0);
    assert_int_equal(count_events(THREADS, "recovered"), 1);
    char warning[80];
    snprintf(warning, sizeof warning, "xplainer dropped %zu records", SPANS - begun);
    assert_int_equal(loaded->n_warnings, 1);
    assert_non_null(strstr(loaded->warnings[0], warning));
}

static void a_full_disk_drops_events_and_keeps_the_rest(void **state) {
    (void)state;
    enum { SPANS = 50000 };
    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){100000, usual.rlim_max});
    xp_capture *capture = start_capture();
    xp_span_end(xp_span_begin("early"));
    wait_for_three_fragments();
    for (int i = 0; i < SPANS; i++) xp_span_end(xp_span_begin("work"));
    bool stopped = xp_capture_stop(capture);
    setrlimit(RLIMIT_FSIZE, &usual);

    assert_false(stopped);
    assert_non_null(strstr(xp_last_error(), ".xplane.pb.partial: File too large"));
    load("logs/*/*/run/*.pb");
    assert_int_equal(count_events(THREADS, "early"), 1);
    assert_int_equal(count_events(THREADS, "work") + environment("dropped_records"), SPANS);
    assert_non_null(strstr(loaded->warnings[0], "File too large"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(a_line_is_sorted_and_whole_however_it_was_cut),
        scratch_test(a_block_outlives_its_fragment_and_its_span_is_known),
        scratch_test(an_argument_that_comes_too_late_is_counted),
        scratch_test(a_large_capture_goes_on_in_further_files),
        scratch_test(names_that_never_repeat_keep_their_ids_apart),
        scratch_test(a_stuck_disk_drops_events_and_never_holds_the_job),
        scratch_test(a_full_disk_drops_events_and_keeps_the_rest),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
