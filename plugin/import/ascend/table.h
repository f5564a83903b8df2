/* table.h: the frame around reading one of the vendor's CSV files. */
#pragma once

#include "codec/csv/csv.h"
#include "import/ascend/rows.h"

/* The source of an event that no one row stands for: the header is there. */
enum { ASCEND_NO_ROW = 0 };

typedef struct {
    const xp_trace_file *part;
    const csv_table *table;
    csv_rows in;
    ascend_rows out;
} ascend_table;

/* `read` goes through the rows, and is false when out of memory. Takes over `input`. */
bool ascend_read_table(ascend_reader *reader, xp_input *input, const xp_trace_file *part, const char *const *required,
                       bool (*read)(ascend_table *self), xp_error *err);

/* Of the current row. XP_UNKNOWN if it has no time there. */
int64_t ascend_table_time(ascend_table *self, int column, const char *usual_unit);
/* The device that the column names, else the file's place; XP_NONE when out of memory. */
uint32_t ascend_table_device(const ascend_table *self, int column);

/* What a task's row and its event on the timeline have in common. */
uint64_t ascend_task_key(const xp_run *run, uint32_t file, const xp_symbol *symbol, int64_t start);
/* Joins the reader's `task_rows`, which are in the run's newest file, to its timelines. False when out of memory. */
bool ascend_add_details(ascend_reader *reader);

#define ASCEND_DEVICE_COLUMN "Device_id|Device Type|Device"
