/* Captures that another process asks for. */
#include "collectors/control/client.h"
#include "tests/collectors/harness.h"

#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static void a_job_captures_for_as_long_as_it_is_asked(void **state) {
    (void)state;
    xp_options options;
    xp_control_client client;
    xp_error err;
    assert_true(xp_options_read(&options, OPTIONS("run", "asked"), &err));
    xp_span_end(xp_span_begin("before"));
    assert_true(xp_control_client_start(&client, getpid(), &options, &err));
    xp_span_end(xp_span_begin("during"));
    assert_true(xp_control_client_stop(&client, &err));
    assert_int_equal(xp_span_begin("after"), 0);
    assert_true(xp_text_ends(xp_buffer_text(&client.folder), "/logs/plugins/profile/asked"));
    load("logs/*/*/asked/*.pb");
    assert_line_is("during");
    xp_buffer_free(&client.folder);
    xp_options_free(&options);
}

static void only_its_user_can_reach_the_socket(void **state) {
    (void)state;
    xp_socket_path path = xp_control_path(getpid());
    struct stat status;
    assert_true(lstat(path.text, &status) == 0 && S_ISSOCK(status.st_mode));
    *strrchr(path.text, '/') = '\0';
    assert_int_equal(lstat(path.text, &status), 0);
    assert_int_equal(status.st_mode & 0777, 0700);
    assert_int_equal(status.st_uid, geteuid());
}

static void a_bad_request_is_refused_and_does_no_harm(void **state) {
    (void)state;
    const xp_text requests[] = {{"capture\0\0levle\0L0\0", 18}, {"dance\0\0", 7}, {"no end", 6}};
    const char *replies[] = {"the nearest is \"level\"", "does not know this request", NULL};
    for (size_t i = 0; i < XP_COUNT(requests); i++) {
        xp_error err;
        xp_option_list reply = {0};
        int socket = xp_control_connect(getpid(), &err);
        assert_int_equal(write(socket, requests[i].data, requests[i].size), requests[i].size);
        assert_int_equal(xp_control_receive(socket, INT64_MAX, &reply), replies[i] != NULL);
        if (reply.list && replies[i]) assert_non_null(strstr(reply.list[1], replies[i]));
        xp_option_list_free(&reply);
        close(socket);
    }
    assert_int_equal(count_files("logs"), 0);
}

typedef struct {
    pid_t pid;
    int input;
    FILE *output;
} child;

/* Returns once the child has taken this many more steps. */
static void follow(const child *job, int steps) {
    char line[32];
    while (steps--) assert_non_null(fgets(line, sizeof line, job->output));
}

static child start_child(void) {
    int input[2], output[2];
    if (pipe2(input, O_CLOEXEC) || pipe2(output, O_CLOEXEC)) abort();
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, input[0], STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output[1], STDOUT_FILENO);
    child job = {.input = input[1], .output = fdopen(output[0], "r")};
    char *words[] = {LOOPING_COMMAND, NULL};
    assert_int_equal(posix_spawnp(&job.pid, words[0], &actions, NULL, words, environ), 0);
    posix_spawn_file_actions_destroy(&actions);
    close(input[0]);
    close(output[1]);
    follow(&job, 1);
    return job;
}

static void end_child(const child *job) {
    int status;
    close(job->input);
    assert_int_equal(waitpid(job->pid, &status, 0), job->pid);
    assert_int_equal(status, 0);
    fclose(job->output);
}

static void load_child(const child *job) {
    char pattern[64];
    snprintf(pattern, sizeof pattern, "logs/*/*/run/*_p%d.xplane.pb", job->pid);
    load(pattern);
}

static void children_old_and_new_join_and_leave_with_their_parent(void **state) {
    (void)state;
    child old = start_child();
    xp_capture *capture = start_capture();
    child brief = start_child(), new = start_child();
    follow(&brief, 50);
    end_child(&brief);
    assert_true(xp_capture_stop(capture));

    assert_int_equal(count_files("logs/*/*/run/*"), 4);
    load_child(&old);
    assert_true(count_events(THREADS, "train") > 0);
    assert_int_equal(count_events(THREADS, "loop"), 0);
    assert_int_equal(count_events(COUNTERS, "Machine memory"), 0);
    load_child(&new);
    assert_true(count_events(THREADS, "train") > 0);
    load_child(&brief);
    assert_true(count_events(THREADS, "train") > 0);

    assert_true(xp_capture_stop(xp_capture_start(OPTIONS("logdir", "alone", "children", "0"))));
    assert_int_equal(count_files("alone/*/*/*/*"), 1);
    end_child(&old);
    end_child(&new);
    assert_int_equal(count_files(xp_control_path(old.pid).text), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(a_job_captures_for_as_long_as_it_is_asked),
        scratch_test(only_its_user_can_reach_the_socket),
        scratch_test(a_bad_request_is_refused_and_does_no_harm),
        scratch_test(children_old_and_new_join_and_leave_with_their_parent),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
