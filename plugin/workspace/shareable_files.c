#include "workspace/shareable_files.h"

#include "codec/byte_edits.h"

#include <fcntl.h>
#include <unistd.h>

#define LEFT_OUT_NAME "LEFT_OUT.txt"

/* A file whose format cannot be checked is left out. Any other failure may pass, so it fails the whole. */
static bool add_file(xp_download *self, const xp_run_listing *run, const xp_trace_file *file, xp_error *err) {
    xp_download_file one = {.file = file};
    if (file->refusal) return xp_fail(err, XP_INVALID, "%s %s", file->name, file->refusal);
    if (stat(file->path, &one.status) || access(file->path, R_OK))
        return xp_fail_errno(err, "cannot read %s", file->name);
    if (!S_ISREG(one.status.st_mode)) return xp_fail(err, XP_INVALID, "%s is not a plain file", file->name);
    if (!xp_vec_reserve(&self->files, self->files.count + 1)) return xp_fail_memory(err);
    xp_text name = xp_text_of(file->name + strlen(run->folder) + (*run->folder != '\0'));
    if (!xp_redact_file(file, &one.copy, err)) {
        if (err->code != XP_INVALID && err->code != XP_CORRUPT) return xp_context(err, "%s", file->name);
        xp_buffer_printf(&self->left_out, "%s is not sent, since it cannot be cleaned of secrets: it %s\n", name.data,
                         err->message);
        return true;
    }
    if (one.copy.input.fd >= 0) one.status.st_size = (off_t)one.copy.input.size;
    bool is_renamed = one.copy.was_riegeli && xp_text_ends(name, ".riegeli");
    if (is_renamed) name.size -= strlen(".riegeli");
    xp_buffer_printf(&one.name, "%.*s%s", XP_TEXT_ARG(name), is_renamed ? ".pb" : "");
    self->files.items[self->files.count++] = one;
    return true;
}

static bool add_left_out(xp_download *self, xp_error *err) {
    if (self->left_out.failed) return xp_fail_memory(err);
    if (!self->left_out.size) return true;
    if (!self->files.count) {
        xp_text lines = xp_buffer_text(&self->left_out), first = xp_text_cut(&lines, '\n');
        return xp_fail(err, XP_INVALID, "%.*s", XP_TEXT_ARG(first));
    }
    if (!xp_vec_push(&self->files, (xp_download_file){.copy.input.fd = -1})) return xp_fail_memory(err);
    xp_download_file *list = xp_vec_last(&self->files);
    list->status.st_size = (off_t)self->left_out.size;
    list->status.st_mtime = time(NULL);
    xp_buffer_puts(&list->name, LEFT_OUT_NAME);
    if (!xp_input_new_scratch(&list->copy.input, err)) return false;
    return xp_input_append(&list->copy.input, self->left_out.data, self->left_out.size, err);
}

bool xp_download_prepare(xp_download *self, const xp_run_listing *run, xp_error *err) {
    if (!xp_contents_list(&self->contents, run, err)) return false;
    for (size_t i = 0; i < self->contents.files.count; i++)
        if (!add_file(self, run, &self->contents.files.items[i], err)) return false;
    return add_left_out(self, err);
}

void xp_download_free(xp_download *self) {
    for (size_t i = 0; i < self->files.count; i++) {
        xp_input_close(&self->files.items[i].copy.input);
        xp_buffer_free(&self->files.items[i].name);
    }
    free(self->files.items);
    xp_buffer_free(&self->left_out);
    xp_contents_free(&self->contents);
}

int xp_download_open(const xp_download_file *one) {
    if (one->copy.input.fd >= 0) return fcntl(one->copy.input.fd, F_DUPFD_CLOEXEC, 0);
    return open(one->file->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

bool xp_download_is_unchanged(int fd, const xp_download_file *one) {
    struct stat now;
    if (one->copy.input.fd >= 0) return true;
    if (fstat(fd, &now) || now.st_ino != one->status.st_ino) return false;
    return xp_text_ends(xp_text_of(one->file->name), ".partial") ||
           (now.st_mtim.tv_sec == one->status.st_mtim.tv_sec && now.st_mtim.tv_nsec == one->status.st_mtim.tv_nsec);
}
