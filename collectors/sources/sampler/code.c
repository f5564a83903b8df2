#include "collectors/sources/sampler/code.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <link.h>
#include <pthread.h>
#include <stdio.h>

enum { MAX_PLACES = 1 << 18, DEEPEST_STACK = 512 };

/* A child that is forked while the loader's list is locked would find it locked for ever. */
static pthread_mutex_t iterating = PTHREAD_MUTEX_INITIALIZER;

static void hold_iteration(void) { pthread_mutex_lock(&iterating); }
static void allow_iteration(void) { pthread_mutex_unlock(&iterating); }
static void watch_forks(void) { pthread_atfork(hold_iteration, allow_iteration, allow_iteration); }

/* No library is unloaded during a visit, so its tables are safe to read then. */
static void visit_libraries(int (*visit)(struct dl_phdr_info *library, size_t size, void *context), void *context) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
    hold_iteration();
    dl_iterate_phdr(visit, context);
    allow_iteration();
}

typedef struct {
    uintptr_t pc, bias, function;
    xp_unwind_rule rule;
    bool is_found;
    char path[PATH_MAX];
} search;

static int look_in(struct dl_phdr_info *library, size_t size, void *context) {
    (void)size;
    search *self = context;
    uintptr_t header = 0;
    for (size_t i = 0; i < library->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &library->dlpi_phdr[i];
        uintptr_t start = library->dlpi_addr + segment->p_vaddr;
        self->is_found |= segment->p_type == PT_LOAD && self->pc - start < segment->p_memsz;
        if (segment->p_type == PT_GNU_EH_FRAME) header = start;
    }
    if (!self->is_found) return 0;
    self->bias = library->dlpi_addr;
    snprintf(self->path, sizeof self->path, "%s", library->dlpi_name);
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    if (header) xp_unwind_find_rule((const uint8_t *)header, self->pc, &self->rule, &self->function);
    return 1;
}

static const xp_library *library_at(xp_code_map *code, const char *path) {
    path = xp_strings_add(&code->strings, xp_text_of(*path ? path : "/proc/self/exe"));
    for (size_t i = 0; i < code->libraries.count; i++)
        if (code->libraries.items[i].path == path) return &code->libraries.items[i];
    if (!path || !xp_vec_push(&code->libraries, (xp_library){.path = path})) return NULL;
    xp_symbols_read(&xp_vec_last(&code->libraries)->symbols, path);
    return xp_vec_last(&code->libraries);
}

static const char *name_place(xp_code_map *code, const search *found) {
    const xp_library *library = library_at(code, found->path);
    xp_buffer name = {0};
    if (!library || !xp_symbols_name(&library->symbols, library->path, found->pc - found->bias, &name))
        xp_buffer_printf(&name, found->function ? "0x%" PRIxPTR : "[unnamed]", found->function - found->bias);
    const char *file =
        *found->path ? xp_text_after_last(xp_text_of(found->path), "/").data : program_invocation_short_name;
    xp_buffer_printf(&name, " (%s)", file);
    const char *kept = xp_strings_add(&code->strings, xp_buffer_text(&name));
    xp_buffer_free(&name);
    return kept;
}

static xp_place place_at(xp_code_map *code, uintptr_t pc) {
    uint32_t index = xp_map_get(&code->place_ids, pc);
    if (index != XP_NONE) return code->places.items[index];
    search found = {pc, .rule = xp_frame_pointer_rule};
    visit_libraries(look_in, &found);
    xp_place place = {found.rule, found.is_found ? name_place(code, &found) : NULL};
    if (found.is_found && xp_vec_push(&code->places, place))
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

static int count_unloads(struct dl_phdr_info *library, size_t size, void *count) {
    (void)size;
    *(unsigned long long *)count = library->dlpi_subs;
    return 1;
}

void xp_code_refresh(xp_code_map *code) {
    unsigned long long before = code->unload_count;
    visit_libraries(count_unloads, &code->unload_count);
    if (code->unload_count == before && code->places.count < MAX_PLACES) return;
    code->places.count = 0;
    xp_map_clear(&code->place_ids);
}

void xp_code_free(xp_code_map *code) {
    for (size_t i = 0; i < code->libraries.count; i++) free(code->libraries.items[i].symbols.functions.items);
    free(code->libraries.items);
    free(code->places.items);
    xp_map_free(&code->place_ids);
    xp_strings_free(&code->strings);
    *code = (xp_code_map){0};
}
