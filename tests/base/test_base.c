/* The containers and text, against the C library. */
#include "base/arena.h"
#include "base/json_writer.h"
#include "base/parallel.h"
#include "base/sort.h"
#include "base/string_pool.h"
#include "tests/support/unit.h"

#include <math.h>

static int compare_pairs(const void *left, const void *right) {
    const xp_pair *a = left, *b = right;
    return a->key != b->key ? XP_ORDER(a->key, b->key) : XP_ORDER(a->value, b->value);
}

static void sort_and_heap_agree_with_qsort(void **state) {
    (void)state;
    static xp_pair sorted[3000], expected[3000];
    for (int round = 0; round < 200; round++) {
        size_t count = random_below(XP_COUNT(sorted));
        uint64_t key_bits = random_bits() >> random_below(64) << random_below(64),
                 value_bits = random_bits() >> random_below(64);
        xp_pairs heap = {0};
        for (size_t i = 0; i < count; i++) {
            sorted[i] = expected[i] = (xp_pair){random_bits() & key_bits, random_bits() & value_bits};
            assert_true(xp_heap_push(&heap, sorted[i]));
        }
        xp_sort_pairs(sorted, count);
        qsort(expected, count, sizeof *expected, compare_pairs);
        assert_memory_equal(sorted, expected, count * sizeof *sorted);
        for (size_t i = 0; i < count; i++, xp_heap_pop(&heap))
            assert_memory_equal(heap.items, &expected[i], sizeof(xp_pair));
        free(heap.items);
    }
}

static void a_map_keeps_the_last_value_of_each_key(void **state) {
    (void)state;
    static uint32_t expected[5000];
    memset(expected, 0xff, sizeof expected);
    xp_map map = {0};
    for (uint32_t i = 0; i < 6000; i++) {
        uint64_t key = random_below(XP_COUNT(expected));
        assert_true(xp_map_put(&map, key << 40, expected[key] = i));
    }
    for (uint64_t key = 0; key < XP_COUNT(expected); key++)
        assert_int_equal(xp_map_get(&map, key << 40), expected[key]);
    xp_map_free(&map);
}

static void numbers_read_back_exactly(void **state) {
    (void)state;
    xp_buffer text = {0};
    for (int i = 0; i < 20000; i++) {
        int64_t integer = i ? (int64_t)random_bits() >> random_below(64) : INT64_MIN, parsed;
        xp_buffer_i64(&text, integer);
        assert_true(xp_text_to_i64(xp_buffer_text(&text), &parsed));
        assert_true(parsed == integer && strtoll(xp_buffer_string(&text), NULL, 10) == integer);
        text.size = 0;
        double real = i % 2 ? (double)integer / 1e6 : ldexp((double)integer, (int)random_below(200) - 150);
        xp_buffer_real(&text, real);
        assert_true(strtod(xp_buffer_string(&text), NULL) == real);
        text.size = 0;
    }
    xp_buffer_free(&text);
    const char *refused[] = {"", "-", "1 ", "+1", "9223372036854775808", "-9223372036854775809"};
    for (size_t i = 0; i < XP_COUNT(refused); i++) assert_false(xp_text_to_i64(xp_text_of(refused[i]), &(int64_t){0}));
}

static void pooled_strings_are_valid_and_unique(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"é训😀", "é训😀"},           {"a\xff", "a�"},    {"\xc0\x80", "��"}, {"\xed\xa0\x80", "���"},
        {"\xf4\x90\x80\x80", "����"}, {"\xe8\xae", "��"},
    };
    xp_strings pool = {0};
    for (size_t i = 0; i < XP_COUNT(cases); i++) {
        const char *pooled = xp_strings_add(&pool, xp_text_of(cases[i][0]));
        assert_string_equal(pooled, cases[i][1]);
        for (int filler = 0; filler < 500; filler++)
            assert_non_null(xp_strings_add(&pool, (xp_text){(char *)&(uint64_t){random_bits()}, 8}));
        assert_ptr_equal(pooled, xp_strings_add(&pool, xp_text_of(cases[i][1])));
    }
    xp_strings_free(&pool);
}

static void json_gets_its_commas_and_escapes(void **state) {
    (void)state;
    xp_buffer out = {0};
    xp_json_open(&out, '{');
    xp_json_member(&out, "a\"", string, "\\\n\xff:");
    xp_json_member(&out, "b", open, '[');
    xp_json_real(&out, NAN);
    xp_json_integer(&out, INT64_MAX);
    xp_json_string(&out, "[");
    xp_json_bool(&out, true);
    xp_buffer_puts(&out, "]}");
    assert_string_equal(xp_buffer_string(&out),
                        "{\"a\\\"\":\"\\\\\\u000a�:\",\"b\":[null,\"9223372036854775807\",\"[\",true]}");
    xp_buffer_free(&out);
}

static bool count_or_fail(void *context, size_t index, unsigned worker, xp_error *err) {
    ((unsigned *)context)[index] += worker < xp_worker_count();
    return index < 900 || xp_fail(err, XP_INVALID, "job %zu", index);
}

static void a_parallel_loop_runs_each_job_once_and_reports_the_first_failure(void **state) {
    (void)state;
    unsigned runs[1000] = {0};
    xp_error err;
    assert_false(xp_parallel(XP_COUNT(runs), count_or_fail, runs, &err));
    assert_string_equal(err.message, "job 900");
    for (size_t i = 0; i <= 900; i++) assert_int_equal(runs[i], 1);
}

static void an_arena_gives_zeroed_room_that_is_not_shared(void **state) {
    (void)state;
    static char *pieces[255];
    static size_t sizes[255];
    for (int round = 0; round < 4; round++) {
        xp_arena arena = {.uses_huge_pages = round % 2};
        for (size_t i = 0; i < XP_COUNT(pieces); i++) {
            sizes[i] = 2 + random_below(i % 64 == 63 ? 3 << 20 : 1 << 16);
            pieces[i] = xp_arena_alloc(&arena, sizes[i], 1);
            assert_int_equal(pieces[i][0], 0);
            assert_int_equal(memcmp(pieces[i], pieces[i] + 1, sizes[i] - 1), 0);
            memset(pieces[i], (int)i + 1, sizes[i]);
        }
        for (size_t i = 0; i < XP_COUNT(pieces); i++) {
            assert_int_equal((uint8_t)pieces[i][0], i + 1);
            assert_int_equal(memcmp(pieces[i], pieces[i] + 1, sizes[i] - 1), 0);
        }
        xp_arena_free(&arena);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sort_and_heap_agree_with_qsort),
        cmocka_unit_test(a_map_keeps_the_last_value_of_each_key),
        cmocka_unit_test(an_arena_gives_zeroed_room_that_is_not_shared),
        cmocka_unit_test(numbers_read_back_exactly),
        cmocka_unit_test(pooled_strings_are_valid_and_unique),
        cmocka_unit_test(json_gets_its_commas_and_escapes),
        cmocka_unit_test(a_parallel_loop_runs_each_job_once_and_reports_the_first_failure),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
