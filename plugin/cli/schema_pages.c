/* The private command by which python/xplainer/_remote/head.py learns which pages of a remote database list its tables.
 *
 * FILE has the database's size, and holes. Before each read, this prints "OFFSET SIZE" and waits for a line on stdin,
 * which says that those bytes are there now. */
#include "cli/command.h"
#include "codec/sqlite/database.h"
#include "codec/sqlite/vfs.h"

#include <inttypes.h>
#include <stdio.h>

static void ask_for(uint64_t offset, size_t size) {
    printf("%" PRIu64 " %zu\n", offset, size);
    fflush(stdout);
    getchar();
}

/* Connecting reads the schema. If the database is damaged or too large, whoever opens it next finds that too. */
static bool run_schema_pages(const xp_arguments *arguments, xp_error *err) {
    xp_input input;
    if (!xp_input_open(&input, arguments->operands[0], err)) return err->code == XP_LIMIT;
    sqlite_before_read = ask_for;
    sqlite_close(sqlite_connect(&input, &(xp_error){0}));
    return true;
}

const xp_command xp_schema_pages_command = {
    .name = "schema-pages",
    .usage = "FILE",
    .help = "Private: ask for the pages that list a database's tables",
    .examples = "",
    .min_operands = 1,
    .max_operands = 1,
    .flags = (const xp_flag[]){{0}},
    .run = run_schema_pages,
};
