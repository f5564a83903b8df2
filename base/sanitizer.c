#include "base/sanitizer.h"

#include <dlfcn.h>
#include <malloc.h>
#include <pthread.h>
#include <sys/auxv.h>

#define IF_PRESENT __attribute__((weak, visibility("default")))

/* NOLINTBEGIN(bugprone-reserved-identifier): the runtimes' names. */
extern void __asan_init(void) IF_PRESENT;
extern void __lsan_init(void) IF_PRESENT;
extern void __msan_init(void) IF_PRESENT;
extern void __tsan_init(void) IF_PRESENT;
extern void AnnotateIgnoreReadsBegin(const char *file, int line) IF_PRESENT;
extern void AnnotateIgnoreReadsEnd(const char *file, int line) IF_PRESENT;
/* NOLINTEND(bugprone-reserved-identifier) */

static bool has_static_runtime, has_static_thread_runtime;

static bool is_in_program(const void *function) {
    Dl_info program, owner;
    const void *entry = (const void *)getauxval(AT_ENTRY); /* NOLINT(performance-no-int-to-ptr) */
    if (!dladdr(entry, &program)) return false;
    if (!dladdr(function, &owner)) return false;
    return owner.dli_fbase == program.dli_fbase;
}

/* A runtime that GCC links into the program exports only the functions that it stands in front of. */
__attribute__((constructor(101))) static void look_for_static_runtime(void) {
    has_static_runtime = is_in_program((void *)pthread_create) && is_in_program((void *)memalign);
    has_static_thread_runtime = has_static_runtime && is_in_program((void *)pthread_cond_signal);
}

bool xp_has_sanitizer(void) { return __asan_init || __lsan_init || __msan_init || __tsan_init || has_static_runtime; }
bool xp_has_thread_sanitizer(void) { return __tsan_init || has_static_thread_runtime; }
bool xp_can_hide_from_sanitizer(void) { return AnnotateIgnoreReadsBegin || !xp_has_thread_sanitizer(); }

#ifdef __SANITIZE_THREAD__
void xp_hide_from_sanitizer(void) {}
void xp_show_to_sanitizer(void) {}
#else
/* Despite the names, they cover writes too. */
void xp_hide_from_sanitizer(void) {
    if (AnnotateIgnoreReadsBegin) AnnotateIgnoreReadsBegin(__FILE__, __LINE__);
}

void xp_show_to_sanitizer(void) {
    if (AnnotateIgnoreReadsEnd) AnnotateIgnoreReadsEnd(__FILE__, __LINE__);
}
#endif
