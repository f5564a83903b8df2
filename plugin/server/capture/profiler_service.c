/* profiler_service.c: captures from tf.profiler.experimental.server and jax.profiler.start_server. */
#include "collectors/buffer/clock.h"
#include "proto/message.h"
#include "proto/profiler_service.fields.h"
#include "proto/profiler_service.pb-c.h"
#include "server/capture/address.h"
#include "server/capture/capture.h"
#include "server/capture/grpc.h"

#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

enum { MAX_ADDRESSES = 256, MAX_RETRIES = 100, MIN_WAIT_MS = 60000 };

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

static void write_request(xp_buffer *out, job *self, bool is_retry) {
    const order *asked = self->order;
    ProfileOptions options = PROFILE_OPTIONS__INIT;
    options.include_dataset_ops = true;
    options.host_tracer_level = asked->host_level;
    options.device_tracer_level = asked->device_level;
    options.python_tracer_level = asked->python_level;
    options.version = 1; /* or the levels give way to defaults */
    options.enable_hlo_proto = true;
    options.start_timestamp_ns = asked->delay_ms && !is_retry ? asked->start_unix_ns : 0;
    options.duration_ms = asked->duration_ms;

    /* A server refuses a string that is not UTF-8. */
    xp_text folder = xp_text_of(asked->run.output.folder);
    xp_buffer root = {0};
    xp_buffer_utf8(&root, xp_text_head(folder, folder.size - strlen(asked->run.name) - 1));
    ProfileRequest request = PROFILE_REQUEST__INIT;
    request.duration_ms = asked->duration_ms;
    request.tools = (char *[]){"xplane.pb"};
    request.n_tools = 1;
    request.options = &options;
    request.repository_root = (char *)xp_buffer_string(&root);
    request.session_id = (char *)asked->run.name;
    request.host_name = self->stem;
    request.emit_xspace = true;
    xp_pack(out, &request.base);
    out->failed |= root.failed;
    xp_buffer_free(&root);
}

static bool save(const char *path, xp_text bytes, xp_error *err) {
    xp_file_path draft;
    snprintf(draft.text, sizeof draft.text, "%.*s.arriving", PATH_MAX, path);
    FILE *file = fopen(draft.text, "wbxe");
    if (!file) return xp_fail_errno(err, "cannot write %s", path);
    bool is_whole = fwrite(bytes.data, 1, bytes.size, file) == bytes.size;
    is_whole &= fclose(file) == 0;
    if (is_whole && rename(draft.text, path) == 0) return true;
    xp_error_set_errno(err, "cannot write %s", path);
    unlink(draft.text);
    return false;
}

/* A newer server sends the trace. An older one writes it where it was told to, as it sees the file system. */
static bool take_reply(job *self, xp_text reply, bool *may_retry) {
    xp_file_path path;
    snprintf(path.text, sizeof path.text, "%s/%.240s.xplane.pb", self->order->run.output.folder, self->stem);
    xp_wire fields = xp_wire_of(reply.data, reply.size);
    for (xp_field f; xp_wire_next(&fields, &f);) {
        *may_retry = f.tag == XP_TAG(ProfileResponse_empty_trace, VARINT) && f.value;
        if (*may_retry) return xp_fail(&self->err, XP_IO, "nothing ran during the capture; try a longer one");
        if (f.tag == XP_TAG(ProfileResponse_xspace, BYTES) && f.value)
            return save(path.text, xp_wire_text(f.bytes), &self->err);
    }
    return access(path.text, F_OK) == 0 ||
           xp_fail(&self->err, XP_IO, "wrote its trace to %s on its own machine, which does not share the logdir",
                   path.text);
}

static bool attempt(job *self, bool is_retry, bool *may_retry) {
    int socket = xp_address_connect(&self->address, &self->err);
    *may_retry = socket < 0;
    if (socket < 0) return false;
    xp_buffer request = {0};
    write_request(&request, self, is_retry);
    int64_t wait_ms = self->order->delay_ms + 2 * self->order->duration_ms + MIN_WAIT_MS;
    xp_grpc_call call = {self->address.whole, "/tensorflow.ProfilerService/Profile", xp_buffer_text(&request),
                         .until_ns = xp_clock_ns(CLOCK_MONOTONIC) + wait_ms * XP_NS_PER_MS};
    bool ok = request.failed ? xp_fail_memory(&self->err) : xp_grpc_call_over(socket, &call, &self->err);
    *may_retry = call.status == XP_GRPC_UNAVAILABLE || call.status == XP_GRPC_ALREADY_EXISTS;
    if (ok) ok = take_reply(self, call.reply, may_retry);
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

static bool capture(const xp_request *request, order *asked, job_list *jobs, xp_error *err) {
    if (!read_order(request, asked, err)) return false;
    if (!read_jobs(request, asked, jobs, err)) return false;
    if (!xp_new_run_make(&asked->run, request->logdir, err)) return false;
    if (run_jobs(jobs, err)) return true;
    rmdir(asked->run.output.folder);
    return false;
}

bool xp_answer_capture_profile(xp_request *request, xp_error *err) {
    order asked;
    job_list jobs = {0};
    bool ok = capture(request, &asked, &jobs, err);
    free(jobs.items);
    if (!ok) {
        err->code = XP_IO; /* XProf answers every failure with 500 */
        return false;
    }
    xp_json_open(&request->body, '{');
    xp_json_member(&request->body, "result", string, "Capture profile successfully. Please refresh.");
    xp_new_run_write_name(&asked.run, &request->body);
    xp_buffer_putc(&request->body, '}');
    return true;
}
