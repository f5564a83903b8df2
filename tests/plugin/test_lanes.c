/* The zoom index, against a linear scan. */
#include "enrich/passes.h"
#include "tests/support/one_track.h"
#include "tests/support/unit.h"
#include "timeline/timeline.h"

typedef xp_span span_maker(uint32_t index);

static xp_run *make_run(uint32_t count, span_maker *make, bool detached) {
    xp_run *run = new_run_with_one_track(detached);
    xp_track *track = run->tracks.items[0];
    for (uint32_t i = 0; i < count; i++) assert_true(xp_events_append(&track->events, make(i), 0, i));
    assert_true(xp_enrich(run, NULL, NULL, &(xp_error){0}));
    return run;
}

/* Compares the marks with the lane's events, taken one by one. */
static void check_marks(const xp_lane *lane, const xp_events *events, xp_span window, int64_t width) {
    xp_lane_marks marks = {0}, expected = {0};
    assert_true(xp_find_lane_marks(lane, events, window, width, &marks));
    int64_t open_bucket = -1;
    for (size_t position = 0; position < lane->events.count; position++) {
        uint32_t i = lane->events.items[position];
        xp_span span = xp_event_span(events, i);
        bool is_long = events->duration[i] >= width;
        if (span.start >= window.end || (span.start < window.start && !(is_long && span.end > window.start))) continue;
        int64_t bucket = is_long ? -1 : (span.start - window.start) / width;
        if (bucket < 0 || bucket != open_bucket) assert_true(xp_vec_push(&expected, (xp_lane_mark){span, i, 0}));
        xp_lane_mark *mark = xp_vec_last(&expected);
        if (events->duration[i] > events->duration[mark->longest]) mark->longest = i;
        mark->span.end = span.end;
        mark->count++;
        open_bucket = bucket;
    }
    assert_int_equal(marks.count, expected.count);
    if (marks.count) assert_memory_equal(marks.items, expected.items, marks.count * sizeof(xp_lane_mark));
    free(marks.items);
    free(expected.items);
}

/* Returns the number of lanes. */
static size_t check_run(xp_run *run, int windows) {
    xp_timeline *timeline = xp_timeline_new(run, &(xp_error){0});
    const xp_row *row = &timeline->rows.items[timeline->row_of_track[0]];
    size_t placed = 0, lanes = row->lanes.count;
    for (const xp_lane *lane = row->lanes.items; lane < row->lanes.items + lanes; placed += lane++->events.count) {
        for (size_t i = 1; i < lane->events.count; i++)
            assert_true(xp_event_end(row->events, lane->events.items[i - 1]) <=
                        row->events->start[lane->events.items[i]]);
        for (int i = 0; i < windows; i++) {
            int64_t width = INT64_C(1) << random_below(22),
                    start = (int64_t)random_below((uint64_t)run->duration) >> random_below(8);
            check_marks(lane, row->events, (xp_span){start, start + 512 * width}, width);
        }
    }
    assert_int_equal(placed, run->event_count);
    xp_timeline_free(timeline);
    xp_run_free(run);
    return lanes;
}

static xp_span in_a_row(uint32_t i) {
    return (xp_span){100 * (int64_t)i, 100 * (int64_t)i + (int64_t)random_below(101)};
}

static xp_span anywhere(uint32_t i) {
    (void)i;
    int64_t start = (int64_t)random_below(1000000);
    return (xp_span){start, start + ((int64_t)random_below(200000) >> random_below(18))};
}

static xp_span inside_the_last(uint32_t i) { return (xp_span){i, 10000000 - (int64_t)i}; }

static xp_span in_waves(uint32_t i) {
    int64_t start = i / 50000 * 1000000 + i % 50000;
    return (xp_span){start, start + 100000};
}

static void marks_equal_a_scan(void **state) {
    (void)state;
    assert_int_equal(check_run(make_run(70000, in_a_row, true), 100), 1);
    check_run(make_run(5000, anywhere, false), 20);
    check_run(make_run(5000, anywhere, true), 20);
}

static void deep_stacks_and_crowds_take_no_more_lanes_than_they_need(void **state) {
    (void)state;
    assert_int_equal(check_run(make_run(200000, inside_the_last, false), 0), 200000);
    assert_int_equal(check_run(make_run(200000, in_waves, true), 0), 50000);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(marks_equal_a_scan),
        cmocka_unit_test(deep_stacks_and_crowds_take_no_more_lanes_than_they_need),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
