/* The collector reads each record as its oldest version. This compiles only if the newest that the headers have keeps
 * every member that is read in its place. */
#include <cupti.h>

#if CUPTI_API_VERSION >= 130500

#define SAME(old, new, member)                                                                                         \
    _Static_assert(offsetof(CUpti_Activity##old, member) == offsetof(CUpti_Activity##new, member) &&                   \
                       sizeof((CUpti_Activity##old *)0)->member == sizeof((CUpti_Activity##new *)0)->member,           \
                   #member " has moved in " #new)

#define SAME_WORK(old, new)                                                                                            \
    SAME(old, new, start);                                                                                             \
    SAME(old, new, end);                                                                                               \
    SAME(old, new, deviceId);                                                                                          \
    SAME(old, new, streamId);                                                                                          \
    SAME(old, new, correlationId);                                                                                     \
    SAME(old, new, graphId);                                                                                           \
    SAME(old, new, graphNodeId)

SAME_WORK(Kernel9, Kernel13);
SAME(Kernel9, Kernel13, name);
SAME(Kernel9, Kernel13, registersPerThread);
SAME(Kernel9, Kernel13, gridX);
SAME(Kernel9, Kernel13, blockZ);
SAME(Kernel9, Kernel13, staticSharedMemory);
SAME(Kernel9, Kernel13, dynamicSharedMemory);
SAME(Kernel9, Kernel13, sharedMemoryCarveoutRequested);
SAME_WORK(Memcpy5, Memcpy7);
SAME(Memcpy5, Memcpy7, copyKind);
SAME(Memcpy5, Memcpy7, bytes);
SAME_WORK(MemcpyPtoP4, MemcpyPtoP5);
SAME(MemcpyPtoP4, MemcpyPtoP5, dstDeviceId);
SAME_WORK(Memset4, Memset5);
SAME(Memset4, Memset5, memoryKind);
SAME(Memory3, Memory4, timestamp);
SAME(Memory3, Memory4, deviceId);
SAME(Synchronization, Synchronization2, cudaEventId);

#endif
