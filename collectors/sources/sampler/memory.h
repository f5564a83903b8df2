/* memory.h: reading a loaded library, which another thread may unload, and whose file may be cut, at any time. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

/* Through the kernel, which fails where we would fault. Sandboxes allow this more often than process_vm_readv. */
static inline bool xp_copy_memory(void *to, uintptr_t from, size_t size) {
    int file = memfd_create("xplainer", MFD_CLOEXEC);
    if (file < 0) return false;
    bool ok = write(file, (const void *)from, size) == (ssize_t)size; // NOLINT(performance-no-int-to-ptr)
    if (ok) ok = pread(file, to, size, 0) == (ssize_t)size;
    close(file);
    return ok;
}
