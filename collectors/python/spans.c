/* spans.c: span() and step(). Both are functions, since under the stable ABI a call to a class is much slower. */
#include "collectors/python/native.h"

#include "collectors/buffer/clock.h"

#include <pthread.h>

/* One `with` that is under way. */
typedef struct entry {
    xp_event event;
    py_line *line;
    pthread_t thread;
    struct entry *earlier; /* the same object may be entered again, in any thread or task */
} entry;

typedef struct {
    PyObject_HEAD PyObject *name;
    PyObject *keys, *values; /* tuples, or NULL */
    bool is_step, is_numbered, is_entered;
    int64_t number;
    entry latest;
} span;

static PyTypeObject *span_type;
static PyObject *default_step_name;
static PyObject *step_listener; /* called before each step, or NULL */
static struct {
    int64_t next_number;
    uint64_t begun, open;
    pthread_t latest_thread;
} steps;

static span *new_span(PyObject *name, PyObject *keys, PyObject *const *values) {
    span *self = PyObject_New(span, span_type);
    if (!self) return NULL;
    *self = (span){.ob_base = self->ob_base, .name = Py_NewRef(name)};
    if (!keys) return self;
    Py_ssize_t count = PyTuple_Size(keys);
    self->keys = Py_NewRef(keys);
    if (!(self->values = PyTuple_New(count))) {
        Py_DECREF((PyObject *)self);
        return NULL;
    }
    for (Py_ssize_t i = 0; i < count; i++) PyTuple_SetItem(self->values, i, Py_NewRef(values[i]));
    return self;
}

/* Forgets the latest entry. */
static void pop_entry(span *self) {
    entry *earlier = self->latest.earlier;
    if (self->latest.line) py_line_release(self->latest.line);
    if (self->is_step) steps.open--;
    self->is_entered = earlier;
    if (!earlier) return;
    self->latest = *earlier;
    free(earlier);
}

static void span_free(PyObject *object) {
    span *self = (span *)object;
    while (self->is_entered) pop_entry(self);
    Py_DECREF(self->name);
    Py_XDECREF(self->keys);
    Py_XDECREF(self->values);
    PyObject_Free(self);
    Py_DECREF((PyObject *)span_type);
}

static bool prepare_step(span *self) {
    PyObject *is_nested = steps.open && pthread_equal(steps.latest_thread, pthread_self()) ? Py_True : Py_False;
    PyObject *listener = Py_XNewRef(step_listener);
    PyObject *result = listener ? PyObject_CallFunctionObjArgs(listener, is_nested, NULL) : py_none();
    Py_XDECREF(listener);
    if (!result) return false;
    Py_DECREF(result);
    if (!self->is_numbered) self->number = steps.next_number;
    steps.next_number = self->number < INT64_MAX ? self->number + 1 : 0;
    steps.begun++;
    steps.latest_thread = pthread_self();
    return true;
}

static bool is_name(PyObject *key) { return PyUnicode_CompareWithASCIIString(key, "name") == 0; }

static void begin(const span *self, entry *begun) {
    py_name_thread();
    begun->line = py_line_claim();
    xp_track_id track = py_line_track(begun->line);
    begun->event = self->is_step ? xp_source_step(track, py_text(self->name), self->number)
                                 : xp_source_begin(XP_SOURCE_USER, track, py_text(self->name));
    if (!begun->event) return;
    for (Py_ssize_t i = 0, count = self->keys ? PyTuple_Size(self->keys) : 0; i < count; i++) {
        PyObject *key = PyTuple_GetItem(self->keys, i);
        if (!self->is_step || !is_name(key)) py_record_argument(begun->event, key, PyTuple_GetItem(self->values, i));
    }
    py_tag_requests(begun->event);
}

static PyObject *span_enter(PyObject *object, PyObject *unused) {
    (void)unused;
    span *self = (span *)object;
    if (self->is_step && !prepare_step(self)) return NULL;
    entry begun = {.thread = pthread_self()};
    if (xp_source_is_enabled(XP_SOURCE_USER)) begin(self, &begun);
    if (self->is_entered) {
        if (!(begun.earlier = malloc(sizeof begun))) {
            py_line_release(begun.line);
            return PyErr_NoMemory();
        }
        *begun.earlier = self->latest;
    }
    self->latest = begun;
    self->is_entered = true;
    steps.open += self->is_step;
    return Py_NewRef(object);
}

/* Of several entries, makes this thread's or task's latest the latest of all. */
static void surface_own_entry(span *self) {
    py_line *line = py_line_claim();
    entry **link = &self->latest.earlier, *own = &self->latest;
    for (; own && !(pthread_equal(own->thread, pthread_self()) && own->line == line); own = *link)
        if (own != &self->latest) link = &own->earlier;
    py_line_release(line);
    if (!own || own == &self->latest) return;
    *link = own->earlier;
    entry surfaced = *own;
    *own = self->latest;
    self->latest = surfaced;
    self->latest.earlier = own;
}

static void record_error(xp_event event, PyObject *type) {
    PyObject *name = PyObject_GetAttrString(type, "__name__");
    xp_arg_string(event, "error", py_text(name));
    Py_XDECREF(name);
}

static PyObject *span_exit(PyObject *object, PyObject *const *args, Py_ssize_t count) {
    span *self = (span *)object;
    if (self->is_entered && self->latest.earlier) surface_own_entry(self);
    if (!self->is_entered) return py_none();
    xp_event event = self->latest.event;
    xp_span_end(event);
    pop_entry(self);
    if (count && args[0] != Py_None && PyErr_GivenExceptionMatches(args[0], PyExc_Exception))
        record_error(event, args[0]);
    return py_none();
}

static PyObject *span_copy(PyObject *object, PyObject *unused) {
    (void)unused;
    const span *self = (span *)object;
    span *copy = new_span(self->name, NULL, NULL);
    if (!copy) return NULL;
    copy->keys = Py_XNewRef(self->keys);
    copy->values = Py_XNewRef(self->values);
    copy->is_step = self->is_step;
    copy->is_numbered = self->is_numbered;
    copy->number = self->number;
    return (PyObject *)copy;
}

/* So that cloudpickle can send a decorated function to a worker. */
static PyObject *span_reduce(PyObject *object, PyObject *unused) {
    (void)unused;
    const span *self = (span *)object;
    PyObject *module = PyImport_ImportModule("xplainer._job.decorate");
    if (!module) return NULL;
    PyObject *rebuild = PyObject_GetAttrString(module, self->is_step ? "rebuild_step" : "rebuild_span");
    PyObject *first = self->is_numbered ? PyLong_FromLongLong(self->number)
                      : self->is_step   ? py_none()
                                        : Py_NewRef(self->name);
    Py_DECREF(module);
    return self->keys ? Py_BuildValue("N(NOO)", rebuild, first, self->keys, self->values)
                      : Py_BuildValue("N(N()())", rebuild, first);
}

static PyObject *decorate(PyObject *function, PyObject *pattern) {
    PyObject *module = PyImport_ImportModule("xplainer._job.decorate");
    PyObject *decorated = module ? PyObject_CallMethod(module, "decorate", "OO", function, pattern) : NULL;
    Py_XDECREF(module);
    return decorated;
}

/* A `with` binds __enter__ and __exit__, which would cost more than the recording. So a span stands for both of its
 * own bound methods, and tells them and a decoration apart by the number of arguments. */
static PyObject *span_call(PyObject *self, PyObject *args, PyObject *keywords) {
    switch (keywords && PyDict_Size(keywords) ? -1 : PyTuple_Size(args)) {
    case 0: return span_enter(self, NULL);
    case 1: return decorate(PyTuple_GetItem(args, 0), self);
    case 3: return span_exit(self, (PyObject *[]){PyTuple_GetItem(args, 0)}, 1);
    default: return PyErr_Format(PyExc_TypeError, "a span decorates one function");
    }
}

typedef struct {
    PyObject_HEAD PyObject *method; /* for those who ask the class, as ExitStack does */
} shortcut;

static PyObject *shortcut_get(PyObject *self, PyObject *instance, PyObject *type) {
    (void)type;
    return Py_NewRef(instance ? instance : ((shortcut *)self)->method);
}

static bool add_shortcut(PyTypeObject *type, const char *name) {
    shortcut *made = PyObject_New(shortcut, type);
    bool ok = made && (made->method = PyObject_GetAttrString((PyObject *)span_type, name)) &&
              PyObject_SetAttrString((PyObject *)span_type, name, (PyObject *)made) == 0;
    Py_XDECREF((PyObject *)made);
    return ok;
}

static bool add_shortcuts(void) {
    static PyType_Slot slots[] = {{Py_tp_descr_get, (void *)shortcut_get}, {0}};
    static PyType_Spec spec = {"xplainer._native.Shortcut", sizeof(shortcut), 0,
                               Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
    PyTypeObject *type = (PyTypeObject *)PyType_FromSpec(&spec);
    bool ok = type && add_shortcut(type, "__enter__") && add_shortcut(type, "__exit__");
    Py_XDECREF((PyObject *)type);
    return ok;
}

static PyObject *make_span(PyObject *module, PyObject *const *args, Py_ssize_t count, PyObject *keys) {
    (void)module;
    if (count == 1 && (PyUnicode_CheckExact(args[0]) || PyUnicode_Check(args[0])))
        return (PyObject *)new_span(args[0], keys, args + 1);
    if (count == 1 && !keys && PyCallable_Check(args[0])) return decorate(args[0], Py_None);
    PyErr_SetString(PyExc_TypeError, "span() takes a name, which is a string, and then only keyword arguments");
    return NULL;
}

static PyObject *make_step(PyObject *module, PyObject *const *args, Py_ssize_t count, PyObject *keys) {
    (void)module;
    PyObject *name = default_step_name;
    for (Py_ssize_t i = 0; keys && i < PyTuple_Size(keys); i++)
        if (is_name(PyTuple_GetItem(keys, i))) name = args[count + i];
    if (count > 1 || !PyUnicode_Check(name)) {
        PyErr_SetString(PyExc_TypeError, "step() takes a number, and then only keyword arguments; `name` is a string");
        return NULL;
    }
    bool is_numbered = count && args[0] != Py_None;
    long long number = is_numbered ? PyLong_AsLongLong(args[0]) : 0;
    span *self = number == -1 && PyErr_Occurred() ? NULL : new_span(name, keys, args + count);
    if (!self) return NULL;
    self->is_step = true;
    self->is_numbered = is_numbered;
    self->number = number;
    return (PyObject *)self;
}

static PyObject *listen_to_steps(PyObject *module, PyObject *listener) {
    (void)module;
    Py_CLEAR(step_listener);
    if (listener != Py_None) step_listener = Py_NewRef(listener);
    return py_none();
}

uint64_t py_steps_begun(void) { return steps.begun; }

static PyObject *count_steps(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    return Py_BuildValue("KK", (unsigned long long)steps.begun, (unsigned long long)steps.open);
}

void py_record_past_step(int64_t number, int64_t start_ns, int64_t end_ns) {
    if (!xp_source_is_enabled(XP_SOURCE_USER)) return;
    py_name_thread();
    xp_source_past_step(py_text(default_step_name), number, start_ns, end_ns);
}

static PyObject *record_past_step(PyObject *module, PyObject *args) {
    (void)module;
    long long number, start_ns, end_ns;
    if (!PyArg_ParseTuple(args, "LLL", &number, &start_ns, &end_ns)) return NULL;
    py_record_past_step(number, start_ns, end_ns);
    return py_none();
}

bool py_add_spans(PyObject *module) {
    static PyMethodDef methods[] = {
        {"__enter__", span_enter, METH_NOARGS, NULL},
        {"__exit__", PY_FUNCTION(span_exit), METH_FASTCALL, NULL},
        {"__copy__", span_copy, METH_NOARGS, NULL},
        {"__reduce__", span_reduce, METH_NOARGS, NULL},
        {0},
    };
    static PyType_Slot slots[] = {
        {Py_tp_doc, "What span() and step() return: a context manager, and a decorator."},
        {Py_tp_dealloc, (void *)span_free},
        {Py_tp_call, (void *)span_call},
        {Py_tp_methods, methods},
        {0},
    };
    static PyType_Spec spec = {"xplainer._native.Span", sizeof(span), 0,
                               Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
    static PyMethodDef functions[] = {
        {"span", PY_FUNCTION(make_span), METH_FASTCALL | METH_KEYWORDS,
         "span(name, /, **arguments)\n--\n\nA stretch of time. Use it in a `with`, or as a decorator."},
        {"step", PY_FUNCTION(make_step), METH_FASTCALL | METH_KEYWORDS,
         "step(number=None, /, *, name='train', **arguments)\n--\n\n"
         "A span that is one iteration of the main loop. With no number, it has the one after the last step's."},
        {"listen_to_steps", listen_to_steps, METH_O, NULL},
        {"count_steps", count_steps, METH_NOARGS, NULL},
        {"record_past_step", record_past_step, METH_VARARGS, NULL},
        {0},
    };
    default_step_name = PyUnicode_FromString("train");
    span_type = default_step_name ? (PyTypeObject *)PyType_FromSpec(&spec) : NULL;
    return span_type && add_shortcuts() && PyModule_AddType(module, span_type) == 0 &&
           PyModule_AddFunctions(module, functions) == 0;
}
