#include "collectors/sources/proc_files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Opens the file each time: a descriptor that we kept could be closed, and its number reused, by the job. */
xp_text xp_file_read(xp_buffer *scratch, const char *folder, const char *name) {
    char path[PATH_MAX], block[4096];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    scratch->size = 0;
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0) return xp_text_of("");
    ssize_t size;
    while ((size = TEMP_FAILURE_RETRY(read(file, block, sizeof block))) > 0)
        xp_buffer_append(scratch, block, (size_t)size);
    close(file);
    if (size < 0 || scratch->failed) xp_buffer_free(scratch);
    return xp_buffer_text(scratch);
}

static xp_text skip_separators(xp_text text) {
    while (text.size && (*text.data == ' ' || *text.data == '\t' || *text.data == ':')) text = xp_text_from(text, 1);
    return text;
}

xp_text xp_file_line(xp_text text, const char *key) {
    while (text.size) {
        xp_text line = xp_text_cut(&text, '\n');
        if (!xp_text_starts(line, key)) continue;
        xp_text rest = xp_text_from(line, strlen(key)), value = skip_separators(rest);
        if (value.size < rest.size) return value;
    }
    return text;
}

int64_t xp_file_count(xp_text *rest) {
    *rest = skip_separators(*rest);
    int64_t count;
    return xp_text_to_i64(xp_text_cut(rest, ' '), &count) && count >= 0 ? count : -1;
}

void xp_visit_threads(const char *proc, void (*visit)(void *context, int32_t id), void *context) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/self/task", proc);
    int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0) return;
    _Alignas(struct dirent64) char block[4096]; /* opendir would take 32 KiB from the job's heap each time */
    for (long size; (size = syscall(SYS_getdents64, folder, block, sizeof block)) > 0;) {
        for (long at = 0; at < size;) {
            const struct dirent64 *thread = (const struct dirent64 *)(block + at);
            int64_t id;
            if (xp_text_to_i64(xp_text_of(thread->d_name), &id)) visit(context, (int32_t)id);
            at += thread->d_reclen;
        }
    }
    close(folder);
}
