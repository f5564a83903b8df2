/* Damaged XSpace files through the reader, the timeline and every analysis. The sanitizers watch; what opens must
 * still add up. */
#include "analysis/analysis.h"
#include "import/formats.h"
#include "proto/xspace_writer.h"
#include "tests/support/one_core.h"
#include "tests/support/unit.h"
#include "timeline/timeline.h"

#include "store/load.h"
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

enum { STEPS = 3, EVENTS_IN_A_STEP = 6 };

static void write_host(xp_xspace_writer *out) {
    xp_xspace_plane(out, 0, "/host:CPU");
    xp_xspace_line(out, 1, "main", 1800000000000000000);
    for (int64_t step = 0, start = 0; step < STEPS; step++, start += 1000) {
        xp_xspace_event(out, "train", start, 900);
        xp_xspace_int(out, "step_num", step);
        xp_xspace_event(out, "a/b:MatMul", start + 10, 300);
        xp_xspace_event(out, "launch", start + 20, 100);
        xp_xspace_uint(out, "correlation_id", (uint64_t)step);
        xp_xspace_event(out, "MemoryAllocation", start + 30, 0);
        xp_xspace_int(out, "bytes_allocated", 100 * step);
        xp_xspace_int(out, "allocation_bytes", 100);
        xp_xspace_double(out, "fragmentation", 0.5);
        xp_xspace_event(out, "IteratorGetNext", start + 500, 600);
    }
    xp_xspace_line(out, 2, "_counters_", 1800000000000000000);
    xp_xspace_event(out, "CPU", 5, 0);
    xp_xspace_double(out, "percent", 50);
}

static xp_buffer whole_file(void) {
    xp_xspace_writer out = {0};
    write_host(&out);
    xp_xspace_plane(&out, 0, "/device:GPU:0");
    xp_xspace_line(&out, 7, "Stream #7", 1800000000000000000);
    for (int64_t step = 0; step < STEPS; step++) {
        xp_xspace_event(&out, "gemm", 1000 * step + 200, 1100);
        xp_xspace_uint(&out, "correlation_id", (uint64_t)step);
        xp_xspace_string(&out, "kernel_details", "regs:1");
        xp_xspace_string(&out, step ? "tf_op" : "hlo_op", "a/b:MatMul");
    }
    assert_true(xp_xspace_finish(&out, &(xp_error){0}));
    xp_buffer bytes = out.bytes;
    out.bytes = (xp_buffer){0};
    xp_xspace_free(&out);
    return bytes;
}

static void check_steps_add_up(const xp_table *steps) {
    for (size_t row = 0; row < xp_table_rows(steps); row++) {
        const xp_value *cells = xp_table_row(steps, row) + xp_table_column(steps, "duration_us");
        double sum = 0;
        for (size_t cause = 1; cause <= 8; cause++) sum += cells[cause].real;
        assert_true(cells->real >= 0 && fabs(sum - cells->real) <= 1e-9 * cells->real);
    }
}

static void check_key(void *context, const char *key, xp_value value) {
    (void)context, (void)value;
    assert_int_equal(xp_utf8_clean_prefix(xp_text_of(key)), strlen(key));
}

static void use(const xp_run *run) {
    xp_error err;
    for (const xp_analysis *const *analysis = xp_analyses; *analysis; analysis++) {
        xp_table table;
        assert_true(xp_analyse(*analysis, run, XP_EVERYTHING, &table, &err));
        if (*analysis == &xp_steps) check_steps_add_up(&table);
        xp_table_free(&table);
    }
    for (uint32_t id = 0; id < run->event_count; id++)
        assert_true(xp_event_args(run, xp_run_event(run, id), check_key, NULL, &err));
    xp_timeline *timeline = xp_timeline_new(run, &err);
    for (size_t id = 0; id < timeline->rows.count; id++) {
        const xp_row *row = xp_timeline_row(timeline, (int64_t)id, &err);
        assert_true(row->lanes.count <= row->lane_count);
    }
    xp_timeline_free(timeline);
}

/* The number of events, or -1 if the file is refused. */
static int64_t open_and_use(const char *bytes, size_t size) {
    int fd = memfd_create("trace", 0);
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    assert_int_equal(write(fd, bytes, size), size);
    xp_error err;
    xp_run *run = xp_read_run(&(xp_trace_file){.path = path, .name = "trace.xplane.pb", .host = "host"}, 1, &err);
    int64_t events = run ? (int64_t)run->event_count : -1;
    if (run) use(run);
    else assert_non_null(strstr(err.message, "trace.xplane.pb: "));
    xp_run_free(run);
    close(fd);
    return events;
}

static void a_longer_cut_never_has_fewer_events(void **state) {
    (void)state;
    xp_buffer file = whole_file();
    int64_t max = -1;
    for (size_t size = 0; size <= file.size; size++) {
        int64_t events = open_and_use(file.data, size);
        assert_true(events >= max);
        max = events;
    }
    assert_int_equal(max, STEPS * EVENTS_IN_A_STEP);
    xp_buffer_free(&file);
}

static void changed_bytes_open_or_are_refused(void **state) {
    (void)state;
    size_t opened = 0;
    for (int round = 0; round < 2000; round++) {
        xp_buffer file = whole_file();
        for (uint64_t changes = 1 + random_below(4); changes; changes--) {
            size_t at = random_below(file.size), length = random_below(4) ? 1 : XP_MIN(9, file.size - at);
            memset(file.data + at, length > 1 ? 0xff : (int)random_below(256), length);
        }
        opened += open_and_use(file.data, file.size) > 0;
        xp_buffer_free(&file);
    }
    assert_true(opened > 1000);
}

int main(int count, char **words) {
    /* On several cores nearly all the time goes to starting threads, and under a sanitizer that is a minute. */
    if (count < 2 || strcmp(words[1], "--all-cores") != 0) use_one_core();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_longer_cut_never_has_fewer_events),
        cmocka_unit_test(changed_bytes_open_or_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
