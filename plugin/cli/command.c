#include "cli/command.h"

#include "cli/progress_line.h"
#include "render/render.h"
#include "secrets/filter.h"
#include "store/memory_budget.h"

#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

const xp_flag *xp_find_flag(const xp_command *command, const char *name) {
    const xp_flag *flag = command->flags;
    while (flag->name && strcmp(flag->name, name) != 0) flag++;
    return flag;
}

const char *xp_flag_value(const xp_arguments *arguments, const char *name) {
    return arguments->values[xp_find_flag(arguments->command, name) - arguments->command->flags];
}

bool xp_flag_number(const xp_arguments *arguments, const char *name, double max, double *out, xp_error *err) {
    const char *text = xp_flag_value(arguments, name);
    char *end = NULL;
    if (text) *out = strtod(text, &end);
    return !text || (*text && !*end && *out >= 0 && *out <= max) ||
           xp_fail(err, XP_INVALID, "--%s should be a number from 0 to %.0f, not \"%s\"", name, max, text);
}

const char *xp_scheduler_flag(const xp_arguments *arguments) {
    const char *address = xp_flag_value(arguments, "scheduler");
    return address && *address ? address : NULL;
}

static struct rlimit usual_file_limit;

void xp_allow_many_files(void) {
    if (getrlimit(RLIMIT_NOFILE, &usual_file_limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){usual_file_limit.rlim_max, usual_file_limit.rlim_max});
}

void xp_restore_file_limit(void) {
    if (usual_file_limit.rlim_max) setrlimit(RLIMIT_NOFILE, &usual_file_limit);
}

void xp_print_message(const char *format, ...) {
    xp_buffer message = {0}, room = {0}, plain = {0};
    va_list args;
    va_start(args, format);
    xp_buffer_vprintf(&message, format, args);
    va_end(args);
    xp_render_plain(&plain, xp_without_secrets(xp_buffer_string(&message), &room));
    xp_buffer_free(&room);
    xp_terminal terminal = xp_terminal_at(STDERR_FILENO);
    xp_style style = xp_text_starts(xp_buffer_text(&plain), "warning: ") ? XP_YELLOW : XP_BOLD;
    flockfile(stderr);
    xp_progress_erase();
    fprintf(stderr, "%sxplainer:%s %s\n", xp_style_code(terminal, style), xp_style_code(terminal, XP_UNSTYLED),
            message.failed || plain.failed ? "out of memory" : xp_buffer_string(&plain));
    funlockfile(stderr);
    xp_buffer_free(&message);
    xp_buffer_free(&plain);
}

bool xp_open_root(xp_root *root, xp_error *err) {
    if (!xp_keep_within_memory(err)) return false;
    if (xp_is_url(root->path)) {
        if (!xp_remote_attach(root, err)) return false;
        return xp_remote_list(root, false, err);
    }
    return access(root->path, R_OK) == 0 || xp_fail_errno(err, "%s", root->path);
}

void xp_warn_of_outside_links(const xp_catalog *catalog) {
    for (size_t i = 0; i < catalog->outside.count; i++)
        xp_print_message("%s links to outside the logdir and is not followed; open its target itself",
                         catalog->outside.items[i]);
}
