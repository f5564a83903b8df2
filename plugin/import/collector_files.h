/* collector_files.h: the files of one capture by our collector, which are shown as one host:
 *
 *     <host>.xplane.pb                  the first process; <host> may end in _r<rank>
 *     <host>_p<pid>[_anything].*        another process, a later capture, or a framework's file
 *     <host>_p<pid>_<anything>_cut.*    a framework's file that ends in the middle of a step
 *     <any of these>_part<n>.xplane.pb  its continuation
 *
 * An XSpace that is still being written, or never was finished, ends in ".partial". */
#pragma once

#include "import/formats.h"

typedef XP_VEC(xp_trace_file) xp_trace_files;

/* Copies the files with their `host`, `pid` and `continuation` set. Continuations are reached only through that, and
 * live in the arena. False when out of memory. */
bool xp_join_siblings(const xp_trace_file *files, size_t count, xp_arena *arena, xp_trace_files *out);

/* Which files may be of one host, going by their names alone: sets each one's leader to the index of the first of
 * them. False when out of memory. */
bool xp_group_siblings(const xp_trace_file *files, size_t count, uint32_t *leaders);

/* The name of a worker, from the stem of one of PyTorch's files, which is <worker>.<time>. */
xp_text xp_without_time(xp_text stem);

/* The host for a file, added if it is new. Two processes that each mark steps cannot share one, so the second gets
 * its own, which its children then join; `marks_steps` says that this file's does. XP_NONE when out of memory. */
uint32_t xp_add_host_of(xp_run *run, const xp_trace_file *file, bool marks_steps, int64_t parent_pid);

/* Whether it is a framework's file whose window closed in the middle of a step. */
bool xp_ends_within_step(const xp_trace_file *file);

/* Whether the file is from another process than its host's first. */
bool xp_is_from_further_process(const xp_run *run, uint32_t host, const xp_trace_file *file);
