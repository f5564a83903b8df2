/* The two indexes of links, against a matrix of which event caused which. */
#include "enrich/passes.h"
#include "tests/support/one_track.h"
#include "tests/support/unit.h"

enum { EVENTS = 200 };

static bool is_linked[EVENTS][EVENTS];

/* Each pair of events is linked with a chance of one in `odds`. */
static xp_run *make_run(size_t odds) {
    xp_run *run = new_run_with_one_track(false);
    xp_track *track = run->tracks.items[0];
    for (uint32_t from = 0; from < EVENTS; from++) {
        assert_true(xp_events_append(&track->events, (xp_span){from, from + 1}, 0, 0));
        for (uint32_t to = 0; to < EVENTS; to++) {
            is_linked[from][to] = from != to && !random_below(odds);
            if (!is_linked[from][to]) continue;
            uint64_t key = random_bits();
            assert_true(xp_vec_push(&track->notes->notes, (xp_note){key, from, XP_NOTE_CAUSE}));
            assert_true(xp_vec_push(&track->notes->notes, (xp_note){key, to, XP_NOTE_EFFECT}));
        }
    }
    assert_true(xp_enrich(run, NULL, NULL, &(xp_error){0}));
    return run;
}

static void expect_index(const xp_link_index *index, bool by_target) {
    size_t count = 0;
    for (uint32_t first = 0; first < EVENTS; first++)
        for (uint32_t second = 0; second < EVENTS; second++) {
            xp_link link = by_target ? (xp_link){second, first} : (xp_link){first, second};
            if (!is_linked[link.from][link.to]) continue;
            assert_true(count < index->count);
            assert_memory_equal(&index->items[count], &link, sizeof link);
            count++;
        }
    assert_int_equal(index->count, count);
}

/* From thousands of links in a block to a few, since each size is sorted in its own way. */
static void links_are_all_there_in_order(void **state) {
    (void)state;
    for (size_t odds = 2; odds < 5000; odds += odds / 2) {
        xp_run *run = make_run(odds);
        expect_index(&run->links, false);
        expect_index(&run->causes, true);
        xp_run_free(run);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(links_are_all_there_in_order)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
