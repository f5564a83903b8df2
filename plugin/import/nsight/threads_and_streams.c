/* Hosts, threads, devices and streams. */
#include "import/conventions/device_peaks.h"
#include "import/nsight/reader.h"

#include <inttypes.h>

static bool find_gpu_processes(nsight_reader *self, xp_pairs *processes) {
    bool ok = true;
    for (const nsight_table *table = nsight_tables; ok && table->name; table++) {
        if (table->content != NSIGHT_KERNELS && table->content != NSIGHT_GRAPHS) continue;
        sqlite_rows rows = sqlite_select(self->database, table->name, SQL_COLUMNS("globalPid"));
        while (ok && sqlite_next(&rows)) {
            uint64_t process = (uint64_t)nsight_process_of(sqlite_integer(&rows, 0));
            if (xp_map_get(&self->hosts, process) == XP_NONE) {
                ok = xp_map_put(&self->hosts, process, 0);
                if (ok) ok = xp_vec_push(processes, (xp_pair){process, 0});
            }
        }
        nsight_end_lookup(self, &rows);
    }
    xp_sort_pairs(processes->items, processes->count);
    return ok;
}

/* Processes that run kernels are usually ranks, each with its own steps, so each is a host. */
bool nsight_add_hosts(nsight_reader *self) {
    xp_run *run = self->run;
    xp_pairs processes = {0};
    bool ok = find_gpu_processes(self, &processes);
    if (processes.count < 2) {
        xp_map_free(&self->hosts);
        processes.count = 0;
        self->first_host = xp_add_host(run, xp_intern(run, xp_text_of(self->file->host)), XP_UNKNOWN);
    }
    for (size_t i = 0; ok && i < processes.count; i++) {
        uint64_t process = processes.items[i].key;
        const char *name = xp_intern_format(run, "%s pid %" PRId64, self->file->host, nsight_pid_of((int64_t)process));
        uint32_t host = xp_add_host(run, name, XP_UNKNOWN);
        if (!i) self->first_host = host;
        ok = host != XP_NONE && xp_map_put(&self->hosts, process, host);
    }
    free(processes.items);
    return ok && self->first_host != XP_NONE;
}

uint32_t nsight_host_of(const nsight_reader *self, int64_t global_id) {
    uint32_t host = xp_map_get(&self->hosts, (uint64_t)nsight_process_of(global_id));
    return host == XP_NONE ? self->first_host : host;
}

static xp_track *add_track(nsight_reader *self, uint64_t key, xp_track description) {
    description.file = self->file_id;
    xp_track *track = xp_add_track(self->run, description);
    return track && xp_map_put(&self->tracks, key, track->id) ? track : NULL;
}

/* A thread may be renamed, so the last name holds. */
static const char *system_name(nsight_reader *self, int64_t global_id) {
    sqlite_rows rows =
        sqlite_select_where(self->database, "ThreadNames", SQL_COLUMNS("nameId"), "globalTid", global_id);
    const char *name = NULL;
    while (sqlite_next(&rows)) name = sqlite_name(self->strings, sqlite_integer(&rows, 0));
    nsight_end_lookup(self, &rows);
    return name && *name ? name : NULL;
}

xp_track *nsight_thread(nsight_reader *self, int64_t global_id) {
    uint32_t known = xp_map_get(&self->tracks, (uint64_t)global_id);
    if (known != XP_NONE) return self->run->tracks.items[known];
    int64_t pid = nsight_pid_of(global_id), tid = global_id & NSIGHT_ID_MASK;
    const char *process = sqlite_name(&self->process_names, nsight_process_of(global_id));
    const char *thread = sqlite_name(&self->thread_names, global_id);
    if (!thread) thread = system_name(self, global_id);
    return add_track(
        self, (uint64_t)global_id,
        (xp_track){.host = nsight_host_of(self, global_id),
                   .device = XP_NONE,
                   .process = xp_intern_format(self->run, "%s %" PRId64, process ? process : "Process", pid),
                   .name = xp_intern_format(self->run, "%s %" PRId64, thread ? thread : "Thread", tid),
                   .number = tid});
}

/* A process numbers only the GPUs that it may see. */
static int64_t physical_id(nsight_reader *self, int64_t process, int64_t device) {
    sqlite_rows rows = sqlite_select_where(self->database, "TARGET_INFO_CUDA_DEVICE", SQL_COLUMNS("cudaId", "gpuId"),
                                           "pid", nsight_pid_of(process));
    int64_t id = device;
    while (sqlite_next(&rows))
        if (sqlite_integer(&rows, 0) == device && sqlite_integer(&rows, 1) != XP_UNKNOWN) id = sqlite_integer(&rows, 1);
    nsight_end_lookup(self, &rows);
    return id;
}

static uint32_t add_device(nsight_reader *self, int64_t process, int64_t number) {
    xp_run *run = self->run;
    xp_device device = {nsight_host_of(self, process),
                        xp_intern_format(run, "/device:GPU:%" PRId64, number),
                        xp_intern(run, xp_text_of("GPU")),
                        .number = number,
                        .peak_flops = NAN,
                        .peak_memory = NAN};
    enum { NAME, BANDWIDTH, MAJOR, MINOR, CORES, CLOCK, WARPS, BLOCKS, REGISTERS, SHARED };
    sqlite_rows rows = sqlite_select_where(self->database, "TARGET_INFO_GPU",
                                           SQL_COLUMNS("name", "memoryBandwidth", "computeMajor", "computeMinor",
                                                       "smCount", "clockRate", "maxWarpsPerSm", "maxBlocksPerSm",
                                                       "maxRegistersPerSm", "maxShmemPerSm"),
                                           "id", physical_id(self, process, number));
    bool ok = true;
    nsight_core core = {0};
    if (sqlite_next(&rows) && sqlite_text(&rows, NAME)) {
        core = (nsight_core){sqlite_real(&rows, MAJOR), sqlite_real(&rows, WARPS), sqlite_real(&rows, BLOCKS),
                             sqlite_real(&rows, REGISTERS), sqlite_real(&rows, SHARED)};
        ok = (device.model = xp_intern(run, xp_text_of(sqlite_text(&rows, NAME)))) != NULL;
        device.peak_memory = sqlite_real(&rows, BANDWIDTH);
        xp_find_peaks(&device, (xp_chip){sqlite_real(&rows, MAJOR), sqlite_real(&rows, MINOR),
                                         sqlite_real(&rows, CORES), sqlite_real(&rows, CLOCK), .is_amd = false});
    }
    uint32_t id = sqlite_finish(&rows, run, self->file->name) && ok ? xp_add_device(run, device) : XP_NONE;
    return id != XP_NONE && xp_map_put(&self->core_ids, id, (uint32_t)self->cores.count) &&
                   xp_vec_push(&self->cores, core)
               ? id
               : XP_NONE;
}

xp_track *nsight_stream(nsight_reader *self, int64_t process, int64_t device, int64_t stream) {
    xp_run *run = self->run;
    uint64_t key = xp_hash_pair(xp_hash_pair((uint64_t)process, (uint64_t)device), (uint64_t)stream);
    uint32_t known = xp_map_get(&self->tracks, key);
    if (known != XP_NONE) return run->tracks.items[known];
    uint32_t id = add_device(self, process, XP_MAX(device, 0));
    if (id == XP_NONE) return NULL;
    bool is_stream = stream >= 0 && stream < UINT32_MAX; /* a wait for a whole context names none */
    return add_track(self, key,
                     (xp_track){.host = run->devices.items[id].host,
                                .device = id,
                                .process = run->devices.items[id].name,
                                .name = is_stream ? xp_intern_format(run, "Stream %" PRId64, stream)
                                                  : xp_intern(run, xp_text_of("All streams")),
                                .number = is_stream ? stream : UINT32_MAX});
}
