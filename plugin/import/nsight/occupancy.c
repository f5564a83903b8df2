/* Launch shapes, and the occupancy that follows from them, which the export does not hold. */
#include "import/nsight/reader.h"

static double round_up(double size, double unit) { return ceil(size / unit) * unit; }

/* A core holds as many blocks as its warps, registers and shared memory all allow. NaN if a figure is missing. */
static double occupancy_of(const xp_launch *launch, const nsight_core *core) {
    enum { WARP = 32, QUARTERS = 4, REGISTER_UNIT = 256 };
    if (launch->block[0] < 1 || launch->block[1] < 1 || launch->block[2] < 1 || launch->registers < 1 ||
        launch->shared_bytes < 0 ||
        !(core->warps > 0 && core->blocks > 0 && core->registers > 0 && core->shared_bytes > 0))
        return NAN;
    double warps = ceil((double)launch->block[0] * (double)launch->block[1] * (double)launch->block[2] / WARP);
    double registers = round_up((double)launch->registers * WARP, REGISTER_UNIT);
    double max_warps = fmin(core->warps, floor(core->registers / QUARTERS / registers) * QUARTERS);
    /* From Ampere on, the driver takes 1 KiB of each block's shared memory. */
    double shared = core->major >= 8 ? round_up((double)launch->shared_bytes + 1024, 128)
                                     : round_up((double)launch->shared_bytes, 256);
    double blocks = fmin(core->blocks, floor(max_warps / warps));
    if (shared > 0) blocks = fmin(blocks, floor(core->shared_bytes / shared));
    return blocks > 0 ? 100 * blocks * warps / core->warps : NAN;
}

xp_launch nsight_read_shape(const nsight_reader *self, const sqlite_rows *rows, int first, uint32_t device) {
    enum { GRID = 0, BLOCK = 3, REGISTERS = 6, STATIC_SHARED, DYNAMIC_SHARED, BYTES, SOURCE, DESTINATION };
    enum { PAGEABLE, PINNED };
    xp_launch launch = xp_unknown_launch;
    for (int axis = 0; axis < 3; axis++) {
        launch.grid[axis] = sqlite_integer(rows, first + GRID + axis);
        launch.block[axis] = sqlite_integer(rows, first + BLOCK + axis);
    }
    launch.registers = sqlite_integer(rows, first + REGISTERS);
    int64_t fixed = sqlite_integer(rows, first + STATIC_SHARED), dynamic = sqlite_integer(rows, first + DYNAMIC_SHARED);
    if (fixed >= 0 && dynamic >= 0 && fixed <= INT64_MAX - dynamic) launch.shared_bytes = fixed + dynamic;
    uint32_t core = xp_map_get(&self->core_ids, device);
    if (core != XP_NONE) launch.occupancy = occupancy_of(&launch, &self->cores.items[core]);
    if (sqlite_integer(rows, first + BYTES) >= 0) launch.bytes = sqlite_integer(rows, first + BYTES);
    int64_t source = sqlite_integer(rows, first + SOURCE), destination = sqlite_integer(rows, first + DESTINATION);
    if (source == PINNED || destination == PINNED) launch.pageable = 0;
    if (source == PAGEABLE || destination == PAGEABLE) launch.pageable = 1;
    return launch;
}
