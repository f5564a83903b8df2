/* frames.h: reads a thread's Python stack from the interpreter's memory, without the GIL.
 *
 * A sampler that needs the GIL gets it when a thread lets go, and so sees mostly the calls that do. Nothing here calls
 * Python. Another thread's memory is read through the kernel, so a frame that has just been freed cannot crash us. */
#pragma once

#include "base/buffer.h"
#include "base/map.h"
#include "base/vec.h"

typedef struct {
    uintptr_t identity[3]; /* of its name, file and line table: another code object may take its address */
    char *file, *function;
    xp_buffer line_table;
    int first_line;
    bool is_users;
    int64_t checked_ns;
} py_code;

typedef struct {
    uint32_t code;            /* among the reader's */
    int offset;               /* of its instruction, in bytes */
    uintptr_t first_argument; /* only to be compared */
} py_frame;

/* For one thread at a time. Set `memory` and zero the rest. */
typedef struct {
    int memory;              /* a descriptor of /proc/self/mem; PY_OWN_STACK to read only the calling thread's stack */
    XP_VEC(py_frame) frames; /* of the latest stack, the innermost first */
    XP_VEC(py_code) codes;
    xp_map code_ids;
    unsigned libraries_version;
    uintptr_t page_start; /* frames lie side by side, so a page of them is read at once */
    size_t page_size;
    char page[8192];
} py_stack_reader;

enum { PY_OWN_STACK = -1 };

/* With the GIL, before the rest. False if this Python's layout is unknown. */
bool py_find_layout(void);

typedef struct {
    uintptr_t next;
    int32_t id; /* the system's */
} py_thread;

/* These take and give addresses of thread states; 0 is none. */
uintptr_t py_first_thread(void);
bool py_read_thread(py_stack_reader *reader, uintptr_t state, py_thread *out);
/* False if the stack changed too much meanwhile. */
bool py_read_stack(py_stack_reader *reader, uintptr_t state);
void py_stack_reader_free(py_stack_reader *reader);

static inline const py_code *py_code_of(const py_stack_reader *reader, const py_frame *frame) {
    return &reader->codes.items[frame->code];
}

/* Appends the frame as a line of a stack for xp_source_stack. Unless `is_exact`, a library's frame stands at its
 * function's first line, which makes far fewer distinct stacks. */
void py_append_frame(xp_buffer *stack, const py_stack_reader *reader, const py_frame *frame, bool is_exact);

/* Whether a thread that waits on this futex is waiting for the GIL. */
bool py_is_gil(uintptr_t address);

/* line_table.c: the line of the instruction at `offset`. */
int py_line_at(const py_code *code, int offset, bool is_3_10);

/* user_code.c. Any thread may call these. */

bool py_is_user_file(const char *path);
/* Changes whenever that function's answers may. */
unsigned py_libraries_version(void);
/* Notes that the user's line has been seen at work, so that its text is stored. */
void py_note_line(const char *path, int line);
