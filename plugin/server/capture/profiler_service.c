/* profiler_service.c: captures from tf.profiler.experimental.server and jax.profiler.start_server. */
#include "collectors/buffer/clock.h"
#include "proto/wire_writer.h"
#include "server/capture/address.h"
#include "server/capture/capture.h"
#include "server/capture/grpc.h"

#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

enum { MAX_ADDRESSES = 256, MAX_RETRIES = 100, MIN_WAIT_MS = 60000 };

/* Field numbers, from profiler_service.proto and profiler_options.proto. */
enum {
    REQUEST_DURATION_MS = 1,
    REQUEST_TOOLS = 3,
    REQUEST_OPTIONS,
    REQUEST_ROOT,
    REQUEST_SESSION,
    REQUEST_HOST,
    REQUEST_EMIT_XSPACE = 9
};
enum { DATASET_OPS = 1, HOST_LEVEL, DEVICE_LEVEL, PYTHON_LEVEL, VERSION, HLO_PROTO = 7, START_NS, DURATION_MS };
enum { REPLY_EMPTY = 7, REPLY_XSPACE };

typedef struct {
    int64_t duration_ms, delay_ms, retries, host_level, device_level, python_level;
    int64_t start_unix_ns; /* the same for every address */
    xp_new_run run;
} order;

typedef struct {
    const order *order;
    xp_address address;
    char stem[sizeof(xp_address)];
    pthread_t thread;
    bool has_thread, ok;
    xp_error err;
} job;

static void write_request(xp_buffer *out, const job *self, bool is_retry) {
    const order *asked = self->order;
    xp_text folder = xp_text_of(asked->run.output.folder);
    xp_put_varint(out, REQUEST_DURATION_MS, (uint64_t)asked->duration_ms);
    xp_put_string(out, REQUEST_TOOLS, xp_text_of("xplane.pb"));
    size_t options = xp_put_begin(out, REQUEST_OPTIONS);
    xp_put_varint(out, DATASET_OPS, true);
    xp_put_varint(out, HOST_LEVEL, (uint64_t)asked->host_level);
    xp_put_varint(out, DEVICE_LEVEL, (uint64_t)asked->device_level);
    xp_put_varint(out, PYTHON_LEVEL, (uint64_t)asked->python_level);
    xp_put_varint(out, VERSION, 1); /* or the levels give way to defaults */
    xp_put_varint(out, HLO_PROTO, true);
    if (asked->delay_ms && !is_retry) xp_put_varint(out, START_NS, (uint64_t)asked->start_unix_ns);
    xp_put_varint(out, DURATION_MS, (uint64_t)asked->duration_ms);
    xp_put_end(out, options);
    xp_put_string(out, REQUEST_ROOT, xp_text_head(folder, folder.size - strlen(asked->run.name) - 1));
    xp_put_string(out, REQUEST_SESSION, xp_text_of(asked->run.name));
    xp_put_string(out, REQUEST_HOST, xp_text_of(self->stem));
    xp_put_varint(out, REQUEST_EMIT_XSPACE, true);
}

static bool save(const char *path, xp_text bytes, xp_error *err) {
    xp_file_path draft;
    snprintf(draft.text, sizeof draft.text, "%.*s.arriving", PATH_MAX, path);
    FILE *file = fopen(draft.text, "wbxe");
    bool ok = file && fwrite(bytes.data, 1, bytes.size, file) == bytes.size;
    ok = file && fclose(file) == 0 && ok && rename(draft.text, path) == 0;
    if (!ok) xp_error_set_errno(err, "cannot write %s", path);
    if (!ok && file) unlink(draft.text);
    return ok;
}

/* A newer server sends the trace. An older one writes it where it was told to, as it sees the file system. */
static bool take_reply(job *self, xp_text reply, bool *may_retry) {
    xp_file_path path;
    snprintf(path.text, sizeof path.text, "%s/%.240s.xplane.pb", self->order->run.output.folder, self->stem);
    xp_wire fields = xp_wire_of(reply.data, reply.size);
    for (xp_field f; xp_wire_next(&fields, &f);) {
        *may_retry = f.tag == XP_TAG(REPLY_EMPTY, VARINT) && f.value;
        if (*may_retry) return xp_fail(&self->err, XP_IO, "nothing ran during the capture; try a longer one");
        if (f.tag == XP_TAG(REPLY_XSPACE, BYTES) && f.value) return save(path.text, xp_wire_text(f.bytes), &self->err);
    }
    return access(path.text, F_OK) == 0 ||
           xp_fail(&self->err, XP_IO, "wrote its trace to %s on its own machine, which does not share the logdir",
                   path.text);
}

static bool attempt(job *self, bool is_retry, bool *may_retry) {
    int socket = xp_address_connect(&self->address, &self->err);
    if ((*may_retry = socket < 0)) return false;
    xp_buffer request = {0};
    write_request(&request, self, is_retry);
    int64_t wait_ms = self->order->delay_ms + 2 * self->order->duration_ms + MIN_WAIT_MS;
    xp_grpc_call call = {self->address.whole, "/tensorflow.ProfilerService/Profile", xp_buffer_text(&request),
                         .until_ns = xp_clock_ns(CLOCK_MONOTONIC) + wait_ms * XP_NS_PER_MS};
    bool ok = (!request.failed || xp_fail_memory(&self->err)) && xp_grpc_call_over(socket, &call, &self->err);
    *may_retry = call.status == XP_GRPC_UNAVAILABLE || call.status == XP_GRPC_ALREADY_EXISTS;
    ok = ok && take_reply(self, call.reply, may_retry);
    xp_buffer_free(&call.received);
    xp_buffer_free(&request);
    close(socket);
    return ok;
}

static void *run_job(void *context) {
    job *self = context;
    bool may_retry = true;
    for (int64_t i = 0; !self->ok && may_retry && i <= self->order->retries; i++) {
        if (i) sleep(1);
        self->ok = attempt(self, i > 0, &may_retry);
    }
    return NULL;
}

static bool read_order(const xp_request *request, order *asked, xp_error *err) {
    *asked = (order){.duration_ms = 1000, .host_level = 2, .device_level = 1};
    const struct {
        const char *name;
        int64_t *value, min, max;
    } numbers[] = {{"duration", &asked->duration_ms, 1, XP_LONGEST_CAPTURE_S * 1000},
                   {"delay", &asked->delay_ms, 0, XP_LONGEST_CAPTURE_S * 1000},
                   {"num_retry", &asked->retries, 0, MAX_RETRIES},
                   {"host_tracer_level", &asked->host_level, 0, 3},
                   {"device_tracer_level", &asked->device_level, 0, 3},
                   {"python_tracer_level", &asked->python_level, 0, 1}};
    for (size_t i = 0; i < XP_COUNT(numbers); i++) {
        if (!xp_integer_parameter(request, numbers[i].name, numbers[i].value, err)) return false;
        if (*numbers[i].value < numbers[i].min || *numbers[i].value > numbers[i].max)
            return xp_fail(err, XP_INVALID, "%s should be from %d to %d", numbers[i].name, (int)numbers[i].min,
                           (int)numbers[i].max);
    }
    asked->start_unix_ns = xp_clock_ns(CLOCK_REALTIME) + asked->delay_ms * XP_NS_PER_MS;
    const char *is_tpu_name = xp_parameter(request, "is_tpu_name");
    return (!xp_parameter(request, "worker_list") && !(is_tpu_name && strcmp(is_tpu_name, "true") == 0)) ||
           xp_fail(err, XP_INVALID, "is_tpu_name and worker_list are not served; list the workers in service_addr");
}

typedef XP_VEC(job) job_list;

static bool read_jobs(const xp_request *request, const order *asked, job_list *jobs, xp_error *err) {
    const char *addresses;
    if (!xp_required(request, "service_addr", &addresses, err)) return false;
    for (xp_text rest = xp_text_of(addresses); rest.size;) {
        job new = {.order = asked};
        if (!xp_address_read(&new.address, xp_text_cut(&rest, ','), request->options->capture_from, err)) return false;
        snprintf(new.stem, sizeof new.stem, "%.200s_%s", new.address.host, new.address.port);
        for (char *colon = new.stem; (colon = strchr(colon, ':'));) *colon = '_';
        bool is_repeat = false;
        for (size_t i = 0; i < jobs->count; i++) is_repeat |= strcmp(jobs->items[i].stem, new.stem) == 0;
        if (jobs->count == MAX_ADDRESSES) return xp_fail(err, XP_LIMIT, "at most %d addresses", MAX_ADDRESSES);
        if (!is_repeat && !xp_vec_push(jobs, new)) return xp_fail_memory(err);
    }
    return true;
}

/* What some addresses gave is kept, even if others failed. */
static bool run_jobs(job_list *jobs, xp_error *err) {
    for (size_t i = 0; i < jobs->count; i++)
        jobs->items[i].has_thread = pthread_create(&jobs->items[i].thread, NULL, run_job, &jobs->items[i]) == 0;
    xp_buffer failures = {0};
    for (size_t i = 0; i < jobs->count; i++) {
        job *self = &jobs->items[i];
        if (self->has_thread) pthread_join(self->thread, NULL);
        else run_job(self);
        if (!self->ok)
            xp_buffer_printf(&failures, "%s%s: %s", failures.size ? ". " : "", self->address.whole, self->err.message);
    }
    bool ok = (!failures.size && !failures.failed) || xp_fail(err, XP_IO, "%s", xp_buffer_string(&failures));
    xp_buffer_free(&failures);
    return ok;
}

bool xp_answer_capture_profile(xp_request *request, xp_error *err) {
    order asked;
    job_list jobs = {0};
    bool ok = read_order(request, &asked, err) && read_jobs(request, &asked, &jobs, err) &&
              xp_new_run_make(&asked.run, request->logdir, err);
    if (ok && !(ok = run_jobs(&jobs, err))) rmdir(asked.run.output.folder);
    free(jobs.items);
    if (!ok) return err->code = XP_IO, false; /* XProf answers every failure with 500 */
    xp_json_open(&request->body, '{');
    xp_json_member(&request->body, "result", string, "Capture profile successfully. Please refresh.");
    xp_new_run_write_name(&asked.run, &request->body);
    xp_buffer_putc(&request->body, '}');
    return true;
}
