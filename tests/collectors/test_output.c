/* Options, and where the file goes. */
#include "tests/collectors/harness.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static void capture_with(const char *const *options) {
    xp_capture *capture = xp_capture_start(options);
    assert_non_null(capture);
    assert_true(xp_capture_stop(capture));
}

static void assert_refused(const char *const *options, const char *message) {
    assert_null(xp_capture_start(options));
    assert_string_equal(xp_last_error(), message);
}

static char host[HOST_NAME_MAX + 1];

static void the_default_is_logs_and_the_time(void **state) {
    (void)state;
    capture_with(NULL);
    load("logs/plugins/profile/2???_??_??_??_??_?[0-9]/*.xplane.pb");
    assert_int_equal(loaded->n_hostnames, 1);
    assert_string_equal(loaded->hostnames[0], host);
}

static void code_wins_over_the_environment(void **state) {
    (void)state;
    setenv("XPLAINER_LOGDIR", "outer/logs", 1);
    setenv("XPLAINER_RUN", "variable", 1);
    setenv("XPLAINER_BUFFER_MB", "nonsense", 1);
    capture_with(OPTIONS("logdir", NULL, "run", "code", "buffer_mb", "1"));
    capture_with(OPTIONS("run", "", "buffer_mb", "1024"));
    load("outer/logs/plugins/profile/code/*");
    load("outer/logs/plugins/profile/variable/*");
}

static void the_launcher_names_the_run_and_rank(void **state) {
    (void)state;
    setenv("TORCHELASTIC_RUN_ID", "none", 1);
    setenv("SLURM_JOB_ID", "417", 1);
    setenv("SLURM_PROCID", "3", 1);
    capture_with(NULL);
    load("logs/plugins/profile/417/*_r3.xplane.pb");
    setenv("TORCHELASTIC_RUN_ID", "../my:job", 1);
    setenv("RANK", "0", 1);
    capture_with(NULL);
    load("logs/plugins/profile/_._my_job/*_r0.xplane.pb");
}

static void no_file_is_overwritten(void **state) {
    (void)state;
    const char *names[] = {"first", "second", "third"};
    for (size_t i = 0; i < XP_COUNT(names); i++) {
        xp_capture *capture = start_capture();
        xp_span_begin(names[i]);
        assert_true(xp_capture_stop(capture));
    }
    char paths[3][200];
    snprintf(paths[0], sizeof paths[0], "logs/*/*/run/%s.xplane.pb", host);
    snprintf(paths[1], sizeof paths[1], "logs/*/*/run/%s_p%d.xplane.pb", host, getpid());
    snprintf(paths[2], sizeof paths[2], "logs/*/*/run/%s_p%d_2.xplane.pb", host, getpid());
    for (size_t i = 0; i < XP_COUNT(names); i++) {
        load(paths[i]);
        assert_int_equal(count_events(THREADS, names[i]), 1);
    }
    assert_int_equal(count_files("logs/*/*/run/*"), 3);
}

static void a_file_that_another_is_writing_is_left_alone(void **state) {
    (void)state;
    capture_with(OPTIONS("run", "run"));
    char finished[200], partial[220];
    snprintf(finished, sizeof finished, "logs/plugins/profile/run/%s.xplane.pb", host);
    snprintf(partial, sizeof partial, "%s.partial", finished);
    assert_int_equal(rename(finished, partial), 0);
    capture_with(OPTIONS("run", "run"));
    assert_int_equal(count_files(partial), 1);
    load("logs/*/*/run/*_p*.xplane.pb");
}

static void the_job_may_move_and_clear_its_logdir(void **state) {
    (void)state;
    xp_capture *capture = start_capture();
    assert_int_equal(rename("logs", "old"), 0);
    assert_int_equal(chdir("old"), 0);
    assert_true(xp_capture_stop(capture));
    load("../logs/plugins/profile/run/*");
}

static void mistakes_are_explained(void **state) {
    (void)state;
    assert_refused(OPTIONS("log_dir", "x"), "unknown option \"log_dir\"; the nearest is \"logdir\"");
    assert_refused(OPTIONS("buffer", "1"), "unknown option \"buffer\"; the nearest is \"buffer_mb\"");
    assert_refused(OPTIONS("rum", "x"), "unknown option \"rum\"; the nearest is \"run\"");
    assert_refused(OPTIONS("run", ".."), "run: expected the name of one folder, not the path \"..\"");
    assert_refused(OPTIONS("run", "a/b"), "run: expected the name of one folder, not the path \"a/b\"");
    assert_refused(OPTIONS("buffer_mb", "0"), "buffer_mb: expected a whole number from 1 to 1024, not \"0\"");

    static char deep[PATH_MAX + 1];
    memset(deep, 'd', PATH_MAX);
    assert_refused(OPTIONS("logdir", deep), "logdir: longer than 4095 bytes");
    assert_refused(OPTIONS("logdir", deep + 1), "the logdir's path is too long");
    assert_int_equal(mknod("file", S_IFREG | 0600, 0), 0);
    assert_refused(OPTIONS("logdir", "file"), "cannot create file/plugins: Not a directory");
    setenv("XPLAINER_BUFFER_MB", "1025", 1);
    assert_refused(NULL, "XPLAINER_BUFFER_MB: expected a whole number from 1 to 1024, not \"1025\"");

    assert_int_equal(count_files("logs"), 0);
    assert_true(xp_capture_stop(NULL));
    assert_string_equal(xp_last_error(), "");
}

static void captures_that_overlap_never_share_a_host(void **state) {
    (void)state;
    xp_capture *captures[] = {xp_capture_start(NULL), xp_capture_start(NULL), start_capture(), start_capture()};
    for (size_t i = 0; i < XP_COUNT(captures); i++) assert_true(xp_capture_stop(captures[i]));
    assert_int_equal(count_files("logs/*/*/2*"), 2);
    assert_int_equal(count_files("logs/*/*/run/*_2.xplane.pb"), 1);
    assert_int_equal(count_files("logs/*/*/*/*_p*"), 0);
}

static const char *const injections[] = {"CUDA_INJECTION64_PATH", "NVTX_INJECTION64_PATH"};

static void injection_variables_last_as_long_as_any_capture(void **state) {
    (void)state;
    char **after_first_round = NULL;
    for (size_t i = 0; i < XP_COUNT(injections); i++) unsetenv(injections[i]);
    for (int round = 0; round < 3; round++) {
        xp_capture *first = xp_capture_start(NULL), *second = xp_capture_start(NULL);
        assert_true(xp_capture_stop(first));
        for (size_t i = 0; i < XP_COUNT(injections); i++) assert_non_null(getenv(injections[i]));
        assert_true(xp_capture_stop(second));
        for (size_t i = 0; i < XP_COUNT(injections); i++) assert_null(getenv(injections[i]));
        if (!round) after_first_round = environ;
        assert_ptr_equal(environ, after_first_round); /* so that captures do not leak copies of it */
    }
}

static void the_jobs_own_variables_stay(void **state) {
    (void)state;
    setenv(injections[0], "/their/libxplainer.so", 1);
    xp_capture *capture = xp_capture_start(NULL);
    setenv(injections[1], "/their/tool.so", 1);
    assert_true(xp_capture_stop(capture));
    assert_string_equal(getenv(injections[0]), "/their/libxplainer.so");
    assert_string_equal(getenv(injections[1]), "/their/tool.so");
    for (size_t i = 0; i < XP_COUNT(injections); i++) unsetenv(injections[i]);
}

static void write_config(const char *bytes, size_t size) {
    FILE *file = fopen("config.json", "wb");
    if (!file) abort();
    fwrite(bytes, 1, size, file);
    fclose(file);
    setenv("XPLAINER_CONFIG", "config.json", 1);
}

#define CONFIG(literal) write_config(literal, sizeof(literal) - 1)

static void the_config_file_comes_after_the_variables(void **state) {
    (void)state;
    CONFIG("\xef\xbb\xbf{\r\n// why\r\n\"logdir\": \"caf\\u00e9\\ud83d\\ude00\\/x\", \"run\": \"file\", /* */\r\n"
           "\"children\": false, \"delay\": 0e0, \"level\": null,\r\n}\r\n");
    capture_with(NULL);
    load("caf\u00e9\U0001F600/x/plugins/profile/file/*");
    CONFIG("\xff\xfe{\0\"\0r\0u\0n\0\"\0:\0\"\0\xe9\0\"\0}\0");
    capture_with(NULL);
    load("logs/plugins/profile/\u00e9/*");
    CONFIG("\xfe\xff\0{\0\"\0r\0u\0n\0\"\0:\0\"\xd8\x3d\xde\0\0\"\0}");
    capture_with(NULL);
    load("logs/plugins/profile/\U0001F600/*");
    CONFIG("{\"run\": 1.10}");
    capture_with(NULL);
    load("logs/plugins/profile/1.10/*");
    CONFIG("{\"run\": 2027-01-02, \"duration\": .5, \"delay\": +0, \"logdir\": \"a\\\\unet\"}");
    capture_with(NULL);
    load("a?unet/plugins/profile/2027-01-02/*");
    CONFIG("{\"run\": \"file\"}");
    setenv("XPLAINER_RUN", "variable", 1);
    capture_with(NULL);
    load("logs/plugins/profile/variable/*");
}

static void mistakes_in_the_config_file_and_variables_are_explained(void **state) {
    (void)state;
    CONFIG("{\"levle\": \"L0\"}");
    assert_refused(NULL, "config.json: unknown option \"levle\"; the nearest is \"level\"");
    CONFIG("{\"level\": 3}");
    assert_refused(NULL, "config.json: level: expected one of L0|L1|L2, not \"3\"");
    CONFIG("{\n\"run\": \"a\"\n\"level\": \"L0\"}");
    assert_refused(NULL, "config.json: line 3: expected a comma or a closing brace");
    CONFIG("{\"run\": [1]}");
    assert_refused(NULL, "config.json: line 1: expected a string in double quotes, a number, true, false or null");
    CONFIG("{\"run\": \"a\\");
    assert_refused(NULL, "config.json: line 1: expected an escape such as \\\\ or \\u00e9");
    CONFIG("{\n\"logdir\": \"C:\\logs\"}");
    assert_refused(NULL, "config.json: line 2: expected an escape such as \\\\ or \\u00e9");
    CONFIG("{\"logdir\": \"logs\\unet_runs\"}");
    assert_refused(NULL, "config.json: line 1: expected an escape such as \\\\ or \\u00e9");
    CONFIG("{\"logdir\": \"a\\u0000b\"}");
    assert_refused(NULL, "config.json: line 1: expected an escape such as \\\\ or \\u00e9");
    CONFIG("{\"run\": \"a,\n\"level\": \"L0\"}");
    assert_refused(NULL, "config.json: line 1: expected the string's closing quote");
    CONFIG("");
    assert_refused(NULL, "config.json: line 1: expected an object, such as {\"logdir\": \"logs\"}");
    setenv("XPLAINER_CONFIG", "absent.json", 1);
    assert_refused(NULL, "absent.json: cannot be opened: No such file or directory");
    unsetenv("XPLAINER_CONFIG");

    assert_refused(OPTIONS("delay", "nan"), "delay: expected 0 or a number from 0.001 to 31622400, not \"nan\"");
    setenv("XPLAINER_LOG_DIR", "x", 1);
    assert_refused(NULL, "unknown variable XPLAINER_LOG_DIR; the nearest is XPLAINER_LOGDIR");
    unsetenv("XPLAINER_LOG_DIR");
}

int main(void) {
    gethostname(host, sizeof host);
    const struct CMUnitTest tests[] = {
        scratch_test(the_default_is_logs_and_the_time),
        scratch_test(code_wins_over_the_environment),
        scratch_test(the_launcher_names_the_run_and_rank),
        scratch_test(no_file_is_overwritten),
        scratch_test(a_file_that_another_is_writing_is_left_alone),
        scratch_test(the_job_may_move_and_clear_its_logdir),
        scratch_test(mistakes_are_explained),
        scratch_test(captures_that_overlap_never_share_a_host),
        scratch_test(injection_variables_last_as_long_as_any_capture),
        scratch_test(the_jobs_own_variables_stay),
        scratch_test(the_config_file_comes_after_the_variables),
        scratch_test(mistakes_in_the_config_file_and_variables_are_explained),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
