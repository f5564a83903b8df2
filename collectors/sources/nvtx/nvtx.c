/* Each library that uses NVTX has a table of functions of its own, which it asks us to fill on its first call.
 * A handle to a domain or a registered string is the address of its text. */
#include "collectors/sources/nvtx/nvtx.h"

#include "base/string_pool.h"
#include "collectors/buffer/clock.h"
#include "collectors/sources/injection.h"
#include "collectors/sources/nvtx/recent_ranges.h"
#include "collectors/sources/nvtx/stack.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>

#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>

typedef nvtxEventAttributes_t attributes;

/* Texts */

typedef struct {
    char text[4096];
} narrowed;

/* As UTF-8, whatever the job's locale. */
static const char *narrow(const wchar_t *wide, narrowed *room) {
    char *at = room->text;
    for (; wide && *wide && at < room->text + sizeof room->text - sizeof "...." - sizeof "..."; wide++)
        at += xp_utf8_encode(at, (uint32_t)*wide > 0x10FFFF ? 0xFFFD : (uint32_t)*wide);
    snprintf(at, sizeof "...", "%s", wide && *wide ? "..." : "");
    return room->text;
}

/* Handles are good for ever, so these are never freed. */
static struct {
    pthread_mutex_t lock;
    xp_strings strings;
} kept = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void *keep(const char *text) {
    pthread_mutex_lock(&kept.lock);
    const char *copy = xp_strings_add(&kept.strings, xp_text_of(text ? text : ""));
    pthread_mutex_unlock(&kept.lock);
    return (void *)copy;
}

/* Given a domain, XLA sends its annotations there instead of to its own profiler, whose kernels then have no ops. */
static nvtxDomainHandle_t create_domain(const char *name) {
    return name && strcmp(name, "TSL") == 0 ? NULL : keep(name);
}

static nvtxDomainHandle_t create_wide_domain(const wchar_t *name) {
    narrowed room;
    return create_domain(narrow(name, &room));
}

static nvtxStringHandle_t register_string(nvtxDomainHandle_t domain, const char *text) {
    (void)domain;
    return keep(text);
}

static nvtxStringHandle_t register_wide_string(nvtxDomainHandle_t domain, const wchar_t *text) {
    narrowed room;
    return register_string(domain, narrow(text, &room));
}

static void name_thread(uint32_t id, const char *name) {
    char line[128];
    snprintf(line, sizeof line, "%.100s/%" PRIu32, name ? name : "", id);
    xp_track_find(XP_PLANE_HOST, id, line);
}

static void name_thread_widely(uint32_t id, const wchar_t *name) {
    narrowed room;
    name_thread(id, narrow(name, &room));
}

/* Events */

static bool is_whole(const attributes *given) { return given && given->size >= sizeof *given; }

static const char *name_in(const attributes *given, narrowed *room) {
    const char *name = NULL;
    switch (is_whole(given) ? given->messageType : NVTX_MESSAGE_UNKNOWN) {
    case NVTX_MESSAGE_TYPE_ASCII: name = given->message.ascii; break;
    case NVTX_MESSAGE_TYPE_UNICODE: name = narrow(given->message.unicode, room); break;
    case NVTX_MESSAGE_TYPE_REGISTERED: name = (const char *)given->message.registered; break;
    default: break;
    }
    return name && *name ? name : "(unnamed)";
}

static xp_event with_args(xp_event event, nvtxDomainHandle_t domain, const attributes *given) {
    if (domain) xp_arg_string(event, "nvtx_domain", (const char *)domain);
    if (!is_whole(given)) return event;
    if (given->category) xp_arg_int(event, "nvtx_category", given->category);
    switch (given->payloadType) {
    case NVTX_PAYLOAD_TYPE_UNSIGNED_INT64: xp_arg_uint(event, "payload", given->payload.ullValue); break;
    case NVTX_PAYLOAD_TYPE_INT64: xp_arg_int(event, "payload", given->payload.llValue); break;
    case NVTX_PAYLOAD_TYPE_DOUBLE: xp_arg_double(event, "payload", given->payload.dValue); break;
    case NVTX_PAYLOAD_TYPE_UNSIGNED_INT32: xp_arg_int(event, "payload", given->payload.uiValue); break;
    case NVTX_PAYLOAD_TYPE_INT32: xp_arg_int(event, "payload", given->payload.iValue); break;
    case NVTX_PAYLOAD_TYPE_FLOAT: xp_arg_double(event, "payload", given->payload.fValue); break;
    default: break;
    }
    return event;
}

static void mark_in(nvtxDomainHandle_t domain, const attributes *given) {
    if (!xp_source_is_enabled(XP_SOURCE_NVTX)) return;
    narrowed room;
    int64_t now_ns = xp_clock_ns(CLOCK_MONOTONIC);
    xp_source_hold(XP_SMALL_EVENT_BYTES);
    with_args(xp_source_span(XP_SOURCE_NVTX, XP_OWN_THREAD, name_in(given, &room), now_ns, now_ns), domain, given);
    xp_source_show();
}

/* It may end in any thread and overlap any other, so it is marked as asynchronous. */
static nvtxRangeId_t start_in(nvtxDomainHandle_t domain, const attributes *given) {
    narrowed room;
    xp_event span = with_args(xp_source_begin(XP_SOURCE_NVTX, XP_OWN_THREAD, name_in(given, &room)), domain, given);
    xp_arg_int(span, "_a", 1);
    return span;
}

static void end_in(nvtxDomainHandle_t domain, nvtxRangeId_t span) {
    (void)domain;
    xp_span_end(span);
}

static int push_in(nvtxDomainHandle_t domain, const attributes *given) {
    narrowed room;
    const char *name = name_in(given, &room);
    return xp_range_push(domain, name, with_args(xp_source_begin(XP_SOURCE_NVTX, XP_OWN_THREAD, name), domain, given));
}

static int pop_in(nvtxDomainHandle_t domain) { return xp_range_pop(domain); }

/* The same, in the default domain. */

#define NAMED(type, member, name)                                                                                      \
    (&(attributes){.size = sizeof(attributes), .messageType = NVTX_MESSAGE_TYPE_##type, .message.member = (name)})

static void mark(const attributes *given) { mark_in(NULL, given); }
static void mark_named(const char *name) { mark(NAMED(ASCII, ascii, name)); }
static void mark_wide(const wchar_t *name) { mark(NAMED(UNICODE, unicode, name)); }
static nvtxRangeId_t start(const attributes *given) { return start_in(NULL, given); }
static nvtxRangeId_t start_named(const char *name) { return start(NAMED(ASCII, ascii, name)); }
static nvtxRangeId_t start_wide(const wchar_t *name) { return start(NAMED(UNICODE, unicode, name)); }
static void end(nvtxRangeId_t span) { end_in(NULL, span); }
static int push(const attributes *given) { return push_in(NULL, given); }
static int push_named(const char *name) { return push(NAMED(ASCII, ascii, name)); }
static int push_wide(const wchar_t *name) { return push(NAMED(UNICODE, unicode, name)); }
static int pop(void) { return pop_in(NULL); }

/* The tables */

/* The assignment has the compiler check the function against NVIDIA's type for it. */
#define FILL(module, name, function)                                                                                   \
    fill(callbacks, NVTX_CB_MODULE_##module, NVTX_CBID_##module##_##name,                                              \
         (NvtxFunctionPointer)(nvtx##name##_impl_fntype){function})

static void fill(const NvtxExportTableCallbacks *callbacks, NvtxCallbackModule module, unsigned id,
                 NvtxFunctionPointer function) {
    NvtxFunctionTable table;
    unsigned size;
    if (callbacks->GetModuleFunctionTable(module, &table, &size) && id < size && table[id]) *table[id] = function;
}

__attribute__((visibility("default"))) int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get_table) {
    const NvtxExportTableCallbacks *callbacks = get_table ? get_table(NVTX_ETID_CALLBACKS) : NULL;
    if (!callbacks || callbacks->struct_size < sizeof *callbacks) return 0;
    FILL(CORE, MarkEx, mark);
    FILL(CORE, MarkA, mark_named);
    FILL(CORE, MarkW, mark_wide);
    FILL(CORE, RangeStartEx, start);
    FILL(CORE, RangeStartA, start_named);
    FILL(CORE, RangeStartW, start_wide);
    FILL(CORE, RangeEnd, end);
    FILL(CORE, RangePushEx, push);
    FILL(CORE, RangePushA, push_named);
    FILL(CORE, RangePushW, push_wide);
    FILL(CORE, RangePop, pop);
    FILL(CORE, NameOsThreadA, name_thread);
    FILL(CORE, NameOsThreadW, name_thread_widely);
    FILL(CORE2, DomainMarkEx, mark_in);
    FILL(CORE2, DomainRangeStartEx, start_in);
    FILL(CORE2, DomainRangeEnd, end_in);
    FILL(CORE2, DomainRangePushEx, push_in);
    FILL(CORE2, DomainRangePop, pop_in);
    FILL(CORE2, DomainRegisterStringA, register_string);
    FILL(CORE2, DomainRegisterStringW, register_wide_string);
    FILL(CORE2, DomainCreateA, create_domain);
    FILL(CORE2, DomainCreateW, create_wide_domain);
    return 1;
}

/* The source */

static xp_injection injection = {.variable = "NVTX_INJECTION64_PATH"};

static void ask_for_injection(const xp_options *options) {
    (void)options;
    xp_injection_claim(&injection);
}

static void withdraw(void) { xp_injection_release(&injection); }

/* If a thread that is gone was adding a text, the child begins a new pool. Handles into the old one still work. */
static void reset_in_child(void) {
    if (pthread_mutex_trylock(&kept.lock) == 0) pthread_mutex_unlock(&kept.lock);
    else kept.strings = (xp_strings){0};
    pthread_mutex_init(&kept.lock, NULL);
    xp_history_reset_in_child();
}

const xp_shared_source xp_nvtx = {XP_SOURCE_NVTX, .start = ask_for_injection, .stop = withdraw,
                                  .reset_in_child = reset_in_child};
