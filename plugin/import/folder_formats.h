/* folder_formats.h: formats whose trace is a folder of files. Each is one row of xp_folder_formats, in formats.c.
 *
 * A folder is such a trace if it holds a main part. The catalog lists its parts, with links vetted and all of them in
 * the run's signature, so a reader opens nothing else. What is foreign in it is searched for other traces as usual.
 * A PATH that names a part, or a folder of parts, opens the whole trace. */
#pragma once

#include "import/formats.h"

enum { XP_DEEPEST_PART = 4 }; /* the most names in a place */

typedef enum { XP_FOREIGN, XP_PART, XP_MAIN_PART } xp_role;

struct xp_folder_format {
    /* What the file or folder at `place` ("a/b.csv", without any ".gz") is to a folder with this name. Only folders
     * that are parts are entered. It is asked about every entry of every folder, so it goes by names alone. */
    xp_role (*role)(xp_text folder, xp_text place);
    /* If a folder of this name is one of several in a run, which is then its parent, the length of the host's name in
     * it. 0 makes it a run by itself, and its name the host's. */
    size_t (*host_length)(xp_text folder);
    /* Reads what it needs of `folder->parts`. On failure the caller takes back what was added. */
    bool (*read)(xp_run *run, const xp_trace_file *folder, xp_error *err);
    /* Whether `read` never opens this part, so that it need not be fetched from a store. May be NULL. */
    bool (*is_unread)(xp_text folder, xp_text place);
};

/* Ends with NULL. */
extern const xp_folder_format *const xp_folder_formats[];

/* Takes over `input`. */
typedef bool xp_part_reader(void *context, xp_input *input, const xp_trace_file *part, xp_error *err);

/* Opens a part for `read`. If that fails, what it added is taken back and the cause becomes a problem, so that the
 * other parts still count. False only when out of memory. */
bool xp_read_part(xp_run *run, const xp_trace_file *part, xp_part_reader *read, void *context);

/* For read_files.c. */
bool xp_read_folder(xp_run *run, const xp_trace_file *folder, xp_error *err);
