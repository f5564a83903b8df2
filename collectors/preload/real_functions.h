/* real_functions.h: reaching the functions that the preloaded library stands in front of. */
#pragma once

#include <stdatomic.h>

#define XP_EXPORT __attribute__((visibility("default")))

/* Other libraries' constructors may call before ours has run, so each is looked up on first use. */
void *xp_find_real(void *_Atomic *slot, const char *name);

static inline void *xp_real(void *_Atomic *slot, const char *name) {
    void *function = atomic_load_explicit(slot, memory_order_relaxed);
    return function ? function : xp_find_real(slot, name);
}

/* Declares the variable real_<name>. */
#define XP_REAL(name)                                                                                                  \
    static void *_Atomic slot_of_##name;                                                                               \
    __typeof__(name) *real_##name = (__typeof__(name) *)xp_real(&slot_of_##name, #name)

/* Set while a thread looks up or records, either of which may come back through the functions here. */
extern _Thread_local int xp_preload_depth __attribute__((tls_model("initial-exec")));
