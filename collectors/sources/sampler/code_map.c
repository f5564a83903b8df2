#include "collectors/sources/sampler/code_map.h"

#include "collectors/buffer/clock.h"
#include "collectors/sources/sampler/memory.h"
#include "collectors/sources/sampler/source_lines.h"
#include "collectors/sources/source_api.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <link.h>
#include <pthread.h>

enum { MAX_PLACES = 1 << 18, DEEPEST_STACK = 512, MAX_SEGMENTS = 64 };
enum { MAX_DEBUG_BYTES = 256 << 20, LINES_BUDGET_NS = 250 * XP_NS_PER_MS, SLOW_LOOK_UP_NS = XP_NS_PER_MS / 4 };

/* The time of the slow look-ups so far. During a look-up its start is subtracted, so that one word tells both. */
static _Atomic int64_t symbolizing_ns;

int64_t xp_process_symbolizing_ns(void) {
    int64_t total_ns = symbolizing_ns;
    return total_ns < 0 ? total_ns + xp_clock_ns(CLOCK_MONOTONIC) : total_ns;
}

/* A child that is forked while the loader's list is locked would find it locked for ever. */
static pthread_mutex_t iterating = PTHREAD_MUTEX_INITIALIZER;

static void hold_iteration(void) { pthread_mutex_lock(&iterating); }
static void allow_iteration(void) { pthread_mutex_unlock(&iterating); }

static void reset_in_child(void) {
    symbolizing_ns = 0;
    allow_iteration();
}

static void watch_forks(void) { pthread_atfork(hold_iteration, allow_iteration, reset_in_child); }

static void visit_libraries(int (*visit)(struct dl_phdr_info *library, size_t size, void *context), void *context) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
    hold_iteration();
    dl_iterate_phdr(visit, context);
    allow_iteration();
}

static const char *file_of(const xp_library *library) { return *library->path ? library->path : "/proc/self/exe"; }

static const char *name_of(const xp_library *library) {
    return *library->path ? xp_text_after_last(xp_text_of(library->path), "/").data : program_invocation_short_name;
}

static void read_library(xp_code_map *code, xp_library *library) {
    library->is_read = true;
    if (library->unwind_index) xp_unwind_tables_copy(&library->tables, library->unwind_index);
    uint64_t room = MAX_DEBUG_BYTES - code->debug_bytes;
    xp_symbols_read(&library->symbols, file_of(library), library->layout, room);
    if (library->symbols.debug_bytes > room)
        xp_source_warn(XP_SOURCE_SAMPLER,
                       "xplainer's samples lack some lines, since it reads at most 256 MiB of debug information.");
    else code->debug_bytes += library->symbols.debug_bytes;
}

static void append_source(xp_buffer *out, const xp_library *library, const xp_source_frame *frame) {
    if (frame->file && frame->line)
        xp_buffer_printf(out, " (%.200s:%u)", xp_text_after_last(xp_text_of(frame->file), "/").data, frame->line);
    else xp_buffer_printf(out, " (%s)", name_of(library));
}

static const char *name_place(xp_code_map *code, xp_library *library, uintptr_t pc, uintptr_t function) {
    xp_source_frame frames[XP_MAX_INLINED] = {0};
    size_t count = 0;
    if (code->lines_budget_ns > 0) {
        int64_t start_ns = xp_clock_ns(CLOCK_THREAD_CPUTIME_ID);
        count = xp_source_frames_at(&library->symbols.debug, pc - library->bias, frames);
        code->lines_budget_ns -= xp_clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns;
    }
    xp_buffer name = {0};
    if (!xp_symbols_name(&library->symbols, file_of(library), pc - library->bias, &name))
        xp_buffer_printf(&name, function ? "0x%" PRIxPTR : "[unnamed]", function - library->bias);
    append_source(&name, library, count ? frames : &(xp_source_frame){0});
    for (size_t i = 1; i < count; i++) {
        xp_buffer_putc(&name, '\n');
        xp_append_demangled(&name, frames[i].function);
        append_source(&name, library, &frames[i]);
    }
    const char *kept = xp_strings_add(&code->strings, xp_buffer_text(&name));
    xp_buffer_free(&name);
    return kept;
}

static xp_library *library_at(const xp_code_map *code, uintptr_t pc) {
    for (size_t i = 0; i < code->libraries.count; i++)
        if (pc >= code->libraries.items[i].start && pc < code->libraries.items[i].end) return &code->libraries.items[i];
    return NULL;
}

static xp_place place_at(xp_code_map *code, uintptr_t pc) {
    uint32_t index = xp_map_get(&code->place_ids, pc);
    if (index != XP_NONE) return code->places.items[index];
    xp_place place = {xp_frame_pointer_rule, NULL};
    xp_library *library = library_at(code, pc);
    if (!library) return place;
    int64_t earlier_ns = symbolizing_ns, start_ns = xp_clock_ns(CLOCK_MONOTONIC);
    symbolizing_ns = earlier_ns - start_ns;
    if (!library->is_read) read_library(code, library);
    uintptr_t function = 0;
    xp_unwind_find_rule(&library->tables, pc, &place.rule, &function);
    bool is_final = code->lines_budget_ns > 0 || !library->symbols.debug; /* else its lines come in a later batch */
    place.name = name_place(code, library, pc, function);
    int64_t taken_ns = xp_clock_ns(CLOCK_MONOTONIC) - start_ns;
    symbolizing_ns = earlier_ns + (taken_ns > SLOW_LOOK_UP_NS ? taken_ns : 0);
    if (is_final && xp_vec_push(&code->places, place))
        xp_map_put(&code->place_ids, pc, (uint32_t)code->places.count - 1);
    return place;
}

void xp_code_describe_stack(xp_code_map *code, xp_registers registers, const xp_stack_copy *stack, xp_buffer *out) {
    const char *names[DEEPEST_STACK];
    size_t count = 0;
    for (bool goes_on = true; goes_on && registers.pc && count < DEEPEST_STACK;) {
        /* A return address may be the first of the next function. */
        xp_place place = place_at(code, registers.pc - (count > 0));
        goes_on = xp_unwind_step(&place.rule, stack, &registers);
        if (place.name || goes_on || !count) names[count++] = place.name ? place.name : "[generated code]";
    }
    if (registers.pc) xp_buffer_puts(out, "[unknown callers]\n");
    while (count--) xp_buffer_printf(out, count ? "%s\n" : "%s", names[count]);
}

static int count_loads(struct dl_phdr_info *loaded, size_t size, void *context) {
    (void)size;
    xp_code_map *code = context;
    code->load_count = loaded->dlpi_adds;
    code->unload_count = loaded->dlpi_subs;
    return 1;
}

/* ThreadSanitizer cannot see the loader's lock, and would report a race if the C library's functions read the path. */
__attribute__((no_sanitize("thread"))) static xp_text copy_path(char copy[static PATH_MAX], const volatile char *path) {
    size_t size = 0;
    for (; size < PATH_MAX && path[size]; size++) copy[size] = path[size];
    return (xp_text){copy, size};
}

static int list_library(struct dl_phdr_info *loaded, size_t size, void *context) {
    (void)size;
    xp_code_map *code = context;
    for (size_t i = 0; i < code->libraries.count; i++) /* the job cannot load anything until this visit ends */
        if (code->libraries.items[i].is_listed && code->libraries.items[i].bias == loaded->dlpi_addr) return 0;
    Elf64_Phdr segments[MAX_SEGMENTS];
    xp_text headers = {(const char *)segments, loaded->dlpi_phnum * sizeof *segments};
    if (headers.size > sizeof segments || !xp_copy_memory(segments, (uintptr_t)loaded->dlpi_phdr, headers.size))
        return 0;
    char path[PATH_MAX];
    xp_library library = {xp_strings_add(&code->strings, copy_path(path, loaded->dlpi_name)), .start = UINTPTR_MAX,
                          .bias = loaded->dlpi_addr, .layout = xp_text_hash(headers), .is_listed = true};
    for (const Elf64_Phdr *segment = segments; segment < segments + loaded->dlpi_phnum; segment++) {
        uintptr_t start = library.bias + segment->p_vaddr;
        if (segment->p_type == PT_GNU_EH_FRAME) library.unwind_index = start;
        if (segment->p_type != PT_LOAD) continue;
        library.start = XP_MIN(library.start, start);
        library.end = XP_MAX(library.end, start + segment->p_memsz);
    }
    for (size_t i = 0; i < code->libraries.count; i++) {
        xp_library *known = &code->libraries.items[i];
        if (known->path != library.path || known->bias != library.bias || known->layout != library.layout) continue;
        known->is_listed = true;
        return 0;
    }
    if (library.path) (void)xp_vec_push(&code->libraries, library);
    return 0;
}

static void free_library(xp_code_map *code, xp_library *library) {
    if (!library->is_read) return;
    if (library->symbols.debug_sections) code->debug_bytes -= library->symbols.debug_bytes;
    xp_unwind_tables_free(&library->tables);
    xp_symbols_free(&library->symbols);
}

static void list_libraries(xp_code_map *code, bool has_unloaded) {
    for (size_t i = 0; has_unloaded && i < code->libraries.count; i++) code->libraries.items[i].is_listed = false;
    visit_libraries(list_library, code);
    size_t count = code->libraries.count;
    code->libraries.count = 0;
    for (size_t i = 0; i < count; i++) {
        xp_library library = code->libraries.items[i];
        if (library.is_listed) code->libraries.items[code->libraries.count++] = library;
        else free_library(code, &library);
    }
}

void xp_code_refresh(xp_code_map *code) {
    code->lines_budget_ns = LINES_BUDGET_NS;
    unsigned long long loads = code->load_count, unloads = code->unload_count;
    visit_libraries(count_loads, code);
    bool has_unloaded = code->unload_count != unloads;
    if (has_unloaded || code->load_count != loads) list_libraries(code, has_unloaded);
    if (!has_unloaded && code->places.count < MAX_PLACES) return;
    code->places.count = 0;
    xp_map_clear(&code->place_ids);
}

void xp_code_free(xp_code_map *code) {
    for (size_t i = 0; i < code->libraries.count; i++) free_library(code, &code->libraries.items[i]);
    free(code->libraries.items);
    free(code->places.items);
    xp_map_free(&code->place_ids);
    xp_strings_free(&code->strings);
    *code = (xp_code_map){0};
}
