/* heap.c: records the larger blocks of malloc and its kin, whichever library provides them. */
#include "collectors/preload/real_functions.h"
#include "collectors/sources/source_api.h"

#include <errno.h>
#include <link.h>
#include <malloc.h>
#include <stdlib.h>
#include <sys/auxv.h>

/* The dynamic loader allocates while it rearranges thread-local storage, which recording would then use. */
static uintptr_t loader_start, loader_size;

static int measure_loader(struct dl_phdr_info *library, size_t size, void *unused) {
    (void)size, (void)unused;
    if (library->dlpi_addr != loader_start) return 0;
    for (size_t i = 0; i < library->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &library->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD) loader_size = segment->p_vaddr + segment->p_memsz;
    }
    return 1;
}

__attribute__((constructor)) static void find_loader(void) {
    loader_start = getauxval(AT_BASE);
    if (loader_start) dl_iterate_phdr(measure_loader, NULL);
}

/* Goes by the block's true size, which is all that its free can know. */
static void record(void *block, int64_t bytes, const void *caller) {
    if (!block || xp_preload_depth || (uintptr_t)caller - loader_start < loader_size) return;
    if (malloc_usable_size(block) < atomic_load_explicit(&xp_large_block_bytes, memory_order_relaxed)) return;
    int callers_errno = errno;
    xp_preload_depth++;
    xp_source_memory(XP_SOURCE_HEAP, "malloc", (uintptr_t)block, bytes, 0);
    xp_preload_depth--;
    errno = callers_errno;
}

enum { FREED = -1 };

#define NOTE(block, bytes)                                                                                             \
    (xp_source_is_enabled(XP_SOURCE_HEAP) ? record(block, (int64_t)(bytes), __builtin_return_address(0)) : (void)0)

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */

XP_REAL_SLOT(free);

/* A look-up frees the message of an earlier one that failed, so free must be known by the time there is a message. */
XP_EXPORT void *malloc(size_t size) {
    xp_real(&slot_of_free);
    XP_REAL(malloc);
    void *block = real_malloc(size);
    NOTE(block, size);
    return block;
}

/* Before glibc 2.34, looking a function up calls this, and does without if it fails. */
XP_EXPORT void *calloc(size_t count, size_t size) {
    XP_REAL_SLOT(calloc);
    if (!atomic_load_explicit(&slot_of_calloc.function, memory_order_relaxed) && xp_preload_depth) return NULL;
    void *block = ((__typeof__(calloc) *)xp_real(&slot_of_calloc))(count, size);
    NOTE(block, count * size);
    return block;
}

XP_EXPORT void free(void *block) {
    if (!block) return;
    __typeof__(free) *real_free = (__typeof__(free) *)xp_real(&slot_of_free);
    NOTE(block, FREED);
    real_free(block);
}

XP_EXPORT void *realloc(void *old, size_t size) {
    XP_REAL(realloc);
    NOTE(old, FREED);
    void *block = real_realloc(old, size);
    if (block) NOTE(block, size);
    else if (size)
        NOTE(old, malloc_usable_size(old)); /* NOLINT(clang-analyzer-unix.Malloc): it failed, so `old` lives */
    return block;
}

XP_EXPORT int posix_memalign(void **block, size_t alignment, size_t size) {
    XP_REAL(posix_memalign);
    int failure = real_posix_memalign(block, alignment, size);
    if (!failure) NOTE(*block, size);
    return failure;
}

XP_EXPORT void *aligned_alloc(size_t alignment, size_t size) {
    XP_REAL(aligned_alloc);
    void *block = real_aligned_alloc(alignment, size);
    NOTE(block, size);
    return block;
}

XP_EXPORT void *memalign(size_t alignment, size_t size) {
    XP_REAL(memalign);
    void *block = real_memalign(alignment, size);
    NOTE(block, size);
    return block;
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
