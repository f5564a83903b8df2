/* samples.c: a thread of ours that samples each Python thread's stack by the wall clock. For _job/sampler.py. */
#include "collectors/buffer/clock.h"
#include "collectors/python/frames.h"
#include "collectors/python/native.h"
#include "collectors/python/thread_state.h"
#include "collectors/session/thread.h"
#include "proto/thread_states.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { MAX_THREADS = 1024, MAX_STACK_BYTES = 24 << 10, QUICK_PERIOD_NS = XP_NS_PER_MS };

_Atomic int32_t py_collecting_thread;

static struct {
    xp_task task;
    xp_wakeup wake;
    _Atomic int64_t period_ns; /* 0 stops it */
    _Atomic int64_t quick_until_ns;
    _Atomic int32_t hidden_threads[4];
} sampler;

typedef struct {
    py_thread_probe probe;
    int64_t cpu_ns, seen_ns;
    int64_t unwritten_ns; /* the time that its last stack has yet to be recorded for */
    const char *state;
    xp_buffer stack, user_frames;
} thread_record;

typedef struct {
    py_stack_reader reader;
    XP_VEC(thread_record) threads;
    bool is_exact;
} sampling;

static void write_sample(thread_record *thread) {
    xp_stack_sample sample = {.kind = XP_STACK_PYTHON,
                              .thread_id = thread->probe.id,
                              .stack = xp_buffer_string(&thread->stack),
                              .user_frames = xp_buffer_string(&thread->user_frames),
                              .state = thread->state,
                              .time_ns = thread->seen_ns,
                              .weight_ns = thread->unwritten_ns};
    if (sample.weight_ns && *sample.stack) xp_source_stack(&sample);
    thread->unwritten_ns = 0;
}

/* An import's stacks are deep and hardly ever repeat, so of its libraries' frames only the first is kept. */
static void describe_stack(const sampling *self, thread_record *thread) {
    const py_stack_reader *reader = &self->reader;
    bool is_importing = false;
    thread->stack.size = thread->user_frames.size = 0;
    for (size_t i = reader->frames.count; i--;) {
        const py_code *code = py_code_of(reader, &reader->frames.items[i]);
        if (is_importing && !code->is_users) continue;
        is_importing = !self->is_exact && xp_text_starts(xp_text_of(code->file), "<frozen importlib");
        if (thread->stack.size > MAX_STACK_BYTES && i) continue;
        py_append_frame(&thread->stack, reader, &reader->frames.items[i], self->is_exact);
        xp_buffer_putc(&thread->user_frames, code->is_users ? '1' : '0');
    }
}

/* A thread that has not run is where it was. That goes into one long sample, unless each was asked for. */
static void sample_thread(sampling *self, thread_record *thread, uintptr_t state, int64_t now_ns, int64_t weight_ns) {
    enum { LONGEST_SAMPLE_NS = 100 * XP_NS_PER_MS, TRIES = 5 };
    int64_t cpu_ns = py_cpu_time_of_thread(thread->probe.id);
    bool has_run = cpu_ns != thread->cpu_ns;
    if (has_run) {
        write_sample(thread);
        int tries = 0;
        while (tries < TRIES && !py_read_stack(&self->reader, state)) tries++;
        if (tries < TRIES) describe_stack(self, thread);
        bool collects = py_collecting_thread == thread->probe.id;
        thread->state = collects ? XP_STATE_GARBAGE : py_state_of_thread(&thread->probe, now_ns);
    }
    thread->cpu_ns = cpu_ns;
    thread->seen_ns = now_ns;
    thread->unwritten_ns += weight_ns;
    if (has_run || self->is_exact || thread->unwritten_ns >= LONGEST_SAMPLE_NS) write_sample(thread);
}

/* NULL for one of ours. */
static thread_record *find_thread(sampling *self, int32_t id) {
    for (size_t i = 0; i < XP_COUNT(sampler.hidden_threads); i++)
        if (sampler.hidden_threads[i] == id) return NULL;
    for (size_t i = 0; i < self->threads.count; i++)
        if (self->threads.items[i].probe.id == id) return &self->threads.items[i];
    return xp_vec_push(&self->threads, (thread_record){.probe.id = id}) ? xp_vec_last(&self->threads) : NULL;
}

static void forget_threads_before(sampling *self, int64_t time_ns) {
    for (size_t i = self->threads.count; i--;) {
        thread_record *thread = &self->threads.items[i];
        if (thread->seen_ns >= time_ns) continue;
        write_sample(thread);
        xp_buffer_free(&thread->stack);
        xp_buffer_free(&thread->user_frames);
        *thread = self->threads.items[--self->threads.count];
    }
}

static void sample_all(sampling *self, int64_t now_ns, int64_t weight_ns) {
    py_thread found = {py_first_thread(), 0};
    self->is_exact = xp_source_is_enabled(XP_SOURCE_SAMPLER);
    for (int count = 0; found.next && count < MAX_THREADS; count++) {
        uintptr_t state = found.next;
        if (!py_read_thread(&self->reader, state, &found)) break;
        thread_record *thread = found.id > 0 ? find_thread(self, found.id) : NULL;
        if (thread && thread->seen_ns != now_ns) sample_thread(self, thread, state, now_ns, weight_ns);
    }
    forget_threads_before(self, now_ns);
}

/* A sampler that waits for a free core sees too much of the job's idle moments. From Linux 6.12, a thread that asks
 * for short turns runs as soon as it wakes. */
static void ask_for_short_turns(void) {
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t runtime_ns, deadline_ns, period_ns;
    } wanted = {sizeof wanted, .nice = getpriority(PRIO_PROCESS, 0), .runtime_ns = 100000};
    syscall(SYS_sched_setattr, 0, &wanted, 0);
}

/* Each sample holds up a job that uses every core, and a long job has enough of them at a lower rate. */
static int64_t period_at(const sampling *self, int64_t period_ns, int64_t began_ns, int64_t now_ns) {
    enum { FULL_RATE_SECONDS = 5, EASING = 5 };
    int64_t quick_until_ns = sampler.quick_until_ns;
    if (now_ns < quick_until_ns) return XP_MIN(period_ns, QUICK_PERIOD_NS);
    bool is_early = (now_ns - XP_MAX(quick_until_ns, began_ns)) / XP_NS_PER_S < FULL_RATE_SECONDS;
    return is_early || self->is_exact ? period_ns : EASING * period_ns;
}

static void sample_until_stopped(sampling *self) {
    enum { MAX_LOAD = 20 }; /* with many busy threads, it takes a twentieth of a core at most */
    int64_t began_ns = xp_clock_ns(CLOCK_MONOTONIC), last_ns = began_ns, cost_ns = 0;
    for (int64_t period_ns; (period_ns = sampler.period_ns);) {
        period_ns = period_at(self, period_ns, began_ns, last_ns);
        int64_t rest_ns = self->is_exact ? 0 : MAX_LOAD * cost_ns / period_ns * period_ns;
        if (xp_wakeup_wait(&sampler.wake, last_ns + period_ns + rest_ns)) continue;
        int64_t now_ns = xp_clock_ns(CLOCK_MONOTONIC), weight_ns = (now_ns - last_ns) / period_ns * period_ns;
        int64_t before_ns = xp_clock_ns(CLOCK_THREAD_CPUTIME_ID);
        sample_all(self, now_ns, weight_ns);
        cost_ns += (xp_clock_ns(CLOCK_THREAD_CPUTIME_ID) - before_ns - cost_ns) / 8;
        last_ns += weight_ns;
    }
}

static void run(void *unused) {
    (void)unused;
    xp_task_leave_descriptors();
    ask_for_short_turns();
    sampling self = {.reader.memory = open("/proc/self/mem", O_RDONLY | O_CLOEXEC)};
    if (self.reader.memory < 0) {
        xp_source_warn(XP_SOURCE_STACKS, "xplainer takes no Python stacks, since it cannot open /proc/self/mem.");
        return;
    }
    sample_until_stopped(&self);
    forget_threads_before(&self, INT64_MAX);
    free(self.threads.items);
    py_stack_reader_free(&self.reader);
    close(self.reader.memory);
}

/* The sampler never takes the GIL, so it can be waited for with that held. */
static PyObject *set_sampling_rate(PyObject *module, PyObject *number) {
    (void)module;
    long rate = PyLong_AsLong(number);
    if (rate < 0) return NULL;
    if (rate && !py_find_layout()) Py_RETURN_FALSE;
    sampler.period_ns = rate ? XP_NS_PER_S / rate : 0;
    xp_wakeup_signal(&sampler.wake);
    if (!rate) xp_task_join(&sampler.task);
    else if (!sampler.task.is_running) xp_task_start(&sampler.task, "xplainer stacks", run, NULL);
    return PyBool_FromLong(!rate || sampler.task.is_running);
}

static PyObject *sample_quickly(PyObject *module, PyObject *seconds) {
    (void)module;
    sampler.quick_until_ns = xp_clock_ns(CLOCK_MONOTONIC) + (int64_t)(PyFloat_AsDouble(seconds) * XP_NS_PER_S);
    xp_wakeup_signal(&sampler.wake);
    return PyErr_Occurred() ? NULL : py_none();
}

static PyObject *name_sampled_thread(PyObject *module, PyObject *args) {
    (void)module;
    int id;
    PyObject *name;
    if (!PyArg_ParseTuple(args, "iO", &id, &name)) return NULL;
    xp_source_name_stacks(XP_STACK_PYTHON, id, py_text(name));
    return py_none();
}

void py_hide_from_sampler(void) {
    static unsigned next;
    sampler.hidden_threads[next++ % XP_COUNT(sampler.hidden_threads)] = (int32_t)syscall(SYS_gettid);
}

static void reset_in_child(void) {
    sampler.task = (xp_task){0};
    sampler.period_ns = 0;
    sampler.quick_until_ns = 0;
}

bool py_add_samples(PyObject *module) {
    static PyMethodDef functions[] = {
        {"set_sampling_rate", set_sampling_rate, METH_O, NULL},
        {"sample_quickly", sample_quickly, METH_O, NULL},
        {"name_sampled_thread", name_sampled_thread, METH_VARARGS, NULL},
        {0},
    };
    pthread_atfork(NULL, NULL, reset_in_child);
    return PyModule_AddFunctions(module, functions) == 0;
}
