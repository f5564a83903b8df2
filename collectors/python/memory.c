/* memory.c: the process's memory, by which _job/frameworks/growth.py judges the size of a profiler. */
#include "collectors/python/native.h"

#include <malloc.h>
#include <stdio.h>

/* Pages of files do not count, since libraries come in as they are first run. 0 if it is not known, as when the job has
 * no free descriptor. */
static PyObject *resident_bytes(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    FILE *file = fopen("/proc/self/statm", "re");
    if (!file) return PyLong_FromLong(0);
    char line[128] = "", *at = line;
    bool is_read = fgets(line, sizeof line, file);
    fclose(file);
    enum { WHOLE, RESIDENT, OF_FILES, FIELD_COUNT };
    long long pages[FIELD_COUNT] = {0};
    for (int i = 0; is_read && i < FIELD_COUNT; i++) pages[i] = strtoll(at, &at, 10);
    return PyLong_FromLongLong((pages[RESIDENT] - pages[OF_FILES]) * sysconf(_SC_PAGESIZE));
}

static PyObject *symbolizing_seconds(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    return PyFloat_FromDouble((double)xp_process_symbolizing_ns() / 1e9);
}

static PyObject *release_free_memory(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    PyThreadState *thread = PyEval_SaveThread();
    malloc_trim(0);
    PyEval_RestoreThread(thread);
    return py_none();
}

bool py_add_memory(PyObject *module) {
    static PyMethodDef functions[] = {
        {"resident_bytes", resident_bytes, METH_NOARGS, NULL},
        {"symbolizing_seconds", symbolizing_seconds, METH_NOARGS, NULL},
        {"release_free_memory", release_free_memory, METH_NOARGS, NULL},
        {0},
    };
    return PyModule_AddFunctions(module, functions) == 0;
}
