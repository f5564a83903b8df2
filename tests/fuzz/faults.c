/* usage: faults BUNDLE...
 *
 * Exercises each bundle again and again, failing one more allocation, read or write in turn. The sanitizers watch for
 * crashes and leaks; and a failure that nothing reports must have changed no result. */
#include "base/buffer.h"
#include "tests/fuzz/bundle.h"
#include "tests/fuzz/exercise.h"
#include "tests/support/one_core.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* The sanitizers' headers do not come with clang-tidy. */
void __sanitizer_print_stack_trace(void);   // NOLINT(*-reserved-identifier,cert-dcl*)
int __lsan_do_recoverable_leak_check(void); // NOLINT(*-reserved-identifier,cert-dcl*)

static long calls, failing_call;
static bool shows_call;

static bool fails(int cause) {
    if (!failing_call || ++calls != failing_call) return false;
    if (shows_call) __sanitizer_print_stack_trace();
    errno = cause;
    return true;
}

/* NOLINTBEGIN(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp, bugprone-macro-parentheses) */
#define WRAP(type, name, parameters, arguments, cause, failure)                                                        \
    type __real_##name parameters;                                                                                     \
    type __wrap_##name parameters { return fails(cause) ? (failure) : __real_##name arguments; }

WRAP(void *, malloc, (size_t size), (size), ENOMEM, NULL)
WRAP(void *, calloc, (size_t count, size_t size), (count, size), ENOMEM, NULL)
WRAP(void *, realloc, (void *old, size_t size), (old, size), ENOMEM, NULL)
WRAP(char *, strdup, (const char *text), (text), ENOMEM, NULL)
WRAP(ssize_t, pread, (int fd, void *bytes, size_t size, off_t at), (fd, bytes, size, at), EIO, -1)
WRAP(ssize_t, read, (int fd, void *bytes, size_t size), (fd, bytes, size), EIO, -1)
WRAP(ssize_t, write, (int fd, const void *bytes, size_t size), (fd, bytes, size), ENOSPC, -1)
/* NOLINTEND(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp, bugprone-macro-parentheses) */

static int open_descriptors(void) {
    int count = 0;
    DIR *folder = opendir("/proc/self/fd");
    while (folder && readdir(folder)) count++; // NOLINT(concurrency-mt-unsafe)
    if (folder) closedir(folder);
    return count;
}

static outcome exercise_failing(const char *folder, long call) {
    calls = 0, failing_call = call;
    outcome result = exercise_runs(folder);
    failing_call = 0;
    return result;
}

static bool survives(const char *path) {
    static char bytes[1 << 20];
    FILE *file = fopen(path, "re");
    if (!file) return perror(path), false;
    const char *folder = unpack_bundle((xp_text){bytes, fread(bytes, 1, sizeof bytes, file)});
    fclose(file);
    outcome sound = exercise_runs(folder);
    int descriptors = open_descriptors();
    bool ok = true;
    for (long call = 1;; call++) {
        outcome result = exercise_failing(folder, call);
        if (calls < call) break;
        bool is_silent = result.is_whole && result.digest != sound.digest && result.complaints == sound.complaints;
        if (!is_silent && open_descriptors() == descriptors) continue;
        fprintf(stderr, "%s: failing this %s\n", path, is_silent ? "changes a result silently" : "leaks a descriptor");
        shows_call = true;
        exercise_failing(folder, call);
        shows_call = ok = false;
        descriptors = open_descriptors();
    }
    printf("%s: %ld faults\n", path, calls);
    return !__lsan_do_recoverable_leak_check() && ok;
}

int main(int count, char **words) {
    bool ok = true;
    use_one_core();
    for (int i = 1; i < count; i++) ok &= survives(words[i]);
    return !ok;
}
