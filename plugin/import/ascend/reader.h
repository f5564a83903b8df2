/* reader.h: what the parts of the Ascend reader share.
 *
 * The same capture comes as a timeline, as a database or as tables. Each reader turns its rows into the timeline's
 * terms, and names.c says what those mean, so that all three give the same figures. */
#pragma once

#include "codec/json/numbers.h"
#include "import/folder_formats.h"

/* What a file holds. */
typedef enum {
    ASCEND_NOTHING,
    ASCEND_FOLDER,
    ASCEND_RAW,
    ASCEND_FACTS,
    ASCEND_TIMELINE,
    ASCEND_LAYER, /* one of a timeline's processes, which the whole timeline repeats */
    ASCEND_DATABASE,
    ASCEND_TASKS,
    ASCEND_CORES,
    ASCEND_ALLOCATIONS,
    ASCEND_MEMORY_TOTALS
} ascend_content;

ascend_content ascend_content_of(xp_text folder, xp_text place);
/* The length of the host's name in that of a folder that a tool made; else 0. */
size_t ascend_host_length(xp_text folder);
/* Whether a later export of the same capture has replaced this part. */
bool ascend_is_outdated(const xp_trace_file *folder, const xp_trace_file *part);
/* The device that a part's place names, or XP_UNKNOWN. */
int64_t ascend_device_of(const xp_trace_file *part);

/* One process's capture. */
typedef struct {
    xp_run *run;
    uint32_t host, first_file;
    int64_t boot_ns;    /* the Unix time at which the monotonic clock was 0, or XP_UNKNOWN */
    bool has_tasks;     /* a table of them then only adds to what is known */
    xp_pairs task_rows; /* of such a table, while it is read: each task's key and its row's offset */
} ascend_reader;

/* Each is an xp_part_reader for an ascend_reader. */
bool ascend_read_facts(void *reader, xp_input *input, const xp_trace_file *part, xp_error *err);
bool ascend_read_timeline(void *reader, xp_input *input, const xp_trace_file *part, xp_error *err);
bool ascend_read_database(void *reader, xp_input *input, const xp_trace_file *part, xp_error *err);
bool ascend_read_tasks(void *reader, xp_input *input, const xp_trace_file *part, xp_error *err);
bool ascend_read_cores(void *reader, xp_input *input, const xp_trace_file *part, xp_error *err);
bool ascend_read_allocations(void *reader, xp_input *input, const xp_trace_file *part, xp_error *err);
bool ascend_read_memory_totals(void *reader, xp_input *input, const xp_trace_file *part, xp_error *err);

bool ascend_is_task_table(const xp_input *input);

/* From here on, functions fail only when out of memory, with false, NULL or XP_NONE. */

/* Makes one of the files read so far, which must all be timelines. */
bool ascend_merge_timelines(const ascend_reader *reader);

/* Files that do not number their device mean the one that the others do. */
uint32_t ascend_device(const ascend_reader *reader, int64_t number);
/* The name of one of a device's processes. */
const char *ascend_device_process(const ascend_reader *reader, uint32_t device, const char *process);
/* The Unix time of `origin_us`, on the clock that gave `typical_us`; or XP_UNKNOWN. */
int64_t ascend_epoch(const ascend_reader *reader, int64_t origin_us, int64_t typical_us);
/* The integer that the text ends with, as in "NPU:3"; or XP_UNKNOWN. */
int64_t ascend_final_number(xp_text text);

/* Each fills in a symbol that has its name and label. */
bool ascend_name_framework_op(xp_run *run, xp_symbol *symbol);
void ascend_name_python_call(xp_symbol *symbol);
void ascend_name_runtime_call(xp_symbol *symbol);
/* `core` is what ran it, or else the type of task. `type` is the op's, and may be empty. */
bool ascend_name_task(xp_run *run, xp_text core, xp_text type, xp_symbol *symbol);
bool ascend_name_kernel(xp_run *run, xp_kind kind, xp_text type, xp_symbol *symbol);
void ascend_name_runtime_task(xp_symbol *symbol); /* a task that is the runtime's own */
void ascend_name_transfer(xp_symbol *symbol);     /* a piece of a collective */

/* The unit that a metric such as "aic_mac_ratio" is about; `*unit` is NULL if it is no share of time. */
bool ascend_name_unit(xp_run *run, xp_text metric, const char **unit);
const char *ascend_name_core(xp_run *run, bool is_vector, int64_t number);

/* Marks the step that an event's name ends with. */
bool ascend_mark_step(const ascend_reader *reader, xp_track *track, uint32_t index);
