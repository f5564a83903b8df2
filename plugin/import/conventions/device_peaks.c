/* Rates are dense: makers' headline figures assume sparsity, and are twice these. 16-bit rates accumulate in 32 bits.
 */
#include "import/conventions/device_peaks.h"

#include <ctype.h>

/* In the order of xp_precision, from FP64 on. 0 where the chip has no such arithmetic. FP64 is the matrix units' rate
 * where they have it, and FP32 the ordinary cores'. */
typedef double rates[XP_PRECISION_COUNT - XP_FP64];

typedef struct {
    const char *family, *variant; /* words of the model's name */
    int cores;                    /* a part of a chip, or its namesake in a laptop, has fewer */
    double gigabytes;
    rates teraflops;
    const char *source;
} data_sheet;

#define NVIDIA(model) "NVIDIA's data sheet for the " model
#define AMD(model) "AMD's data sheet for the " model
#define V100_SXM {7.8, 15.7, 0, 125}
#define A100 {19.5, 19.5, 156, 312, 312, 0, 624}
#define H100_SXM {66.9, 66.9, 494.7, 989.4, 989.4, 1978.9, 1978.9}
#define H100_NVL {60, 60, 417.5, 835.5, 835.5, 1670.5, 1670.5}
#define MI300X {163.4, 163.4, 653.7, 1307.4, 1307.4, 2614.9, 2614.9}

/* The first that fits counts. */
static const data_sheet data_sheets[] = {
    {"V100S", NULL, 80, 1134, {8.2, 16.4, 0, 130}, NVIDIA("V100S")},
    {"V100", "PCIe", 80, 900, {7, 14, 0, 112}, NVIDIA("V100 PCIe")},
    {"V100", "SXM2", 80, 900, V100_SXM, NVIDIA("V100 SXM2")},
    {"V100", "DGXS", 80, 900, V100_SXM, NVIDIA("DGX Station's V100")},
    {"T4", NULL, 40, 320, {0, 8.1, 0, 65, 0, 0, 130}, NVIDIA("T4")},
    {"A100", "40GB", 108, 1555, A100, NVIDIA("A100 40GB")},
    {"A100", "PCIe", 108, 1935, A100, NVIDIA("A100 80GB PCIe")},
    {"A100", "80GB", 108, 2039, A100, NVIDIA("A100 80GB SXM")},
    {"A100", NULL, 108, 0, A100, NVIDIA("A100")},
    {"A800", NULL, 108, 0, A100, NVIDIA("A800")},
    {"A10", NULL, 72, 600, {0, 31.2, 62.5, 125, 125, 0, 250}, NVIDIA("A10")},
    {"A30", NULL, 56, 933, {10.3, 10.3, 82, 165, 165, 0, 330}, NVIDIA("A30")},
    {"A40", NULL, 84, 696, {0, 37.4, 74.8, 149.7, 149.7, 0, 299.3}, NVIDIA("A40")},
    {"A6000", NULL, 84, 768, {0, 38.7, 77.4, 154.8, 154.8, 0, 309.7}, NVIDIA("RTX A6000")},
    {"RTX", "3090", 82, 936, {0, 35.6, 35.6, 71, 71, 0, 284}, NVIDIA("RTX 3090")},
    {"RTX", "4090", 128, 1008, {0, 82.6, 82.6, 165.2, 165.2, 330.3, 660.6}, NVIDIA("RTX 4090")},
    {"L4", NULL, 58, 300, {0, 30.3, 60, 121, 121, 242.5, 242.5}, NVIDIA("L4")},
    {"L40", NULL, 142, 864, {0, 90.5, 90.5, 181, 181, 362, 362}, NVIDIA("L40")},
    {"L40S", NULL, 142, 864, {0, 91.6, 183, 362, 362, 733, 733}, NVIDIA("L40S")},
    {"H100", "PCIe", 114, 2000, {51.2, 51.2, 378, 756, 756, 1513, 1513}, NVIDIA("H100 PCIe")},
    {"H100", "NVL", 132, 3900, H100_NVL, NVIDIA("H100 NVL")},
    {"H100", "HBM3", 132, 3350, H100_SXM, NVIDIA("H100 SXM")},
    {"H100", NULL, 132, 0, H100_SXM, NVIDIA("H100 SXM")},
    {"H800", NULL, 132, 0, {0, 66.9, 494.7, 989.4, 989.4, 1978.9, 1978.9}, NVIDIA("H800 SXM")},
    {"H200", "NVL", 132, 4800, H100_NVL, NVIDIA("H200 NVL")},
    {"H200", NULL, 132, 4800, H100_SXM, NVIDIA("H200 SXM")},
    {"GH200", NULL, 132, 0, H100_SXM, NVIDIA("GH200")},
    {"H20", NULL, 78, 0, {0, 44, 74, 148, 148, 296, 296}, NVIDIA("H20")},
    {"B200", NULL, 148, 7700, {37, 75, 1125, 2250, 2250, 4500, 4500, 9000}, NVIDIA("HGX B200")},
    {"GB200", NULL, 152, 8000, {40, 80, 1250, 2500, 2500, 5000, 5000, 10000}, NVIDIA("GB200")},
    {"MI210", NULL, 104, 1638, {45.3, 45.3, 0, 181, 181, 0, 181}, AMD("MI210")},
    {"MI250X", NULL, 110, 1638, {47.9, 47.9, 0, 191.5, 191.5, 0, 191.5}, AMD("MI250X, for one of its two dies")},
    {"MI300A", NULL, 228, 5300, {122.6, 122.6, 490.3, 980.6, 980.6, 1961.2, 1961.2}, AMD("MI300A")},
    {"MI300X", NULL, 304, 5300, MI300X, AMD("MI300X")},
    {"MI325X", NULL, 304, 6000, MI300X, AMD("MI325X")},
    {"MI355X", NULL, 256, 8000, {78.6, 157.3, 0, 2516.6, 2516.6, 5033.2, 5033.2, 10066.3}, AMD("MI355X")},
};

static const data_sheet unnamed_mi300 = {.teraflops = MI300X,
                                         .source = AMD("MI300X and MI325X, which have this chip's 304 cores")};

/* What one core does in a cycle. Where models of one capability differ, it is the best one's. */
static const struct {
    bool is_amd;
    int capability;
    rates flops;
} architectures[] = {
    {false, 60, {64, 128, 0, 256}},
    {false, 61, {0, 256}},
    {false, 70, {64, 128, 0, 1024}},
    {false, 75, {0, 128, 0, 1024, 0, 0, 2048}},
    {false, 80, {128, 128, 1024, 2048, 2048, 0, 4096}},
    {false, 86, {0, 256, 512, 1024, 1024, 0, 2048}},
    {false, 89, {0, 256, 512, 1024, 1024, 2048, 2048}},
    {false, 90, {0, 256, 2048, 4096, 4096, 8192, 8192}},
    {false, 100, {128, 256, 4096, 8192, 8192, 16384, 16384, 32768}},
    {true, 94, {256, 256, 1024, 2048, 2048, 4096, 4096}},
    {true, 95, {128, 256, 0, 4096, 4096, 8192, 8192, 16384}},
};

static bool has_word(const char *name, const char *word) {
    for (const char *at = name; (at = strcasestr(at, word)); at++)
        if ((at == name || !isalnum((unsigned char)at[-1])) && !isalnum((unsigned char)at[strlen(word)])) return true;
    return false;
}

static double capability_of(xp_chip chip) { return 10 * chip.major + chip.minor; }

static const data_sheet *find_data_sheet(const char *model, xp_chip chip) {
    if (model && (has_word(model, "MIG") || has_word(model, "Laptop"))) return NULL;
    for (const data_sheet *sheet = data_sheets; model && sheet < data_sheets + XP_COUNT(data_sheets); sheet++)
        if (has_word(model, sheet->family) && (!sheet->variant || has_word(model, sheet->variant)))
            return chip.cores > 0 && chip.cores != sheet->cores ? NULL : sheet;
    return capability_of(chip) == 94 && chip.cores == 304 && !(chip.clock_hz > 0) ? &unnamed_mi300 : NULL;
}

static void set_rates(xp_device *device, const rates of, double scale, const char *source) {
    for (size_t i = XP_FP64; i < XP_PRECISION_COUNT; i++) device->peak_flops_in[i] = of[i - XP_FP64] * scale;
    device->peak_flops = xp_peak_flops(device, XP_FP16);
    device->flops_source = source;
}

static void find_flops(xp_device *device, xp_chip chip, const data_sheet *sheet) {
    if (device->peak_flops > 0 && isfinite(device->peak_flops)) {
        /* A TPU multiplies 32-bit inputs in 16 bits too. */
        bool is_tpu = device->type && strcmp(device->type, "TPU") == 0;
        set_rates(device, (rates){0, is_tpu, 0, 1, 1}, device->peak_flops, "the trace");
        return;
    }
    device->peak_flops = NAN;
    if (sheet) set_rates(device, sheet->teraflops, 1e12, sheet->source);
    if (capability_of(chip) == 90 && chip.cores == 78) return; /* an H20, whose matrix units are slowed */
    for (size_t i = 0; !sheet && chip.cores > 0 && chip.clock_hz > 0 && i < XP_COUNT(architectures); i++)
        if (architectures[i].is_amd == chip.is_amd && architectures[i].capability == capability_of(chip))
            set_rates(device, architectures[i].flops, chip.cores * chip.clock_hz,
                      "the trace's cores and clock, at the rate of their architecture");
}

static void find_bandwidth(xp_device *device, xp_chip chip, const data_sheet *sheet) {
    const double min_of_amd_hbm3 = 4e12;
    if (!(device->peak_memory > 0)) {
        device->peak_memory = sheet && sheet->gigabytes > 0 ? sheet->gigabytes * 1e9 : NAN;
        device->memory_source = sheet && sheet->gigabytes > 0 ? sheet->source : NULL;
    } else if (chip.is_amd && chip.major == 9 && chip.minor >= 4 && chip.cores >= 228 &&
               device->peak_memory < min_of_amd_hbm3) {
        device->peak_memory *= 2;
        device->memory_source = "twice the trace's figure, which counts two of HBM3's four transfers a cycle";
    } else {
        device->memory_source = "the trace";
    }
}

void xp_find_peaks(xp_device *device, xp_chip chip) {
    const data_sheet *sheet = find_data_sheet(device->model, chip);
    find_flops(device, chip, sheet);
    find_bandwidth(device, chip, sheet);
}
