#include "cli/progress_line.h"

#include "base/load_progress.h"
#include "bridge/python_helper.h"
#include "render/render.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

static struct {
    const char *doing, *name;
    int64_t bytes;
    const xp_loading *loading;
    pthread_t thread;
    sem_t done;
    bool is_running;
    size_t shown_width; /* guarded by stderr's lock */
} progress;

/* With spaces, which even a dumb terminal understands. */
void xp_progress_erase(void) {
    if (progress.shown_width) fprintf(stderr, "\r%*s\r", (int)progress.shown_width, "");
    progress.shown_width = 0;
}

static bool is_in_background(void) {
    pid_t foreground = tcgetpgrp(STDERR_FILENO);
    return foreground > 0 && foreground != getpgrp();
}

static void describe(xp_buffer *out, int seconds) {
    xp_buffer_printf(out, "%s %s", progress.doing, progress.name);
    if (progress.bytes != XP_UNKNOWN) {
        xp_buffer_puts(out, ", ");
        xp_render_cell(out, "_bytes", xp_integer(progress.bytes));
    }
    xp_buffer_printf(out, ": %d s", seconds);
    if (!progress.loading) return;
    xp_buffer_puts(out, ", ");
    xp_loading_describe(progress.loading, out);
}

static void show(int seconds) {
    xp_buffer text = {0}, line = {0};
    xp_helper_progress(&text); /* a helper draws its own line, which says more */
    if (!text.size && !is_in_background()) {
        describe(&text, seconds);
        xp_render_shortened(&line, xp_buffer_string(&text), xp_terminal_at(STDERR_FILENO).columns - 1);
        flockfile(stderr);
        xp_progress_erase();
        fprintf(stderr, "\r%s", xp_buffer_string(&line));
        progress.shown_width = xp_text_width(xp_buffer_text(&line));
        funlockfile(stderr);
    }
    xp_buffer_free(&text);
    xp_buffer_free(&line);
}

static void *count_seconds(void *unused) {
    (void)unused;
    struct timespec next;
    clock_gettime(CLOCK_REALTIME, &next);
    for (int seconds = 1;; seconds++) {
        next.tv_sec++;
        if (sem_timedwait(&progress.done, &next) == 0) return NULL;
        show(seconds);
    }
}

void xp_progress_begin(const char *doing, const char *name, int64_t bytes) {
    if (!isatty(STDERR_FILENO) || sem_init(&progress.done, 0, 0) != 0) return;
    progress.doing = doing;
    progress.name = name;
    progress.bytes = bytes;
    progress.loading = xp_loading_current();
    progress.is_running = pthread_create(&progress.thread, NULL, count_seconds, NULL) == 0;
}

void xp_progress_end(void) {
    if (!progress.is_running) return;
    sem_post(&progress.done);
    pthread_join(progress.thread, NULL);
    sem_destroy(&progress.done);
    progress.is_running = false;
    xp_progress_erase();
}
