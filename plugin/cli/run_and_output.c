#include "cli/run_and_output.h"

#include "analysis/code/source_root.h"
#include "cli/progress_line.h"
#include "store/memory_budget.h"
#include "store/summaries/summaries.h"

#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

static FILE *open_output(xp_answer *answer) {
    if (!answer->path) return stdout;
    struct stat status;
    if (lstat(answer->path, &status) == 0 && !S_ISREG(status.st_mode)) return fopen(answer->path, "we");
    snprintf(answer->draft, sizeof answer->draft, "%s.%d.part", answer->path, getpid());
    return fopen(answer->draft, "wxe");
}

/* JSON and CSV keep a trace's controls for the programs that read them, which a terminal would obey. */
static void make_harmless(xp_buffer *text) {
    xp_buffer harmless = {.failed = text->failed};
    xp_render_harmless(&harmless, xp_buffer_text(text));
    xp_buffer_free(text);
    *text = harmless;
}

bool xp_answer_write(xp_answer *answer, xp_buffer *text, xp_error *err) {
    if (!answer->file && (answer->file = open_output(answer))) answer->is_on_terminal = isatty(fileno(answer->file));
    if (!*answer->draft) xp_progress_end(); /* a pager may be about to take the screen */
    if (answer->is_on_terminal && !answer->renderer.terminal.has_colour) make_harmless(text);
    bool ok = text->failed
                  ? xp_fail_memory(err)
                  : (answer->file && fwrite(xp_buffer_text(text).data, 1, text->size, answer->file) == text->size) ||
                        xp_fail_errno(err, "cannot write %s", answer->path ? answer->path : "the output");
    xp_buffer_free(text);
    return ok;
}

bool xp_answer_rows(void *answer, const xp_table *part, xp_error *err) {
    xp_buffer text = {0};
    xp_renderer *renderer = &((xp_answer *)answer)->renderer;
    xp_render_part(renderer, part, &text);
    if (part->note && renderer->format == XP_AS_TEXT) xp_print_message("%s", part->note);
    return xp_answer_write(answer, &text, err);
}

static bool finish(xp_answer *answer, xp_error *err) {
    xp_buffer text = {0};
    xp_render_end(&answer->renderer, &text);
    if (answer->renderer.has_cut_cells)
        xp_print_message("cells with … were cut to fit; a pipe, as to `less -S`, gets them whole");
    if (!xp_answer_write(answer, &text, err)) return false;
    return fflush(answer->file) == 0 ||
           xp_fail_errno(err, "cannot write %s", answer->path ? answer->path : "the output");
}

/* Keeps the file if all has gone well, and returns whether that is still so. */
static bool close_output(xp_answer *answer, bool ok, xp_error *err) {
    if (!answer->path || !answer->file) return ok;
    bool closed = fclose(answer->file) == 0;
    ok = ok && ((closed && (!*answer->draft || rename(answer->draft, answer->path) == 0)) ||
                xp_fail_errno(err, "cannot write %s", answer->path));
    if (!ok && *answer->draft) unlink(answer->draft);
    return ok;
}

static bool check_output(const char *path, const xp_run_listing *run, xp_error *err) {
    struct stat output, input;
    for (size_t i = 0, count = path && stat(path, &output) == 0 ? run->files.count : 0; i < count; i++)
        if (stat(run->files.items[i].path, &input) == 0 && input.st_dev == output.st_dev &&
            input.st_ino == output.st_ino)
            return xp_fail(err, XP_INVALID, "%s is a file of the run itself; write somewhere else", path);
    return true;
}

static bool choose_format(const xp_arguments *arguments, xp_answer *answer, xp_error *err) {
    static const char *const names[] = {
        [XP_AS_TEXT] = "text", [XP_AS_JSON] = "json", [XP_AS_CSV] = "csv", [XP_AS_HTML] = "html"};
    const char *name = xp_flag_value(arguments, "format");
    bool goes_by_suffix = !name && answer->path && xp_find_flag(arguments->command, "format")->name;
    for (size_t i = 0; goes_by_suffix && i < XP_COUNT(names); i++)
        if (xp_text_is(xp_text_after_last(xp_text_of(answer->path), "."), names[i])) name = names[i];
    for (xp_rendering format = XP_AS_TEXT; format < XP_COUNT(names); format++) {
        if (name && strcmp(name, names[format]) != 0) continue;
        answer->renderer.format = format;
        if (format == XP_AS_TEXT && !answer->path) answer->renderer.terminal = xp_terminal_at(STDOUT_FILENO);
        return true;
    }
    return xp_fail(err, XP_INVALID, "--format should be text, json, csv or html, not \"%s\"", name);
}

static const xp_run_listing *choose_run(const xp_catalog *catalog, const char *path, const char *name, const char *flag,
                                        xp_error *err) {
    enum { NAMES_SHOWN = 8 };
    if (!catalog->runs.count) {
        xp_warn_of_outside_links(catalog);
        xp_error_set(err, XP_NOT_FOUND,
                     "no trace was found in %s. To make one with Keras: model.fit(..., "
                     "callbacks=[keras.callbacks.TensorBoard(logdir, profile_batch='10,15')])",
                     path);
        return NULL;
    }
    if (!name && catalog->runs.count > 1)
        xp_print_message("reading %s, the newest of %zu runs; choose another with --%s", catalog->runs.items[0].name,
                         catalog->runs.count, flag);
    if (!name) return catalog->runs.items;
    const xp_run_listing *listing = xp_catalog_find(catalog, name);
    if (listing) return listing;
    xp_buffer names = {0};
    for (size_t i = 0; i < XP_MIN(catalog->runs.count, NAMES_SHOWN); i++)
        xp_buffer_printf(&names, "%s%s", i ? ", " : "", catalog->runs.items[i].name);
    xp_error_set(err, XP_NOT_FOUND, "%s has no run \"%s\"; its newest are %s", path, name, xp_buffer_string(&names));
    xp_buffer_free(&names);
    return NULL;
}

static void report_problems(const xp_run *run) {
    enum { MAX_SHOWN = 10 };
    size_t seen = 0;
    for (size_t i = 0; i < run->problems.count; i++) {
        const xp_problem *problem = &run->problems.items[i];
        if (problem->severity == XP_INFO || ++seen > MAX_SHOWN) continue;
        char count[32] = "";
        if (problem->count > 1) snprintf(count, sizeof count, " (%" PRId64 ")", problem->count);
        xp_print_message("warning: %s%s%s%s", problem->file ? problem->file : "", problem->file ? ": " : "",
                         problem->message, count);
    }
    if (seen > MAX_SHOWN) xp_print_message("warning: %zu more are in the table `problems`", seen - MAX_SHOWN);
}

/* Which files hold a rank is known only once they have been read, so hosts are chosen from the summaries. */
static xp_run *read_run(const xp_arguments *arguments, const xp_run_listing *listing, const xp_selection_text *part,
                        xp_lease *lease, xp_error *err) {
    bool merges = arguments->command->merges && arguments->command->merges(arguments);
    /* One table of a small run is the same either way, but its one-screen summary would lose the advice. */
    bool is_sent = listing->root->scheduler && merges && arguments->operands[1];
    if (!is_sent && !(xp_is_large(listing) && (merges || part->hosts || part->ranks))) {
        if (listing->root->scheduler)
            xp_print_message("this needs the run's events, so it is read here and not on Dask");
        return xp_read_whole(listing, lease, err);
    }
    xp_run *merged = xp_read_summaries(listing, merges ? part->steps : NULL, err), *chosen = NULL;
    if (!merged || merges) return merged;
    xp_selection hosts;
    if (xp_selection_parse(&hosts, merged, &(xp_selection_text){.hosts = part->hosts, .ranks = part->ranks}, err))
        chosen = xp_read_chosen(listing, merged, hosts.hosts, lease, err);
    xp_selection_free(&hosts);
    xp_run_free(merged);
    return chosen;
}

bool xp_open_run(xp_opened_run *out, const xp_arguments *arguments, size_t operand, const char *run_flag,
                 xp_error *err) {
    *out = (xp_opened_run){.root = {.path = arguments->operands[operand], .scheduler = xp_scheduler_flag(arguments)}};
    xp_selection_text part = {.hosts = xp_flag_value(arguments, "hosts"),
                              .ranks = xp_flag_value(arguments, "ranks"),
                              .steps = xp_flag_value(arguments, "steps")};
    const char *path = out->root.path;
    if (!xp_open_root(&out->root, err)) return false;
    if (!xp_catalog_scan(&out->catalog, &out->root, 1)) return xp_fail_memory(err);
    const xp_run_listing *listing = choose_run(&out->catalog, path, xp_flag_value(arguments, run_flag), run_flag, err);
    if (!listing || !check_output(xp_flag_value(arguments, "output"), listing, err)) return false;
    out->name = listing->name;
    xp_loading loading = {.make_room = xp_check_budget};
    xp_loading_adopt(&loading);
    xp_progress_begin("Reading", listing->name, (int64_t)listing->size);
    out->run = read_run(arguments, listing, &part, &out->catalog.lease, err);
    xp_progress_end();
    xp_loading_adopt(NULL);
    if (!out->run) return false;
    report_problems(out->run);
    return xp_selection_parse(&out->selection, out->run, &part, err);
}

void xp_close_run(xp_opened_run *opened) {
    xp_selection_free(&opened->selection);
    xp_run_free(opened->run);
    xp_catalog_free(&opened->catalog);
    xp_remote_detach(&opened->root);
}

bool xp_with_run(const xp_arguments *arguments, xp_answerer *answerer, xp_error *err) {
    xp_answer answer = {.path = xp_flag_value(arguments, "output")};
    xp_opened_run opened = {0};
    answer.options = (xp_table_options){xp_flag_value(arguments, "faster"), xp_flag_value(arguments, "source-root")};
    bool ok = choose_format(arguments, &answer, err);
    if (ok) ok = xp_check_source_root(answer.options.source_root, err);
    if (ok) ok = xp_check_speedup(answer.options.faster, err);
    if (ok) ok = xp_open_run(&opened, arguments, 0, "run", err);
    answer.run = opened.run;
    answer.run_name = answer.renderer.title = opened.name;
    answer.selection = opened.selection;
    if (ok) xp_progress_begin("Working on", opened.name, XP_UNKNOWN);
    if (ok) ok = answerer(&answer, arguments, err);
    if (ok) ok = finish(&answer, err);
    ok = close_output(&answer, ok, err);
    xp_progress_end();
    xp_close_run(&opened);
    return ok;
}

bool xp_without_run(const xp_arguments *arguments, xp_answerer *answerer, xp_error *err) {
    xp_answer answer = {.path = xp_flag_value(arguments, "output")};
    bool ok = choose_format(arguments, &answer, err);
    if (ok) ok = answerer(&answer, arguments, err);
    if (ok) ok = finish(&answer, err);
    return close_output(&answer, ok, err); // NOLINT(clang-analyzer-unix.Stream): it takes fopen to change the path
}
