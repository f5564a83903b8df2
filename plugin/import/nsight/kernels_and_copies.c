/* What ran on the streams. */
#include "import/nsight/reader.h"
#include "proto/communication_kernels.h"

#include <inttypes.h>

/* By the values of copyKind and syncType. */
static const char *const copy_names[] = {
    "Memcpy",      "Memcpy HtoD",           "Memcpy DtoH",           "Memcpy HtoA",          "Memcpy AtoH",
    "Memcpy AtoA", "Memcpy AtoD",           "Memcpy DtoA",           "Memcpy DtoD",          "Memcpy HtoH",
    "Memcpy PtoP", "Memcpy HtoD (unified)", "Memcpy DtoH (unified)", "Memcpy DtoD (unified)"};
static const char *const wait_names[] = {"Sync", "Event Sync", "Stream Wait Event", "Stream Sync", "Context Sync"};

/* `detail` is the one column that tells a table's events apart. */
static const char *name_of(nsight_reader *self, nsight_content content, int64_t detail) {
    const char *name = NULL;
    switch (content) {
    case NSIGHT_KERNELS: name = sqlite_name(self->strings, detail); break;
    case NSIGHT_GRAPHS: return xp_intern_format(self->run, "CUDA graph %" PRId64, XP_MAX(detail, 0));
    case NSIGHT_COPIES: name = copy_names[(uint64_t)detail < XP_COUNT(copy_names) ? detail : 0]; break;
    case NSIGHT_WAITS: name = wait_names[(uint64_t)detail < XP_COUNT(wait_names) ? detail : 0]; break;
    default: name = "Memset";
    }
    return xp_intern(self->run, xp_text_of(name && *name ? name : "(unnamed)"));
}

static xp_kind kind_of(nsight_content content, xp_text name) {
    if (content == NSIGHT_WAITS) return XP_KIND_SYNC;
    if (content == NSIGHT_COPIES || content == NSIGHT_FILLS) return XP_KIND_COPY;
    return xp_is_communication_kernel(name) ? XP_KIND_COLLECTIVE : XP_KIND_COMPUTE;
}

static uint32_t symbol_of(nsight_reader *self, nsight_content content, int64_t detail, int64_t short_name,
                          nsight_launch launch, const xp_launch *shape) {
    uint64_t key = xp_hash_pair((uint64_t)launch.op << 16 | launch.turn << 8 | content, (uint64_t)detail);
    key = xp_hash_pair(key, xp_text_hash((xp_text){(const char *)shape, sizeof *shape}));
    uint32_t known = xp_map_get(&self->symbols, key);
    if (known != XP_NONE) return known;
    const char *name = name_of(self, content, detail), *label = sqlite_name(self->strings, short_name);
    if (!name) return XP_NONE;
    xp_symbol symbol = {name, label && *label ? xp_intern(self->run, xp_text_of(label)) : name,
                        .kind = (uint8_t)kind_of(content, xp_text_of(name)), .is_kernel = content == NSIGHT_KERNELS,
                        .detached = true};
    if (!xp_set_launch(self->run, &symbol, shape)) return XP_NONE;
    xp_op op = {.instruction = name, .flops = XP_UNKNOWN, .moved_bytes = XP_UNKNOWN, .on_device = true};
    if (launch.op != XP_NONE) {
        op.name = op.type = op.category = self->run->ops.items[launch.op].name;
        op.scope = self->run->ops.items[launch.op].scope;
        op.turn = (uint8_t)launch.turn;
    }
    return nsight_add_symbol(self, key, symbol, content == NSIGHT_WAITS ? NULL : &op);
}

/* A wait's deviceId may be 0 whichever GPU it was on, so it takes that of the work in its context. */
static bool find_device(nsight_reader *self, nsight_content content, int64_t process, int64_t context,
                        int64_t *device) {
    uint64_t key = xp_hash_pair((uint64_t)process, (uint64_t)context);
    uint32_t known = xp_map_get(&self->context_devices, key);
    if (content == NSIGHT_WAITS && context != XP_UNKNOWN && known != XP_NONE) *device = known;
    return known != XP_NONE || *device < 0 || *device >= XP_NONE ||
           xp_map_put(&self->context_devices, key, (uint32_t)*device);
}

bool nsight_read_work(nsight_reader *self, const nsight_table *table) {
    enum { DEVICE = NSIGHT_OWN_COLUMNS, CONTEXT, STREAM, DETAIL, SHORT_NAME, SHAPE };
    static const char *const details[] = {[NSIGHT_KERNELS] = "demangledName|shortName",
                                          [NSIGHT_GRAPHS] = "graphId",
                                          [NSIGHT_COPIES] = "copyKind",
                                          [NSIGHT_FILLS] = "memKind",
                                          [NSIGHT_WAITS] = "syncType"};
    sqlite_rows rows = sqlite_select(self->database, table->name,
                                     NSIGHT_COLUMNS("deviceId", "contextId", "streamId", details[table->content],
                                                    "shortName", NSIGHT_SHAPE_COLUMNS));
    bool ok = true;
    while (ok && sqlite_next(&rows)) {
        int64_t process = sqlite_integer(&rows, NSIGHT_OWNER);
        nsight_launch *range = nsight_range_around(self, process, sqlite_integer(&rows, NSIGHT_CORRELATION));
        nsight_launch launch = {XP_NONE, XP_TURN_UNKNOWN};
        if (range && table->content != NSIGHT_WAITS) {
            launch = *range;
            range->turn = XP_TURN_LATER;
        }
        self->graphs += table->content == NSIGHT_GRAPHS;
        int64_t device = sqlite_integer(&rows, DEVICE);
        xp_track *stream = find_device(self, table->content, process, sqlite_integer(&rows, CONTEXT), &device)
                               ? nsight_stream(self, process, device, sqlite_integer(&rows, STREAM))
                               : NULL;
        if (!(ok = stream)) break;
        xp_launch shape = nsight_read_shape(self, &rows, SHAPE, stream->device);
        ok = nsight_add_event(self, table, &rows, stream,
                              symbol_of(self, table->content, sqlite_integer(&rows, DETAIL),
                                        sqlite_integer(&rows, SHORT_NAME), launch, &shape));
    }
    return sqlite_finish(&rows, self->run, self->file->name) && ok;
}
