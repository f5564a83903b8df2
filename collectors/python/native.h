/* native.h: what the parts of xplainer._native share. The GIL guards all their state, unless a comment says not. */
#pragma once

#define PY_SSIZE_T_CLEAN
#define Py_LIMITED_API 0x030A0000
#include <Python.h>

#include "base/buffer.h"
#include "collectors/sources/source_api.h"

/* Python's tables hold every kind of function as this one type. */
#define PY_FUNCTION(function) ((PyCFunction)(void (*)(void))(function))

/* Py_RETURN_NONE in some newer headers takes no reference, which the older Pythons that we run on need. */
static inline PyObject *py_none(void) { return Py_NewRef(Py_None); }

/* Each adds one file's part to the module. False with an exception set. */
bool py_add_captures(PyObject *module);
bool py_add_spans(PyObject *module);
bool py_add_requests(PyObject *module);
bool py_add_calls(PyObject *module);
bool py_add_samples(PyObject *module);
bool py_add_termination(PyObject *module);
bool py_add_gpu(PyObject *module);
bool py_add_memory(PyObject *module);
bool py_add_safe_points(PyObject *module);
bool py_add_torch_ops(PyObject *module);
bool py_add_xspace(PyObject *module);
bool py_add_user_code(PyObject *module);
bool py_add_op_lines(PyObject *module);
bool py_add_loops(PyObject *module);
bool py_add_turns(PyObject *module);
bool py_add_notes(PyObject *module);

/* Whether Python is told of captures, for which the GIL is taken. Any thread may clear it. */
extern atomic_bool py_is_observing;

/* values.c. Nothing here raises: what cannot be converted is recorded as "?". */

/* A string's UTF-8, borrowed until the next call or the string's end. Accepts NULL. */
const char *py_text(PyObject *string);
/* Appends an attribute of `object` as text; of a path, only the file's name. */
void py_append_attribute(xp_buffer *out, PyObject *object, const char *name);
void py_append_function(xp_buffer *out, PyObject *code);
void py_record_argument(xp_event event, PyObject *key, PyObject *value);

/* safe_points.c: whether some frame of this thread is in a file whose path holds one of the strings in the tuple. */
bool py_is_under(PyObject *files);

/* spans.c */

/* How many steps the program has marked. */
uint64_t py_steps_begun(void);
void py_record_past_step(int64_t number, int64_t start_ns, int64_t end_ns);

/* samples.c */

/* The system's id of the thread that is collecting garbage, or 0. Not guarded by the GIL. */
extern _Atomic int32_t py_collecting_thread;
/* For a thread of ours that runs Python. */
void py_hide_from_sampler(void);

/* op_lines.c. Neither needs the GIL. */

/* Call as an op begins, in its thread. */
void py_note_op_line(bool has_gradients);
void py_stop_op_lines(void);

/* task_lines.c */

/* The line of one asyncio task, for as long as it has spans open. */
typedef struct py_line py_line;

/* Names this thread's line as Python names the thread. */
void py_name_thread(void);
/* The running task's line, to be released; NULL outside a task. */
py_line *py_line_claim(void);
/* Both accept NULL, which is the thread's own line. */
xp_track_id py_line_track(const py_line *line);
void py_line_release(py_line *line);
void py_lines_forked(void);

/* requests.c */

/* Says that the span works for the requests of the current context. */
void py_tag_requests(xp_event span);
