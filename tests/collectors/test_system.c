/* The system counters, from a planted proc folder and planted readings. */
#include "collectors/sources/system/series.h"
#include "tests/collectors/harness.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MS = 1000000 };

static void plant(const char *path, const char *text) {
    FILE *file = fopen(path, "w");
    if (!file) abort();
    fputs(text, file);
    fclose(file);
}

static xp_system_reading read_planted(void) {
    xp_buffer scratch = {0};
    xp_system_reading reading = xp_system_reading_take(".", true, &scratch);
    xp_buffer_free(&scratch);
    return reading;
}

static void the_kernels_files_are_read(void **state) {
    (void)state;
    assert_int_equal(mkdir("self", 0700) || mkdir("self/net", 0700), 0);
    plant("stat", "cpu  1 2 4 8 16 32 64 128 256 512\ncpu0 9 9 9 9 9 9 9 9 9 9\n");
    plant("meminfo", "MemTotal:       1000 kB\nMemFree:         100 kB\nMemAvailable:    400 kB\n");
    plant("vmstat", "pgpgin_other 9\npgpgin 3\npgpgout 5\n");
    plant("self/statm", "765 427 399 5 0 123 0\n");
    plant("self/io", "rchar: 9\ncancelled_write_bytes: 9\nread_bytes: 4096\nwrite_bytes: 8192\n");
    plant("self/net/dev", "Inter-|   Receive                    |  Transmit\n"
                          " face |bytes    packets errs drop ...|bytes    packets errs drop ...\n"
                          "    lo:    9999 9 9 9 9 9 9 9     9999 9 9 9 9 9 9 9\n"
                          "  eth0:5000000000 9 9 9 9 9 9 9     700 9 9 9 9 9 9 9\n"
                          "  halo:      20 9 9 9 9 9 9 9        3 9 9 9 9 9 9 9\n");
    xp_system_reading reading = read_planted();
    assert_int_equal(reading.of[XP_MACHINE_BUSY_TICKS], 1 + 2 + 4 + 32 + 64 + 128);
    assert_int_equal(reading.of[XP_MACHINE_TICKS], 255);
    assert_int_equal(reading.of[XP_MACHINE_MEMORY], 600 * 1024);
    assert_int_equal(reading.of[XP_MACHINE_DISK_READ], 3 * 1024);
    assert_int_equal(reading.of[XP_MACHINE_DISK_WRITTEN], 5 * 1024);
    assert_int_equal(reading.of[XP_PROCESS_MEMORY], 427 * getpagesize());
    assert_int_equal(reading.of[XP_PROCESS_DISK_READ], 4096);
    assert_int_equal(reading.of[XP_PROCESS_DISK_WRITTEN], 8192);
    assert_int_equal(reading.of[XP_NETWORK_RECEIVED], 5000000020);
    assert_int_equal(reading.of[XP_NETWORK_SENT], 703);
}

static void what_is_missing_is_unknown(void **state) {
    (void)state;
    plant("stat", "cpu  1 2 x\n");
    plant("meminfo", "MemTotal: 1000 kB\n");
    plant("vmstat", "");
    xp_system_reading reading = read_planted();
    for (size_t i = XP_MACHINE_BUSY_TICKS; i < XP_QUANTITY_COUNT; i++) assert_true(reading.of[i] < 0);
}

static xp_series series;

static int clear_series(void **state) {
    (void)state;
    series.count = series.halvings = 0;
    return 0;
}

/* Adds a reading that knows only the time and one quantity. */
static xp_system_reading *add(int64_t time_ns, xp_quantity quantity, int64_t value) {
    xp_system_reading reading;
    for (size_t i = 0; i < XP_QUANTITY_COUNT; i++) reading.of[i] = -1;
    reading.of[XP_TIME_NS] = time_ns;
    reading.of[quantity] = value;
    xp_series_add(&series, &reading);
    return &series.readings[series.count - 1];
}

static void assert_samples(const char *expected) {
    xp_samples samples = {0};
    xp_buffer text = {0};
    assert_true(xp_series_samples(&series, 0, &samples));
    for (size_t i = 0; i < samples.count; i++) {
        const xp_counter_value *sample = &samples.items[i];
        if (i == 0 || sample->name != sample[-1].name) xp_buffer_printf(&text, "%s:", sample->name);
        xp_buffer_printf(&text, " %g@%g", sample->value, (double)sample->offset_ns / MS);
    }
    assert_string_equal(xp_buffer_string(&text), expected);
    xp_buffer_free(&text);
    free(samples.items);
}

static void a_rate_stands_at_the_start_of_its_window(void **state) {
    (void)state;
    add(0, XP_PROCESS_CPU_NS, 100 * MS);
    add(2 * MS, XP_PROCESS_CPU_NS, 101 * MS);
    add(6 * MS, XP_PROCESS_CPU_NS, 108 * MS);
    add(6 * MS + MS / 4, XP_PROCESS_CPU_NS, 109 * MS + MS / 2); /* too soon to be a window of its own */
    assert_samples("Process CPU: 50@0 200@2 200@6.25");
}

static void machine_cpu_waits_for_enough_ticks(void **state) {
    (void)state;
    for (int64_t ms = 0; ms <= 120; ms += 2) {
        add(ms * MS, XP_MACHINE_TICKS, ms / 10 * 2)->of[XP_MACHINE_BUSY_TICKS] = XP_MIN(ms, 50) / 10;
        if (ms == 48) assert_samples("");
    }
    assert_samples("Machine CPU: 50@0 0@50 0@120");
}

static void a_total_that_falls_gives_no_rate(void **state) {
    (void)state;
    add(0, XP_NETWORK_SENT, 1000);
    add(10 * MS, XP_NETWORK_SENT, 1100);
    add(20 * MS, XP_NETWORK_SENT, 50);
    add(30 * MS, XP_NETWORK_SENT, 60);
    assert_samples("Network send: 10000@0 1000@20 1000@30");
}

static void a_level_stands_where_it_was_read(void **state) {
    (void)state;
    add(1 * MS, XP_PROCESS_MEMORY, 7);
    add(2 * MS, XP_PROCESS_MEMORY, -1);
    add(3 * MS, XP_PROCESS_MEMORY, 0);
    assert_samples("Process memory: 7@1 0@3");
}

static void a_month_fits_and_is_covered_evenly(void **state) {
    (void)state;
    const int64_t month_ns = 30LL * 24 * 3600 * 1000 * MS;
    for (int64_t now = 0; now < month_ns; now += xp_series_pause_ns(&series, 0)) {
        add(now, XP_PROCESS_DISK_READ, now / 1000);
        if (now == 20 * MS) assert_int_equal(series.count, 11);
    }
    assert_in_range(series.count, XP_SERIES_CAPACITY / 2, XP_SERIES_CAPACITY);
    assert_int_equal(series.readings[0].of[XP_TIME_NS], 0);
    for (size_t i = 1; i < series.count; i++) {
        int64_t gap_ns = series.readings[i].of[XP_TIME_NS] - series.readings[i - 1].of[XP_TIME_NS];
        assert_in_range(gap_ns, 1, month_ns / (XP_SERIES_CAPACITY / 2));
        assert_int_equal(series.readings[i].of[XP_PROCESS_DISK_READ], series.readings[i].of[XP_TIME_NS] / 1000);
    }
}

static void slow_readings_are_taken_less_often(void **state) {
    (void)state;
    add(0, XP_PROCESS_MEMORY, 1);
    assert_int_equal(xp_series_pause_ns(&series, MS / 10), 2 * MS);
    assert_int_equal(xp_series_pause_ns(&series, 3 * MS), 27 * MS);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(the_kernels_files_are_read),
        scratch_test(what_is_missing_is_unknown),
        cmocka_unit_test_setup(a_rate_stands_at_the_start_of_its_window, clear_series),
        cmocka_unit_test_setup(machine_cpu_waits_for_enough_ticks, clear_series),
        cmocka_unit_test_setup(a_total_that_falls_gives_no_rate, clear_series),
        cmocka_unit_test_setup(a_level_stands_where_it_was_read, clear_series),
        cmocka_unit_test_setup(a_month_fits_and_is_covered_evenly, clear_series),
        cmocka_unit_test_setup(slow_readings_are_taken_less_often, clear_series),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
