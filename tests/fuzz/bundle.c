#include "tests/fuzz/bundle.h"

#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

enum { MAX_FILES = 40, LONGEST_NAME = 200 };

#define OPENING "\n==> "
#define CLOSING " <==\n"

static char folder[] = "/dev/shm/xplainer-fuzz-XXXXXX";

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place) {
    (void)status, (void)type, (void)place;
    return remove(path);
}

static void remove_folder(void) {
    nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS); // NOLINT(concurrency-mt-unsafe): it changes no directory
}

/* Returns what comes before `mark`, and leaves what comes after it. */
static xp_text cut_at(xp_text *rest, const char *mark) {
    const char *found = rest->size ? memmem(rest->data, rest->size, mark, strlen(mark)) : NULL;
    xp_text before = found ? xp_text_head(*rest, (size_t)(found - rest->data)) : *rest;
    *rest = xp_text_from(*rest, before.size + (found ? strlen(mark) : 0));
    return before;
}

/* Parquet would start Python, whose library reads it. */
static void write_file(xp_text name, xp_text contents) {
    char path[PATH_MAX];
    if (!name.size || name.size > LONGEST_NAME) return;
    snprintf(path, sizeof path, "%s/%.*s", folder, XP_TEXT_ARG(name));
    if (strstr(path, "..") || strcasestr(path, ".parquet")) return;
    for (char *slash = path + sizeof folder; (slash = strchr(slash, '/')); *slash++ = '/') {
        *slash = '\0';
        mkdir(path, 0700);
    }
    FILE *file = fopen(path, "we");
    if (file && (fwrite(contents.data, 1, contents.size, file) < contents.size || fclose(file))) abort();
}

const char *unpack_bundle(xp_text bundle) {
    static bool is_named;
    if (!is_named && (!mkdtemp(folder) || atexit(remove_folder))) abort();
    is_named = true;
    remove_folder();
    mkdir(folder, 0700);
    cut_at(&bundle, OPENING);
    for (int files = 0; bundle.size && files < MAX_FILES; files++) {
        xp_text name = cut_at(&bundle, CLOSING);
        write_file(name, cut_at(&bundle, OPENING));
    }
    return folder;
}
