/* Native stacks, against glibc's own unwinder and planted work. */
#include "collectors/buffer/clock.h"
#include "collectors/sources/sampler/code_map.h"
#include "collectors/sources/sampler/sampling_signal.h"
#include "tests/collectors/harness.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/sendfile.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

static const char *stack_top;
static xp_buffer described;
static int glibc_depth;
static volatile int sink;

#define OWN_FRAME __attribute__((noinline, no_sanitize_address))

OWN_FRAME static void describe(uintptr_t copy_end) {
    ucontext_t context;
    getcontext(&context);
    xp_registers registers = xp_registers_in(&context);
    size_t size = copy_end - registers.sp;
    volatile char *copy = malloc(size);
    for (size_t i = 0; copy && i < size; i++)
        copy[i] = ((const volatile char *)stack_top)[registers.sp - (uintptr_t)stack_top + i];
    xp_code_map code = {0};
    xp_code_refresh(&code);
    xp_buffer_free(&described);
    xp_code_describe_stack(&code, registers, &(xp_stack_copy){registers.sp, size, (const char *)copy}, &described);
    xp_code_free(&code);
    free((void *)copy);
    void *frames[64];
    glibc_depth = backtrace(frames, XP_COUNT(frames));
}

/* Each of these needs another kind of rule. */

OWN_FRAME static void with_large_frame(bool is_cut) {
    volatile char room[5000];
    room[sink] = 1;
    describe(is_cut ? (uintptr_t)room : (uintptr_t)stack_top);
    sink = room[0] - 1;
}

OWN_FRAME static void with_realigned_stack(bool is_cut) {
    _Alignas(256) volatile char aligned[8];
    volatile char *varying = __builtin_alloca((size_t)sink + 8);
    aligned[0] = varying[0] = 0;
    with_large_frame(is_cut);
    sink = aligned[0] + varying[0];
}

OWN_FRAME static int called_by_the_c_library(const void *left, const void *right) {
    with_realigned_stack(*(const bool *)left);
    return left == right;
}

static const char *stack_in_callback(bool is_cut) {
    bool items[] = {is_cut, is_cut};
    qsort(items, XP_COUNT(items), sizeof *items, called_by_the_c_library);
    return xp_buffer_string(&described);
}

static void the_stack_has_glibcs_frames_with_their_names(void **state) {
    (void)state;
    const char *stack = stack_in_callback(false);
    assert_true(xp_text_starts(xp_text_of(stack), "_start (test_sampler)\n"));
    assert_non_null(strstr(stack, "\nmain (test_sampler)\n"));
    assert_true(xp_text_ends(xp_text_of(stack), "\ncalled_by_the_c_library (test_sampler)\n"
                                                "with_realigned_stack (test_sampler)\n"
                                                "with_large_frame (test_sampler)\n"
                                                "describe (test_sampler)"));
    int depth = 1;
    for (; *stack; stack++) depth += *stack == '\n';
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
    depth++; /* the sanitizer's own backtrace */
#endif
    assert_int_equal(depth, glibc_depth);
}

static void a_stack_that_is_cut_says_so(void **state) {
    (void)state;
    assert_string_equal(stack_in_callback(true), "[unknown callers]\n"
#ifdef __aarch64__ /* where a function keeps its return address below its variables, and so before the cut */
                                                 "with_realigned_stack (test_sampler)\n"
#endif
                                                 "with_large_frame (test_sampler)\ndescribe (test_sampler)");
}

static void copy_file(const char *from, const char *to) {
    int source = open(from, O_RDONLY), target = open(to, O_WRONLY | O_CREAT | O_EXCL, 0700);
    assert_true(sendfile(target, source, NULL, 1 << 24) > 0);
    close(source);
    close(target);
}

static void (*change_library)(void);

OWN_FRAME static void called_by_the_library(void) {
    if (change_library) change_library();
    describe((uintptr_t)stack_top);
    sink = 0;
}

/* What follows the test's own frames, up to the callback, with a copy of jobs/inlining.c loaded. */
OWN_FRAME static const char *stack_in_library(void (*change)(void)) {
    copy_file(INLINING_LIBRARY, "copy.so");
    void *library = dlopen("./copy.so", RTLD_NOW);
    void (*outer)(void (*)(void));
    *(void **)&outer = dlsym(library, "outer");
    change_library = change;
    outer(called_by_the_library);
    dlclose(library);
    char *stack = (char *)xp_buffer_string(&described), *end = strstr(stack, "\ncalled_by_the_library (");
    assert_non_null(end);
    *end = '\0';
    static const char caller[] = "\nstack_in_library (test_sampler)\n";
    const char *start = strstr(stack, caller);
    assert_non_null(start);
    return start + strlen(caller);
}

static void debug_information_gives_lines_and_inlined_frames(void **state) {
    (void)state;
    assert_string_equal(stack_in_library(NULL),
                        "outer (inlining.c:300)\nmiddle (inlining.c:200)\ninner (inlining.c:100)");
}

static void replace_library(void) {
    unlink("copy.so");
    copy_file("/proc/self/exe", "copy.so");
}

static void a_replaced_library_is_unwound_but_gets_no_other_files_names(void **state) {
    (void)state;
    xp_text frames = xp_text_of(stack_in_library(replace_library));
    assert_true(xp_text_starts(frames, "0x") && xp_text_ends(frames, " (copy.so)") && !xp_text_has(frames, "\n"));
}

/* The library is never touched again, since that would fault: hence the child, which runs no destructors. */
static void a_library_that_is_cut_to_nothing_does_no_harm(void **state) {
    (void)state;
    copy_file(INLINING_LIBRARY, "copy.so");
    pid_t child = fork();
    if (!child) {
        signal(SIGBUS, SIG_DFL);
        xp_registers registers = {.pc = (uintptr_t)dlsym(dlopen("./copy.so", RTLD_NOW), "outer")};
        xp_code_map read = {0}, listed = {0}, unlisted = {0};
        xp_buffer out = {0};
        xp_code_refresh(&read);
        xp_code_refresh(&listed);
        xp_code_describe_stack(&read, registers, &(xp_stack_copy){0}, &out);
        if (truncate("copy.so", 0) != 0) _exit(2);
        xp_code_refresh(&unlisted);
        registers.pc++;
        xp_code_describe_stack(&read, registers, &(xp_stack_copy){0}, &out);
        xp_code_describe_stack(&listed, registers, &(xp_stack_copy){0}, &out);
        xp_code_describe_stack(&unlisted, registers, &(xp_stack_copy){0}, &out);
        _exit(!xp_text_has(xp_buffer_text(&out), "[unnamed] (copy.so)"));
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

static void any_registers_and_stack_are_safe_to_follow(void **state) {
    (void)state;
    uintptr_t words[64], code_start = (uintptr_t)describe;
    xp_code_map code = {0};
    xp_code_refresh(&code);
    for (uint64_t seed = 1; seed <= 3000; seed++) {
        for (size_t i = 0; i < XP_COUNT(words); i++) {
            uint64_t dice = xp_hash_pair(seed, i);
            words[i] = dice % 3 == 0   ? dice
                       : dice % 3 == 1 ? code_start + dice / 3 % 50000
                                       : 4096 + dice / 3 % sizeof words;
        }
        xp_buffer_free(&described);
        xp_code_describe_stack(&code, (xp_registers){words[0] | 1, 4096, words[1], 0},
                               &(xp_stack_copy){4096, sizeof words, (const char *)words}, &described);
        assert_true(described.size > 0 && !described.failed);
    }
    xp_code_free(&code);
}

static void run_for_ms(int64_t ms) {
    for (int64_t until = xp_clock_ns(CLOCK_THREAD_CPUTIME_ID) + ms * XP_NS_PER_MS;
         xp_clock_ns(CLOCK_THREAD_CPUTIME_ID) < until;)
        continue;
}

static int64_t sampled_ms(void) {
    int64_t weight_ns = 0;
    const Xp__XLine *line = loaded->planes[SAMPLES]->lines[0];
    for (size_t i = 0; i < line->n_events; i++)
        weight_ns += find_stat(SAMPLES, line->events[i], "weight_ns")->int64_value;
    return weight_ns / XP_NS_PER_MS;
}

static void samples_stand_for_running_time_and_never_cut_a_sleep(void **state) {
    (void)state;
    xp_capture *capture = xp_capture_start(OPTIONS("run", "run", "mode", "sample", "rate", "1000"));
    assert_int_equal(nanosleep(&(struct timespec){0, 300 * XP_NS_PER_MS}, NULL), 0);
    run_for_ms(400);
    stop_and_load(capture);
    assert_in_range(sampled_ms(), 360, 440);
}

static atomic_int signal_count;

static void count_signal(int number) {
    (void)number;
    signal_count++;
}

static void the_job_may_take_any_signal_at_any_time(void **state) {
    (void)state;
    struct sigaction usual[NSIG];
    xp_capture *capture = xp_capture_start(OPTIONS("run", "run", "mode", "sample", "rate", "1000"));
    run_for_ms(100);
    for (int number = 1; number < NSIG; number++)
        sigaction(number, &(struct sigaction){.sa_handler = count_signal}, &usual[number]);
    run_for_ms(300);
    for (int number = 1; number < NSIG; number++) sigaction(number, &usual[number], NULL);
    stop_and_load(capture);
    assert_int_equal(signal_count, 0);
    assert_ptr_equal(usual[SIGURG].sa_handler, SIG_DFL);
    assert_in_range(sampled_ms(), 340, 440);
}

/* The C library has each thread change its own ids, by the signal that we share. */
static void setuid_still_reaches_every_thread(void **state) {
    (void)state;
    xp_capture *capture = xp_capture_start(OPTIONS("run", "run", "mode", "sample", "rate", "1000"));
    for (int i = 0; i < 10; i++) {
        run_for_ms(40);
        assert_int_equal(setuid(getuid()), 0);
    }
    stop_and_load(capture);
    assert_int_equal(loaded->planes[SAMPLES]->n_lines, 1);
}

int main(int argc, char **argv) {
    (void)argc;
    stack_top = (const char *)argv;
    if (!xp_libdw_load()) return 1;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_stack_has_glibcs_frames_with_their_names),
        cmocka_unit_test(a_stack_that_is_cut_says_so),
        scratch_test(debug_information_gives_lines_and_inlined_frames),
        scratch_test(a_replaced_library_is_unwound_but_gets_no_other_files_names),
        scratch_test(a_library_that_is_cut_to_nothing_does_no_harm),
        cmocka_unit_test(any_registers_and_stack_are_safe_to_follow),
        scratch_test(samples_stand_for_running_time_and_never_cut_a_sleep),
        scratch_test(the_job_may_take_any_signal_at_any_time),
        scratch_test(setuid_still_reaches_every_thread),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
