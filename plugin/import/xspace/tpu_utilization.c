/* How busy a TPU's units were, from its counters. The units' names and their rates are those that XProf has. */
#include "import/xspace/hardware.h"

#include <fnmatch.h>

enum { V6E = 1, V7X = 2, BOTH = V6E | V7X, MAX_CORES = 4, MAX_TERMS = 3 };

/* The sum of the counters that match each pattern, by weight. Patterns leave out the chip, die and SparseCore. */
typedef struct {
    const char *pattern;
    uint8_t weight;
} term;

typedef struct {
    int chips;
    const char *name, *measure;
    term work[MAX_TERMS];
    double work_scale;
    const char *capacity; /* a pattern; NULL for the TensorCore's cycles */
    double capacity_scale;
    bool is_of_chip; /* it has one row, timed by the first core */
} formula;

#define TC "tc_*_count_"
#define THROTTLE "pwrmgr_*_throttle_*_unprivileged_"
#define HBM_READS "hbm_*_rd_resp_ps?"
#define HBM_WRITES "hbm_*_@(wr|partial_write)_req_ps?"
#define HBM_ALL "hbm_*_@(rd_resp|wr_req|partial_write_req)_ps?"
#define ICI(way) "oci_icr_*_bn_" way "_req_?_insertion_count"
#define MATMUL(kinds, unit) TC "matmul_@(" kinds ")_mxu_" unit

#define ISSUED(chips, name, counters, slots) {chips, name, "instructions", {{TC counters, 1}}, 1, NULL, slots, false}
#define BUSY(chips, name, units, ...) {chips, name, "cycles", {__VA_ARGS__}, 1, NULL, units, false}
#define MEAN_BUSY(name, unit)                                                                                          \
    {BOTH, name, "cycles", {{TC unit "_busy_1", 1}, {TC unit "_busy_2", 2}}, 0.5, NULL, 1, false}
#define V6E_MXU(name, unit)                                                                                            \
    BUSY(V6E, name, 1, {MATMUL("lmr_i4|lmr_i8", unit), 2}, {MATMUL("lmr_bf16|vreg_f32", unit), 4},                     \
         {MATMUL("vreg_i4|vreg_i8|vreg_f8|vreg_bf16", unit), 8})
#define V7X_MXU(name, unit)                                                                                            \
    BUSY(V7X, name, 1, {MATMUL("lmr_bf16|vreg_f32", unit), 4}, {MATMUL("vreg_f8|vreg_bf16", unit), 8})
#define XLU(chips, name, unit, rate)                                                                                   \
    ISSUED(chips, name, "@(packed|rotate_permute_instruction|rotate_permute_set_instruction|transpose)_xlu_" unit, rate)
#define BYTES(chips, name, measure, counters, size, capacity, scale, is_of_chip)                                       \
    {chips, name, measure, {{counters, 1}}, size, capacity, scale, is_of_chip}
/* A SparseCore has 16 tiles and a sequencer. */
#define TILES(chips, name, counter)                                                                                    \
    {chips, name, "instructions", {{"sct*_count_" counter, 1}}, 1, "sct?(d)_0_*_count_cycles", 16, false}
#define SEQUENCER(name, counter)                                                                                       \
    {BOTH, name, "instructions", {{"scs_*_count_" counter, 1}}, 1, "scs_*_count_cycles", 1, false}

#define ICI_BYTES_A_CYCLE (560.4e9 / 1.9e9)

static const formula formulas[] = {
    BUSY(V7X, "Clocks Skipped", 1, {THROTTLE "clocks_skipped", 1}),
    BUSY(V7X, "Ext Throttle Clocks Skipped", 1, {THROTTLE "ext_throttle_clocks_skipped", 1}),
    BUSY(V7X, "LDIDT Droop Clocks Skipped", 1, {THROTTLE "ldidt_droop_clocks_skipped", 1}),
    ISSUED(BOTH, "Scalar Unit", "scalar_alu_instruction_[01]", 2),
    ISSUED(BOTH, "Vector ALUs", "vector_alu_instruction_[0-3]", 4),
    ISSUED(BOTH, "VPU Utilization", "vpu_valu_@(fadd|fmul|misc|int|fmac)_ops_[0-3]", 4),
    ISSUED(BOTH, "Vmem Stores", "vst_instruction", 1),
    ISSUED(BOTH, "Vmem Loads", "vld_instruction_[01]", 2),
    BUSY(BOTH, "No MXU Busy", 1, {TC "mxu_busy_0", 1}),
    BUSY(BOTH, "1 MXU Busy", 1, {TC "mxu_busy_1", 1}),
    BUSY(BOTH, "2 MXU Busy", 1, {TC "mxu_busy_2", 1}),
    MEAN_BUSY("Avg MXU Busy", "mxu"),
    V6E_MXU("MXU0", "0"),
    V6E_MXU("MXU1", "1"),
    V7X_MXU("MXU0", "0"),
    V7X_MXU("MXU1", "1"),
    BUSY(V6E, "MXU BF16", 2, {MATMUL("lmr_bf16|vreg_f32", "?"), 4}, {MATMUL("vreg_f8|vreg_bf16", "?"), 8}),
    BUSY(V7X, "MXU BF16", 2, {MATMUL("lmr_bf16|vreg_f32", "?"), 4}, {MATMUL("vreg_bf16", "?"), 8}),
    BUSY(V6E, "MXU I8", 2, {MATMUL("lmr_i8", "?"), 2}, {MATMUL("vreg_i8", "?"), 8}),
    BUSY(V6E, "MXU I4", 2, {MATMUL("lmr_i4", "?"), 2}, {MATMUL("vreg_i4", "?"), 8}),
    BUSY(V7X, "MXU E4M3 + E5M2", 2, {MATMUL("vreg_f8", "?"), 8}),
    BUSY(BOTH, "MXU matpush", 2, {TC "matpush_cycles_mxu_?", 1}),
    BUSY(BOTH, "No XLU Busy", 1, {TC "xlu_busy_0", 1}),
    BUSY(BOTH, "1 XLU Busy", 1, {TC "xlu_busy_1", 1}),
    BUSY(BOTH, "2 XLUs Busy", 1, {TC "xlu_busy_2", 1}),
    MEAN_BUSY("Avg XLU Busy", "xlu"),
    XLU(V6E, "XLU0", "0", 0.25),
    XLU(V6E, "XLU1", "1", 0.25),
    XLU(V7X, "XLU0", "0", 1),
    XLU(V7X, "XLU1", "1", 1),
    BYTES(V6E, "HBM Rd+Wr", "bytes", HBM_ALL, 32, TC "cycles", 1525.5 * 0x1p30 / 1.75e9, false),
    BYTES(V7X, "HBM Rd+Wr", "bytes", HBM_ALL, 32, TC "cycles", 3433 * 0x1p30 / 1.9e9, false),
    BYTES(BOTH, "HBM Read Ratio", "percent", HBM_READS, 32, HBM_ALL, 32, false),
    BYTES(BOTH, "HBM Write Ratio", "percent", HBM_WRITES, 32, HBM_ALL, 32, false),
    BYTES(BOTH, "ICI (Read)", "bytes", ICI("rd"), 128, NULL, ICI_BYTES_A_CYCLE, true),
    BYTES(BOTH, "ICI (Write)", "bytes", ICI("wr"), 128, NULL, ICI_BYTES_A_CYCLE, true),
    TILES(BOTH, "TEC Scalar Issue", "tec_scalar_issue"),
    TILES(BOTH, "TEC Scalar Issue: S0 slot", "tec_s0_instruction"),
    TILES(BOTH, "TEC Scalar Issue: S1 slot", "tec_s1_instruction"),
    TILES(BOTH, "TEC Scalar Issue: Smisc slot", "tec_smisc_instruction"),
    TILES(BOTH, "SC Vector Issue", "vector_issue"),
    TILES(V6E, "SC Vector Issue:V0 Slot", "v0_instruction"),
    TILES(V7X, "SC Vector Issue: V0 Slot", "v0_instruction"),
    TILES(BOTH, "SC Vector Issue: V1 Slot", "v1_instruction"),
    TILES(BOTH, "SC Vector Issue: V2 Slot", "v2_instruction"),
    TILES(BOTH, "SC Vector Issue: VLD Slot", "vld_instruction"),
    TILES(BOTH, "SC Vector Issue: VST Slot", "vst_instruction"),
    TILES(V6E, "SC Vector Issue:VEX Slot", "vex_instruction"),
    TILES(V7X, "SC Vector Issue: VEX Slot", "vex_instruction"),
    TILES(V6E, "SC Vector Issue:VRES Slot", "vres_instruction"),
    TILES(V7X, "SC Vector Issue: VRES Slot", "vres_instruction"),
    SEQUENCER("SCS Scalar Issue", "scalar_issue"),
    SEQUENCER("SCS: S0 Slot", "s0_instruction"),
    SEQUENCER("SCS: S1 Slot", "s1_instruction"),
    SEQUENCER("SCS: Smisc Slot", "smisc_instruction"),
};

enum { FORMULAS = XP_COUNT(formulas) };

/* What one counter adds to each formula. Worked out once a name. */
typedef struct {
    int core;
    uint8_t work[FORMULAS];
    bool capacity[FORMULAS];
} role;

/* Passes over "<prefix>0_" or "<prefix>1_", and gives that digit; else `otherwise`. */
static int take_numbered(const char **name, const char *prefix, int otherwise) {
    size_t size = strlen(prefix);
    if (strncmp(*name, prefix, size) != 0) return otherwise;
    const char *digit = *name + size;
    if ((*digit != '0' && *digit != '1') || digit[1] != '_') return otherwise;
    *name = digit + 2;
    return *digit - '0';
}

static bool matches(const char *pattern, const char *name) { return fnmatch(pattern, name, FNM_EXTMATCH) == 0; }

static role role_of(const char *name, int chip) {
    enum { LONGEST_NAME = 200 };
    role found = {0};
    if (!xp_text_starts(xp_text_of(name), "vf_chip_") || strlen(name) > LONGEST_NAME) return found;
    name += strlen("vf_chip_");
    int die = take_numbered(&name, "die", 0), sparse_core = take_numbered(&name, "sc_", -1);
    found.core = sparse_core < 0 ? die : 2 * die + sparse_core;
    bool is_clock = matches(chip == V6E ? TC "cycles" : THROTTLE "cycle_count", name);
    for (size_t f = 0; f < FORMULAS; f++) {
        const formula *each = &formulas[f];
        if (!(each->chips & chip)) continue;
        for (size_t t = 0; t < MAX_TERMS && each->work[t].pattern; t++)
            if (matches(each->work[t].pattern, name)) found.work[f] = each->work[t].weight;
        found.capacity[f] = each->capacity ? matches(each->capacity, name) : is_clock;
    }
    return found;
}

typedef struct {
    double work, capacity;
    bool is_measured;
} sum;

static void add_counter(sum sums[static MAX_CORES][FORMULAS], const role *counter, double value) {
    for (size_t f = 0; f < FORMULAS; f++) {
        sum *worker = &sums[formulas[f].is_of_chip ? 0 : counter->core][f];
        worker->work += counter->work[f] * value;
        worker->is_measured |= counter->work[f];
        if (counter->capacity[f]) sums[counter->core][f].capacity += value;
    }
}

static bool add_loads(xp_readings *out, xp_counter_sample sample, sum sums[static MAX_CORES][FORMULAS]) {
    for (int core = 0; core < MAX_CORES; core++)
        for (size_t f = 0; f < FORMULAS; f++) {
            const formula *each = &formulas[f];
            sum total = sums[core][f];
            if (total.is_measured && total.capacity > 0 &&
                !xp_vec_push(&out->loads,
                             (xp_unit_load){sample, core, each->name, each->measure, total.work * each->work_scale,
                                            total.capacity * each->capacity_scale}))
                return false;
        }
    return true;
}

bool xspace_add_tpu_loads(xp_readings *out, size_t first, xp_text model) {
    int chip = xp_text_is(model, "TPU v6 Lite") ? V6E : xp_text_is(model, "TPU v7x") ? V7X : 0;
    XP_VEC(role) roles = {0};
    xp_map role_ids = {0};
    bool ok = true;
    for (size_t i = first; ok && chip && i < out->readings.count;) {
        xp_counter_sample sample = out->readings.items[i].sample;
        sum sums[MAX_CORES][FORMULAS] = {0};
        for (; ok && i < out->readings.count && out->readings.items[i].sample.track == sample.track; i++) {
            const xp_reading *reading = &out->readings.items[i];
            uint32_t id = xp_map_get(&role_ids, (uintptr_t)reading->name);
            if (id >= roles.count)
                ok = xp_map_put(&role_ids, (uintptr_t)reading->name, id = (uint32_t)roles.count) &&
                     xp_vec_push(&roles, role_of(reading->name, chip));
            if (ok && isfinite(reading->value)) add_counter(sums, &roles.items[id], reading->value);
        }
        ok = ok && add_loads(out, sample, sums);
    }
    free(roles.items);
    xp_map_free(&role_ids);
    return ok;
}
