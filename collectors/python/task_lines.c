/* task_lines.c: which line of the file a span goes on. Tasks interleave on their thread, so each borrows a line. */
#include "collectors/python/native.h"

#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { FIRST_TASK_LINE = -1000000 }; /* and downwards, clear of the collector's own */

struct py_line {
    PyObject *task_id; /* its address: a reference would keep an abandoned task alive */
    size_t open_spans;
    int number;
    xp_track_id track;
    unsigned forks; /* how many lay behind this process when the track was found */
    py_line *next_free;
};

static PyObject *line_of_task; /* a dict from one address to the other */
static py_line *free_lines;
static int line_count;
static unsigned forks = 1;
static _Thread_local bool thread_is_named;

/* The system's name for a thread is its line's. Python gives it from 3.14 on; the main thread's is the process's. */
void py_name_thread(void) {
    if (thread_is_named) return;
    thread_is_named = true;
    if (syscall(SYS_gettid) == getpid()) return;
    PyObject *threading = PyImport_ImportModule("threading");
    PyObject *thread = threading ? PyObject_CallMethod(threading, "current_thread", NULL) : NULL;
    PyObject *name = thread ? PyObject_GetAttrString(thread, "name") : NULL;
    const char *text = name ? py_text(name) : NULL;
    if (text && strncmp(text, "Dummy-", strlen("Dummy-")) != 0) prctl(PR_SET_NAME, text); /* those are not Python's */
    PyErr_Clear();
    Py_XDECREF(name);
    Py_XDECREF(thread);
    Py_XDECREF(threading);
}

static PyObject *get_running_loop, *current_task;

/* Never imports asyncio, which is slow to load: until the program has, there are no tasks. */
static bool find_asyncio(void) {
    static PyObject *name;
    if (current_task) return true;
    if (!name) name = PyUnicode_InternFromString("asyncio");
    PyObject *asyncio = name ? PyDict_GetItem(PyImport_GetModuleDict(), name) : NULL;
    if (!asyncio) return false;
    if (!get_running_loop) get_running_loop = PyObject_GetAttrString(asyncio, "_get_running_loop");
    if (get_running_loop) current_task = PyObject_GetAttrString(asyncio, "current_task");
    PyErr_Clear();
    return current_task;
}

/* NULL outside a task. */
static PyObject *running_task_id(void) {
    if (!find_asyncio()) return NULL;
    PyObject *loop = PyObject_CallNoArgs(get_running_loop);
    if (loop == Py_None) {
        Py_DECREF(loop);
        return NULL;
    }
    PyObject *task = loop ? PyObject_CallFunctionObjArgs(current_task, loop, NULL) : NULL;
    PyObject *id = task && task != Py_None ? PyLong_FromVoidPtr(task) : NULL;
    PyErr_Clear();
    Py_XDECREF(task);
    Py_XDECREF(loop);
    return id;
}

/* NULL when out of memory. */
static py_line *lend_line(PyObject *task_id) {
    if (!free_lines && (free_lines = calloc(1, sizeof *free_lines))) free_lines->number = ++line_count;
    py_line *line = free_lines;
    PyObject *address = line ? PyLong_FromVoidPtr(line) : NULL;
    bool lent = address && PyDict_SetItem(line_of_task, task_id, address) == 0;
    Py_XDECREF(address);
    if (!lent) return NULL;
    free_lines = line->next_free;
    line->task_id = Py_NewRef(task_id);
    return line;
}

py_line *py_line_claim(void) {
    PyObject *task_id = running_task_id();
    if (!task_id) return NULL;
    py_line *line = NULL;
    if (line_of_task || (line_of_task = PyDict_New())) {
        PyObject *address = PyDict_GetItem(line_of_task, task_id);
        line = address ? PyLong_AsVoidPtr(address) : lend_line(task_id);
    }
    Py_DECREF(task_id);
    if (!line) {
        PyErr_Clear();
        return NULL;
    }
    line->open_spans++;
    if (line->forks != forks) {
        char name[32];
        snprintf(name, sizeof name, "asyncio tasks %d", line->number);
        line->track = xp_track_find(XP_PLANE_HOST, FIRST_TASK_LINE - line->number, name);
        line->forks = forks;
    }
    return line;
}

xp_track_id py_line_track(const py_line *line) { return line ? line->track : XP_OWN_THREAD; }

void py_line_release(py_line *line) {
    if (!line || --line->open_spans) return;
    PyDict_DelItem(line_of_task, line->task_id); /* it is there, so this cannot fail */
    Py_CLEAR(line->task_id);
    line->next_free = free_lines;
    free_lines = line;
}

void py_lines_forked(void) { forks++; }
