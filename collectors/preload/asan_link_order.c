/* asan_link_order.c: lets a program that is built with AddressSanitizer start behind this library.
 *
 * The shared runtime ends the program unless it is first in the list of libraries, for fear of one that would keep
 * calls from it. This one passes every call on. The runtime looks before any constructor runs, so until ours does, we
 * leave ourselves out of the list. Switching the check off instead would take the job's ASAN_OPTIONS or its default
 * options. */
#include "collectors/preload/real_functions.h"

#include <link.h>
#include <stdbool.h>

typedef int visitor(struct dl_phdr_info *library, size_t size, void *context);

typedef struct {
    visitor *visit;
    void *context;
} listing;

static atomic_bool has_started;

__attribute__((constructor(101))) static void note_start(void) { has_started = true; }

static bool is_this_library(const struct dl_phdr_info *library) {
    for (size_t i = 0; i < library->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &library->dlpi_phdr[i];
        if (segment->p_type == PT_DYNAMIC) return library->dlpi_addr + segment->p_vaddr == (ElfW(Addr))_DYNAMIC;
    }
    return false;
}

static int visit_others(struct dl_phdr_info *library, size_t size, void *context) {
    const listing *callers = context;
    return is_this_library(library) ? 0 : callers->visit(library, size, callers->context);
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
XP_EXPORT int dl_iterate_phdr(visitor *visit, void *context) {
    XP_REAL(dl_iterate_phdr);
    if (has_started) return real_dl_iterate_phdr(visit, context);
    return real_dl_iterate_phdr(visit_others, &(listing){visit, context});
}
