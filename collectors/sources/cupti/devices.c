#include "collectors/sources/cupti/devices.h"

#include "collectors/sources/source_api.h"

#include <cuda_occupancy.h>

static uint64_t used;
static cudaOccDeviceProp limits[XP_MAX_GPUS];

/* 0 if the driver does not know. */
#define ATTRIBUTE(device, name) attribute(device, CU_DEVICE_ATTRIBUTE_##name)

static int attribute(CUdevice device, CUdevice_attribute name) {
    int value = 0;
    return xp_cu.DeviceGetAttribute(&value, name, device) == CUDA_SUCCESS ? value : 0;
}

static cudaOccDeviceProp limits_of(CUdevice device) {
    return (cudaOccDeviceProp){
        .computeMajor = ATTRIBUTE(device, COMPUTE_CAPABILITY_MAJOR),
        .computeMinor = ATTRIBUTE(device, COMPUTE_CAPABILITY_MINOR),
        .maxThreadsPerBlock = ATTRIBUTE(device, MAX_THREADS_PER_BLOCK),
        .maxThreadsPerMultiprocessor = ATTRIBUTE(device, MAX_THREADS_PER_MULTIPROCESSOR),
        .regsPerBlock = ATTRIBUTE(device, MAX_REGISTERS_PER_BLOCK),
        .regsPerMultiprocessor = ATTRIBUTE(device, MAX_REGISTERS_PER_MULTIPROCESSOR),
        .warpSize = ATTRIBUTE(device, WARP_SIZE),
        .sharedMemPerBlock = (size_t)ATTRIBUTE(device, MAX_SHARED_MEMORY_PER_BLOCK),
        .sharedMemPerMultiprocessor = (size_t)ATTRIBUTE(device, MAX_SHARED_MEMORY_PER_MULTIPROCESSOR),
        .numSms = ATTRIBUTE(device, MULTIPROCESSOR_COUNT),
        .sharedMemPerBlockOptin = (size_t)ATTRIBUTE(device, MAX_SHARED_MEMORY_PER_BLOCK_OPTIN),
        .reservedSharedMemPerBlock = (size_t)ATTRIBUTE(device, RESERVED_SHARED_MEMORY_PER_BLOCK),
    };
}

static void state_if_known(int plane, const char *key, int64_t value) {
    if (value > 0) xp_plane_int(plane, key, value);
}

static void describe(int number) {
    CUdevice device;
    xp_plane_string(number, "device_vendor", "Nvidia");
    if (!xp_cu.DeviceGet || xp_cu.DeviceGet(&device, number) != CUDA_SUCCESS) return;
    const cudaOccDeviceProp *own = &limits[number];
    limits[number] = limits_of(device);

    char name[256] = "";
    size_t bytes = 0;
    if (xp_cu.DeviceGetName(name, sizeof name - 1, device) == CUDA_SUCCESS)
        xp_plane_string(number, "gpu_device_name", name);
    xp_cu.DeviceTotalMem_v2(&bytes, device);
    state_if_known(number, "memory_size", (int64_t)bytes);
    state_if_known(number, "core_count", own->numSms);
    state_if_known(number, "clock_rate", ATTRIBUTE(device, CLOCK_RATE));
    state_if_known(number, "compute_cap_major", own->computeMajor);
    if (own->computeMajor) xp_plane_int(number, "compute_cap_minor", own->computeMinor);
    int64_t transfers_a_second = INT64_C(2) * 1000 * ATTRIBUTE(device, MEMORY_CLOCK_RATE);
    state_if_known(number, "memory_bandwidth", transfers_a_second * ATTRIBUTE(device, GLOBAL_MEMORY_BUS_WIDTH) / 8);
}

void xp_gpu_is_used(uint32_t number) {
    if (number >= XP_MAX_GPUS || used >> number & 1) return;
    used |= UINT64_C(1) << number;
    describe((int)number);
}

uint64_t xp_gpus_in_use(void) {
    int count = 0;
    xp_cu.DeviceGetCount(&count);
    for (int number = 0; number < count && number < XP_MAX_GPUS; number++) {
        CUdevice device;
        int is_active = 0;
        if (!(used >> number & 1) && xp_cu.DeviceGet(&device, number) == CUDA_SUCCESS)
            xp_cu.DevicePrimaryCtxGetState(device, &(unsigned){0}, &is_active);
        if (is_active) xp_gpu_is_used((uint32_t)number);
    }
    return used;
}

bool xp_gpu_bus_id(int number, char *id, int size) {
    CUdevice device;
    return xp_cu.DeviceGet(&device, number) == CUDA_SUCCESS &&
           xp_cu.DeviceGetPCIBusId(id, size, device) == CUDA_SUCCESS;
}

double xp_gpu_occupancy(const CUpti_ActivityKernel9 *kernel) {
    double threads = (double)kernel->blockX * kernel->blockY * kernel->blockZ;
    const cudaOccDeviceProp *own = kernel->deviceId < XP_MAX_GPUS ? &limits[kernel->deviceId] : NULL;
    if (!own || threads < 1 || threads > own->maxThreadsPerBlock) return -1;
    /* It ran, so it had leave to use the shared memory that it did. */
    cudaOccFuncAttributes function = {
        .maxThreadsPerBlock = own->maxThreadsPerBlock,
        .numRegs = kernel->registersPerThread,
        .sharedSizeBytes = (size_t)kernel->staticSharedMemory,
        .partitionedGCConfig = PARTITIONED_GC_OFF,
        .shmemLimitConfig = FUNC_SHMEM_LIMIT_OPTIN,
        .maxDynamicSharedSizeBytes = (size_t)kernel->dynamicSharedMemory,
    };
    cudaOccDeviceState state = {
        .cacheConfig = CACHE_PREFER_NONE,
        .carveoutConfig = kernel->isSharedMemoryCarveoutRequested ? kernel->sharedMemoryCarveoutRequested
                                                                  : SHAREDMEM_CARVEOUT_DEFAULT,
    };
    cudaOccResult result;
    if (cudaOccMaxActiveBlocksPerMultiprocessor(&result, own, &function, &state, (int)threads,
                                                (size_t)kernel->dynamicSharedMemory) != CUDA_OCC_SUCCESS ||
        result.activeBlocksPerMultiprocessor < 1)
        return -1;
    int warps = ((int)threads + own->warpSize - 1) / own->warpSize;
    return 100.0 * result.activeBlocksPerMultiprocessor * warps * own->warpSize / own->maxThreadsPerMultiprocessor;
}
