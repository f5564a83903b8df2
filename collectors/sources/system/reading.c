#include "collectors/sources/system/reading.h"

#include "collectors/buffer/clock.h"
#include "collectors/sources/proc_files.h"

#include <unistd.h>

enum { KIB = 1024 };

static int64_t count_at(xp_text text, const char *key) {
    xp_text line = xp_file_line(text, key);
    return xp_file_count(&line);
}

/* The kernel adds a running thread's time to its process only at scheduler ticks, up to 10 ms apart, which would make
 * a busy process look idle and then impossibly busy. Reading a thread's own clock brings its share up to date. */
static void settle_thread_clock(void *unused, int32_t id) {
    (void)unused;
    xp_clock_ns(xp_thread_clock(id));
}

bool xp_system_reading_ticks(xp_text counts, int64_t *busy, int64_t *all) {
    enum { USER, NICE, SYSTEM, IDLE, IOWAIT, IRQ, SOFTIRQ, STEAL, COLUMNS }; /* the later ones are parts of these */
    *all = *busy = 0;
    for (int column = 0; column < COLUMNS; column++) {
        int64_t ticks = xp_file_count(&counts);
        if (ticks < 0) return false;
        *all += ticks;
        if (column != IDLE && column != IOWAIT) *busy += ticks;
    }
    return true;
}

static void read_machine_cpu(xp_system_reading *reading, xp_text stat) {
    int64_t busy, all;
    reading->of[XP_RUNNABLE_THREADS] = count_at(stat, "procs_running") - 1; /* less the reader */
    if (!xp_system_reading_ticks(xp_file_line(stat, "cpu"), &busy, &all)) return;
    reading->of[XP_MACHINE_BUSY_TICKS] = busy;
    reading->of[XP_MACHINE_TICKS] = all;
}

static void read_process_memory(xp_system_reading *reading, xp_text statm) {
    xp_file_count(&statm); /* the address space; resident pages come second */
    reading->of[XP_PROCESS_MEMORY] = xp_file_count(&statm) * sysconf(_SC_PAGESIZE);
}

static void read_machine_memory(xp_system_reading *reading, xp_text meminfo) {
    int64_t total = count_at(meminfo, "MemTotal"), available = count_at(meminfo, "MemAvailable");
    if (available >= 0) reading->of[XP_MACHINE_MEMORY] = (total - available) * KIB;
}

static void read_process_disk(xp_system_reading *reading, xp_text io) {
    reading->of[XP_PROCESS_DISK_READ] = count_at(io, "read_bytes");
    reading->of[XP_PROCESS_DISK_WRITTEN] = count_at(io, "write_bytes");
}

/* Not from diskstats, where a partition, its disk and a volume over them each count the same bytes. */
static void read_machine_disk(xp_system_reading *reading, xp_text vmstat) {
    reading->of[XP_MACHINE_DISK_READ] = count_at(vmstat, "pgpgin") * KIB;
    reading->of[XP_MACHINE_DISK_WRITTEN] = count_at(vmstat, "pgpgout") * KIB;
}

static void read_network(xp_system_reading *reading, xp_text table) {
    enum { COLUMNS_PER_DIRECTION = 8 };
    if (!table.size) return;
    int64_t received = 0, sent = 0;
    while (table.size) {
        xp_text counts = xp_text_cut(&table, '\n'), name = xp_text_cut(&counts, ':');
        if (!counts.size || xp_text_ends(name, " lo")) continue; /* a heading, or loopback */
        received += xp_file_count(&counts);
        for (int column = 1; column < COLUMNS_PER_DIRECTION; column++) xp_file_count(&counts);
        sent += xp_file_count(&counts);
    }
    reading->of[XP_NETWORK_RECEIVED] = received;
    reading->of[XP_NETWORK_SENT] = sent;
}

static const struct {
    const char *name;
    void (*read)(xp_system_reading *reading, xp_text contents);
} files[] = {
    {"self/statm", read_process_memory}, {"self/io", read_process_disk}, {"stat", read_machine_cpu},
    {"meminfo", read_machine_memory},    {"vmstat", read_machine_disk},  {"self/net/dev", read_network},
};

enum { PROCESS_FILES = 2 }; /* the first ones */

xp_system_reading xp_system_reading_take(const char *proc, bool with_machine, xp_buffer *scratch) {
    xp_system_reading reading;
    for (size_t i = 0; i < XP_QUANTITY_COUNT; i++) reading.of[i] = -1;
    xp_visit_threads(proc, settle_thread_clock, NULL);
    reading.of[XP_TIME_NS] = xp_clock_ns(CLOCK_MONOTONIC);
    reading.of[XP_READER_CPU_NS] = xp_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    reading.of[XP_PROCESS_CPU_NS] = xp_clock_ns(CLOCK_PROCESS_CPUTIME_ID);
    for (size_t i = 0; i < (with_machine ? XP_COUNT(files) : PROCESS_FILES); i++)
        files[i].read(&reading, xp_file_read(scratch, proc, files[i].name));
    return reading;
}
