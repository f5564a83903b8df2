/* user_code.c: which files are the user's, and which of their lines have been seen at work. For _job/user_code.py. */
#include "collectors/python/frames.h"
#include "collectors/python/native.h"

#include <pthread.h>

enum { MAX_LINES = 4096 };

typedef struct {
    char *path;
    int number; /* a line's; for a folder, whether it is the user's */
} place;

typedef XP_VEC(place) places;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static places folders, lines;
static xp_map known_lines;
static atomic_uint version;

static void push_place(places *all, const char *path, int number) {
    place copy = {strdup(path), number};
    if (!copy.path || !xp_vec_push(all, copy)) free(copy.path);
}

static bool is_generated(const char *path) {
    return *path == '<' || strstr(path, "/__autograph_generated_file") || strstr(path, "/torchinductor_");
}

/* The longest folder that holds it decides. An environment may lie inside the user's project. */
bool py_is_user_file(const char *path) {
    if (is_generated(path)) return false;
    size_t longest = 0;
    bool is_users = true;
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < folders.count; i++) {
        size_t size = strlen(folders.items[i].path);
        if (size <= longest || strncmp(path, folders.items[i].path, size) != 0) continue;
        longest = size;
        is_users = folders.items[i].number;
    }
    pthread_mutex_unlock(&lock);
    return is_users && !strstr(path + longest, "site-packages/") && !strstr(path + longest, "dist-packages/");
}

unsigned py_libraries_version(void) { return version; }

void py_note_line(const char *path, int line) {
    uint64_t key = xp_hash_pair(xp_text_hash(xp_text_of(path)), (uint64_t)line);
    pthread_mutex_lock(&lock);
    if (lines.count < MAX_LINES && xp_map_get(&known_lines, key) == XP_NONE && xp_map_put(&known_lines, key, 0))
        push_place(&lines, path, line);
    pthread_mutex_unlock(&lock);
}

static PyObject *add_folder(PyObject *module, PyObject *args) {
    (void)module;
    PyObject *path;
    int is_users;
    if (!PyArg_ParseTuple(args, "Up", &path, &is_users)) return NULL;
    const char *text = py_text(path);
    pthread_mutex_lock(&lock);
    push_place(&folders, text, is_users);
    pthread_mutex_unlock(&lock);
    version++;
    return py_none();
}

static PyObject *is_user_file(PyObject *module, PyObject *path) {
    (void)module;
    return PyBool_FromLong(py_is_user_file(py_text(path)));
}

/* Python may collect garbage, and so run any code, whenever it makes an object. That must not be under the lock. */
static PyObject *seen_lines(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    PyObject *all = PyList_New(0);
    for (size_t i = 0; all; i++) {
        pthread_mutex_lock(&lock);
        place line = i < lines.count ? lines.items[i] : (place){0};
        pthread_mutex_unlock(&lock);
        if (!line.path) break;
        PyObject *pair = Py_BuildValue("si", line.path, line.number);
        if (!pair || PyList_Append(all, pair)) Py_CLEAR(all);
        Py_XDECREF(pair);
    }
    return all;
}

static void take_lock(void) { pthread_mutex_lock(&lock); }
static void release_lock(void) { pthread_mutex_unlock(&lock); }

/* The parent stores its own lines. */
static void reset_in_child(void) {
    lines.count = 0;
    xp_map_clear(&known_lines);
    release_lock();
}

bool py_add_user_code(PyObject *module) {
    static PyMethodDef functions[] = {
        {"add_folder", add_folder, METH_VARARGS, NULL},
        {"is_user_file", is_user_file, METH_O, NULL},
        {"seen_lines", seen_lines, METH_NOARGS, NULL},
        {0},
    };
    pthread_atfork(take_lock, release_lock, reset_in_child);
    return PyModule_AddFunctions(module, functions) == 0;
}
