#include "collectors/sources/nvml.h"

#include "collectors/sources/cupti/devices.h"
#include "collectors/sources/source_api.h"

#include <dlfcn.h>
#include <nvml.h>
#include <stdio.h>
#include <string.h>

/* The newer names of two of these are missing from drivers for CUDA 12. */
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

// clang-format off
#define FUNCTIONS(X) \
    X(Init_v2) X(Shutdown) X(ErrorString) X(DeviceGetHandleByPciBusId_v2) X(DeviceGetUtilizationRates) \
    X(DeviceGetMemoryInfo_v2) X(DeviceGetFieldValues) X(DeviceGetPowerUsage) X(DeviceGetClockInfo) X(DeviceGetTemperature) \
    X(DeviceGetCurrentClocksThrottleReasons)
// clang-format on

#define MEMBER(name) __typeof__(&nvml##name) name; // NOLINT(bugprone-macro-parentheses)
#define FIND(name) found = (api.name = (__typeof__(api.name))dlsym(library, "nvml" #name)) && found;

static struct {
    FUNCTIONS(MEMBER)
} api;

static struct {
    bool was_tried, is_open;
    uint64_t looked_up;
    nvmlDevice_t devices[XP_MAX_GPUS];
} session;

static bool open_library(void) {
    void *library = dlopen("libnvidia-ml.so.1", RTLD_LAZY);
    bool found = true;
    if (library) {
        FUNCTIONS(FIND)
    }
    nvmlReturn_t result = library && found ? api.Init_v2() : NVML_ERROR_LIBRARY_NOT_FOUND;
    if (result != NVML_SUCCESS)
        xp_gpu_warn("no counters of the GPU's utilisation, memory and power: NVML %s%s.",
                    library && found ? "failed: " : "(libnvidia-ml.so.1) is missing or too old",
                    library && found ? api.ErrorString(result) : "");
    return result == NVML_SUCCESS;
}

/* NVML numbers all of the machine's GPUs, and CUDA only those that are visible. */
static nvmlDevice_t look_up(int gpu) {
    char id[NVML_DEVICE_PCI_BUS_ID_BUFFER_SIZE] = "";
    nvmlDevice_t device;
    if (xp_gpu_bus_id(gpu, id, sizeof id) && api.DeviceGetHandleByPciBusId_v2(id, &device) == NVML_SUCCESS)
        return device;
    xp_gpu_warn("no counters of the utilisation, memory and power of GPU %d: NVML does not know it.", gpu);
    return NULL;
}

static void set(int gpu, const char *what, xp_counter_unit unit, double value) {
    char name[64];
    snprintf(name, sizeof name, "GPU %d %s", gpu, what);
    xp_source_counter(XP_SOURCE_DEVICE, name, unit, value, 0);
}

/* The plain call gives a mean over the last second on all GPUs since the A100, but is all that early drivers have. */
static bool read_milliwatts(nvmlDevice_t device, unsigned *milliwatts) {
    enum { POWER_INSTANT = 186 }; /* NVML_FI_DEV_POWER_INSTANT, which the first headers of CUDA 12 lack */
    nvmlFieldValue_t field = {.fieldId = POWER_INSTANT};
    if (api.DeviceGetFieldValues(device, 1, &field) != NVML_SUCCESS || field.nvmlReturn != NVML_SUCCESS)
        return api.DeviceGetPowerUsage(device, milliwatts) == NVML_SUCCESS;
    *milliwatts = field.value.uiVal;
    return true;
}

/* What a GPU does not offer is left out, as utilisation is under MIG. */
static void read_device(int gpu, nvmlDevice_t device) {
    nvmlUtilization_t busy;
    nvmlMemory_v2_t memory = {.version = nvmlMemory_v2}; /* the first version counts what the driver reserves as used */
    unsigned number;
    unsigned long long reasons;
    if (api.DeviceGetUtilizationRates(device, &busy) == NVML_SUCCESS) {
        set(gpu, "utilisation", XP_UNIT_PERCENT, busy.gpu);
        set(gpu, "memory activity", XP_UNIT_PERCENT, busy.memory);
    }
    if (api.DeviceGetMemoryInfo_v2(device, &memory) == NVML_SUCCESS)
        set(gpu, "memory", XP_UNIT_BYTES, (double)memory.used);
    if (read_milliwatts(device, &number)) set(gpu, "power (W)", XP_UNIT_NONE, number / 1e3);
    if (api.DeviceGetClockInfo(device, NVML_CLOCK_SM, &number) == NVML_SUCCESS)
        set(gpu, "SM clock (MHz)", XP_UNIT_NONE, number);
    if (api.DeviceGetClockInfo(device, NVML_CLOCK_MEM, &number) == NVML_SUCCESS)
        set(gpu, "memory clock (MHz)", XP_UNIT_NONE, number);
    if (api.DeviceGetTemperature(device, NVML_TEMPERATURE_GPU, &number) == NVML_SUCCESS)
        set(gpu, "temperature (°C)", XP_UNIT_NONE, number);
    if (api.DeviceGetCurrentClocksThrottleReasons(device, &reasons) != NVML_SUCCESS) return;
    set(gpu, "throttled by power", XP_UNIT_NONE,
        (reasons & (nvmlClocksThrottleReasonSwPowerCap | nvmlClocksThrottleReasonHwPowerBrakeSlowdown)) != 0);
    set(gpu, "throttled by heat", XP_UNIT_NONE,
        (reasons & (nvmlClocksThrottleReasonSwThermalSlowdown | nvmlClocksThrottleReasonHwThermalSlowdown)) != 0);
}

void xp_nvml_read(uint64_t gpus) {
    if (gpus && !session.was_tried) {
        session.was_tried = true;
        session.is_open = open_library();
    }
    for (int gpu = 0; session.is_open && gpu < XP_MAX_GPUS; gpu++) {
        if ((gpus & ~session.looked_up) >> gpu & 1) session.devices[gpu] = look_up(gpu);
        if (session.devices[gpu]) read_device(gpu, session.devices[gpu]);
    }
    session.looked_up |= gpus;
}

void xp_nvml_stop(void) {
    if (session.is_open) api.Shutdown();
    if (session.was_tried) xp_nvml_reset_in_child();
}

void xp_nvml_reset_in_child(void) { memset(&session, 0, sizeof session); }
