#include "collectors/output/parts.h"

#include "collectors/session/console.h"
#include "collectors/session/host_and_rank.h"

#include <stdio.h>
#include <unistd.h>

static unsigned growing(const xp_parts *parts) { return parts->finished_count + 1; }

bool xp_parts_append(xp_parts *parts, xp_text fragment, xp_error *err) {
    return xp_output_append(&parts->output, growing(parts), fragment, &parts->size, err);
}

static void merge(void *context) {
    xp_parts *parts = context;
    xp_error err;
    if (!xp_output_merge(parts->target.text, &parts->fragments, &err)) {
        if (parts->keeps_two) unlink(parts->target.text);
        if (!parts->failure.code) parts->failure = err;
    }
    parts->saved_bytes += xp_output_status(xp_output_finished(parts->target.text).text).bytes;
    for (size_t i = 0; i < parts->fragments.count; i++) close(parts->sources[i].fd);
}

/* The sources are opened now, so they may grow or be removed meanwhile. */
static void start_merge(xp_parts *parts, xp_file_path target, unsigned first_part, xp_fragments fragments) {
    xp_task_join(&parts->merging);
    parts->target = target;
    parts->fragments = fragments;
    parts->fragments.files = parts->sources;
    for (unsigned part = XP_MAX(first_part, 1); part <= growing(parts); part++) {
        xp_fragment_file file = xp_output_open(xp_output_partial(&parts->output, part).text);
        if (file.fd >= 0) parts->sources[parts->fragments.count++] = file;
    }
    if (parts->fragments.count && !xp_task_start(&parts->merging, "xplainer merge", merge, parts)) merge(parts);
}

static void remove_part(const xp_parts *parts, unsigned part) {
    if (part) unlink(xp_output_partial(&parts->output, part).text);
}

void xp_parts_turn(xp_parts *parts) {
    if (parts->keeps_two) remove_part(parts, growing(parts) - 1);
    else
        start_merge(parts, xp_output_partial(&parts->output, growing(parts)), growing(parts),
                    (xp_fragments){.goes_on = true, .from_ps = INT64_MIN});
    parts->finished_count++;
    parts->size = 0;
}

static bool claim_recording(xp_output *recording, const xp_output *live, const char *reason, xp_error *err) {
    char name[64];
    xp_copy_as_file_name(name, sizeof name, reason);
    for (unsigned attempt = 1;; attempt++) {
        char number[16] = "";
        if (attempt > 1) snprintf(number, sizeof number, "_%u", attempt);
        *recording = *live;
        if (snprintf(recording->folder, PATH_MAX, "%s_%s%s", live->folder, name, number) >= PATH_MAX)
            return xp_fail(err, XP_INVALID, "the logdir's path is too long");
        if (xp_output_claim(recording, XP_HOST_ALONE, err)) return true;
        if (err->code != XP_LIMIT) return false;
    }
}

bool xp_parts_save(xp_parts *parts, const char *reason, int64_t from_ps, xp_error *err) {
    xp_output recording;
    if (!claim_recording(&recording, &parts->output, reason, err)) return false;
    start_merge(parts, xp_output_partial(&recording, 1), growing(parts) - 1, (xp_fragments){.from_ps = from_ps});
    xp_console_print("xplainer: saving a flight recording to %s", recording.folder);
    return true;
}

bool xp_parts_wait(xp_parts *parts, xp_error *err) {
    xp_task_join(&parts->merging);
    if (!parts->failure.code) return true;
    *err = parts->failure;
    parts->failure.code = XP_OK;
    return false;
}

bool xp_parts_finish(xp_parts *parts, bool discard, xp_error *err) {
    bool ok = xp_parts_wait(parts, err);
    if (!discard && !parts->keeps_two)
        return xp_output_finish(xp_output_partial(&parts->output, growing(parts)).text, false, err) && ok;
    remove_part(parts, growing(parts));
    if (parts->keeps_two) remove_part(parts, growing(parts) - 1);
    rmdir(parts->output.folder);
    return ok;
}
