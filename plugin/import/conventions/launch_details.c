#include "import/conventions/launch_details.h"

#include "codec/json/numbers.h"

enum { MAX_THREADS = 1024, MAX_REGISTERS = 512, MAX_SHARED_BYTES = 1 << 20 };

void xp_parse_extent(xp_text text, int64_t out[static 3]) {
    int64_t sizes[3];
    if (xp_text_starts(text, "[") && xp_text_ends(text, "]")) text = (xp_text){text.data + 1, text.size - 2};
    for (size_t i = 0; i < XP_COUNT(sizes); i++) {
        xp_text size = xp_text_cut(&text, ',');
        if (!xp_text_to_i64(xp_text_from(size, xp_text_starts(size, " ")), &sizes[i])) return;
        if (sizes[i] < 1 || sizes[i] > UINT32_MAX) return;
    }
    memcpy(out, sizes, sizeof sizes);
}

static bool is_block(const int64_t *sizes) {
    return sizes[0] != XP_UNKNOWN && (double)sizes[0] * (double)sizes[1] * (double)sizes[2] <= MAX_THREADS;
}

/* Some versions of XLA write memory that they never set. One impossible number discredits its neighbours. */
static xp_launch without_garbage(xp_launch launch, double shared_bytes) {
    if (!is_block(launch.block) || launch.grid[0] == XP_UNKNOWN) {
        xp_launch copy = xp_unknown_launch;
        copy.bytes = launch.bytes < 0 ? XP_UNKNOWN : launch.bytes;
        copy.pageable = launch.pageable;
        return copy;
    }
    if (launch.registers <= MAX_REGISTERS && shared_bytes >= 0 && shared_bytes <= MAX_SHARED_BYTES)
        launch.shared_bytes = (int64_t)shared_bytes;
    if (launch.registers < 1 || launch.registers > MAX_REGISTERS) launch.registers = XP_UNKNOWN;
    if (!(launch.occupancy > 0 && launch.occupancy <= 100)) launch.occupancy = NAN;
    return launch;
}

xp_launch xp_parse_launch_details(xp_text text) {
    xp_launch launch = xp_unknown_launch;
    double shared_bytes = NAN;
    while (text.size) {
        bool by_lines = memchr(text.data, '\n', text.size); /* as TensorFlow 2.2 wrote it */
        xp_text value = xp_text_cut(&text, by_lines ? '\n' : ' '), key = xp_text_cut(&value, ':');
        if (xp_text_is(key, "grid")) xp_parse_extent(value, launch.grid);
        else if (xp_text_is(key, "block")) xp_parse_extent(value, launch.block);
        else if (xp_text_is(key, "regs")) launch.registers = json_to_integer(value);
        else if (xp_text_is(key, "occ_pct")) launch.occupancy = json_to_real(value);
        else if (xp_text_is(key, "size") || xp_text_is(key, "num_bytes")) launch.bytes = json_to_integer(value);
        else if (xp_text_ends(key, "_shared") || xp_text_is(key, "shm") || xp_text_is(key, "group_mem"))
            shared_bytes = (isnan(shared_bytes) ? 0 : shared_bytes) + json_to_real(value);
        else if (xp_text_starts(key, "kind_") && (xp_text_is(value, "pageable") || xp_text_is(value, "pinned")))
            launch.pageable = launch.pageable == 1 || xp_text_is(value, "pageable");
    }
    return without_garbage(launch, shared_bytes);
}
