/* real_functions.h: reaching the functions that the preloaded library stands in front of. */
#pragma once

#include <stdatomic.h>

#define XP_EXPORT __attribute__((visibility("default")))

typedef struct {
    void *_Atomic function;
    const char *name;
} xp_real_slot;

/* Declares the variable slot_of_<called>. */
#define XP_REAL_SLOT(called)                                                                                           \
    static xp_real_slot slot_of_##called __attribute__((section("xp_real_slots"))) = {.name = #called}

/* Other libraries' constructors may call before ours has run, so the slots are filled on first use. */
void *xp_find_real(xp_real_slot *wanted);

static inline void *xp_real(xp_real_slot *slot) {
    void *function = atomic_load_explicit(&slot->function, memory_order_relaxed);
    return function ? function : xp_find_real(slot);
}

/* Declares the variable real_<name>. */
#define XP_REAL(name)                                                                                                  \
    XP_REAL_SLOT(name);                                                                                                \
    __typeof__(name) *real_##name = (__typeof__(name) *)xp_real(&slot_of_##name)

/* Set while a thread looks up or records, either of which may come back through the functions here. */
extern _Thread_local int xp_preload_depth __attribute__((tls_model("initial-exec")));
