/* vfs.h: a file system for SQLite in which the only database is an xp_input, which never changes. */
#pragma once

#include "codec/input_file.h"

#include <sqlite3.h>

typedef struct {
    sqlite3_vfs base;
    sqlite3_vfs *system; /* for the temporary files of large sorts */
    const xp_input *input;
    char name[32];
} sqlite_vfs;

/* If it is set, it is told of each read first, so that a hole in the file can be filled. */
extern void (*sqlite_before_read)(uint64_t offset, size_t size);

/* It must not move between the two. Open any file name with `name` as the VFS. */
bool sqlite_vfs_register(sqlite_vfs *vfs, const xp_input *input);
void sqlite_vfs_unregister(sqlite_vfs *vfs);
