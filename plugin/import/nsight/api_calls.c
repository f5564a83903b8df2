/* Calls into CUDA, the operating system and libraries, and the profiler's own overhead. */
#include "import/nsight/reader.h"

static bool has_any(xp_text name, const char *const *parts) {
    while (*parts && !xp_text_has(name, *parts)) parts++;
    return *parts;
}

#define ANY(...) ((const char *const[]){__VA_ARGS__, NULL})

static xp_kind cuda_kind(xp_text name) {
    if (xp_text_has(name, "Synchronize")) return XP_KIND_SYNC;
    if (has_any(name, ANY("Malloc", "Alloc", "Free"))) return XP_KIND_HOST;
    if (has_any(name, ANY("Launch", "Memset", "Async"))) return XP_KIND_LAUNCH;
    return xp_text_has(name, "Memcpy") ? XP_KIND_SYNC : XP_KIND_HOST; /* a plain copy blocks */
}

static xp_kind kind_of(nsight_content content, xp_text name) {
    switch (content) {
    case NSIGHT_CUDA_CALLS: return cuda_kind(name);
    case NSIGHT_OS_CALLS:
        return has_any(name, ANY("wait", "poll", "select", "sleep", "futex", "_lock", "join", "accept")) ? XP_KIND_SYNC
                                                                                                         : XP_KIND_HOST;
    case NSIGHT_COLLECTIVE_CALLS: return XP_KIND_COLLECTIVE;
    case NSIGHT_OVERHEAD: return XP_KIND_SCOPE;
    default: return XP_KIND_HOST;
    }
}

/* "cudaLaunchKernel_v7000" has been so since CUDA 7.0. */
static xp_text without_version(xp_text name) {
    xp_text version = xp_text_after_last(name, "_v");
    bool has_version = version.size < name.size && version.size >= 4 && xp_text_to_i64(version, &(int64_t){0});
    return has_version ? xp_text_head(name, name.size - version.size - strlen("_v")) : name;
}

static uint32_t symbol_of(nsight_reader *self, nsight_content content, int64_t name_id) {
    uint64_t key = xp_hash_pair(content, (uint64_t)name_id);
    uint32_t known = xp_map_get(&self->symbols, key);
    if (known != XP_NONE) return known;
    const char *stored = sqlite_name(self->strings, name_id);
    xp_text name = xp_text_of(stored && *stored ? stored : "(unnamed)");
    xp_symbol symbol = {xp_intern(self->run, name), xp_intern(self->run, without_version(name)),
                        .kind = (uint8_t)kind_of(content, name), .detached = content == NSIGHT_OVERHEAD};
    xp_op op = {symbol.label, symbol.label, .category = self->call_category, .flops = XP_UNKNOWN,
                .moved_bytes = XP_UNKNOWN};
    return nsight_add_symbol(self, key, symbol, content == NSIGHT_OS_CALLS || content == NSIGHT_OVERHEAD ? NULL : &op);
}

bool nsight_read_calls(nsight_reader *self, const nsight_table *table) {
    enum { NAME = NSIGHT_OWN_COLUMNS };
    sqlite_rows rows = sqlite_select(self->database, table->name, NSIGHT_COLUMNS("nameId|textId"));
    bool ok = true;
    while (ok && sqlite_next(&rows))
        ok = nsight_add_event(self, table, &rows, nsight_thread(self, sqlite_integer(&rows, NSIGHT_OWNER)),
                              symbol_of(self, table->content, sqlite_integer(&rows, NAME)));
    return sqlite_finish(&rows, self->run, self->file->name) && ok;
}
