#include "collectors/python/frames.h"

#include "collectors/buffer/clock.h"
#include "collectors/python/native.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Offsets in the private structures of each release on a 64-bit machine. A test compares them with its headers. */
typedef struct {
    int minor;
    struct {
        int id, frame, frame_in_cframe; /* the last is -1 where `frame` leads straight to it */
    } thread;
    struct {
        int code, previous, instruction, owner, locals; /* 3.10 has no owner, and an index for the instruction */
    } frame;
    struct {
        int function, file, line_table, first_line, instructions;
    } code;
    int ascii_data, compact_data; /* of a string */
} layout;

static const layout layouts[] = {
    {10, {176, 24, -1}, {32, 24, 96, 0, 352}, {112, 104, 120, 40, 0}, 48, 72},
    {11, {152, 56, 8}, {32, 48, 56, 69, 72}, {128, 112, 136, 72, 184}, 48, 72},
    {12, {136, 56, 0}, {0, 8, 56, 70, 72}, {128, 112, 136, 68, 192}, 40, 56},
    {13, {152, 72, -1}, {0, 8, 56, 70, 72}, {128, 112, 136, 68, 200}, 40, 56},
    {14, {152, 72, -1}, {0, 8, 56, 74, 80}, {128, 112, 136, 68, 208}, 40, 56},
    {15, {176, 72, -1}, {0, 8, 56, 74, 80}, {128, 112, 136, 68, 208}, 40, 56},
};

/* The same in all of them. */
enum { NEXT_THREAD = 8, TYPE = 8, LENGTH = 16, STRING_STATE = 32, BYTES_DATA = 32, TAG_BITS = 3 };
enum { OWNED_BY_GENERATOR = 1, OWNED_BY_C = 3 };
enum { MAX_FRAMES = 1024, MAX_CODES = 1 << 16, MAX_TEXT = 1024, MAX_LINE_TABLE = 1 << 20, PAGE = 4096 };

static struct {
    const layout *at;
    PyInterpreterState *interpreter;
    void *(*first_thread)(PyInterpreterState *);
    uintptr_t code_type, runtime;
    size_t runtime_size, id_in_pthread;
} python;

// NOLINTBEGIN(performance-no-int-to-ptr): the addresses are the interpreter's

static bool peek(const py_stack_reader *reader, uintptr_t address, void *out, size_t size) {
    if (reader->memory != PY_OWN_STACK)
        return syscall(SYS_pread64, reader->memory, out, size, address) == (ssize_t)size;
    memcpy(out, (const void *)address, size);
    return true;
}

/* NULL if it cannot be read. */
static const char *peek_frame(py_stack_reader *reader, uintptr_t address, size_t size) {
    if (reader->memory == PY_OWN_STACK) return (const char *)address;
    if (address > INTPTR_MAX)
        return NULL; /* a frame that is being written may hold anything, and the sums would wrap */
    if (address < reader->page_start || address + size > reader->page_start + reader->page_size) {
        reader->page_start = address & ~(uintptr_t)(PAGE - 1);
        reader->page_size = XP_MAX(PAGE, address + size - reader->page_start);
        if (!peek(reader, reader->page_start, reader->page, reader->page_size)) reader->page_size = 0;
    }
    return reader->page_size ? reader->page + (address - reader->page_start) : NULL;
}

static uintptr_t word_at(const char *bytes, int offset) {
    uintptr_t word;
    memcpy(&word, bytes + offset, sizeof word);
    return word;
}

static int32_t int_at(const char *bytes, size_t offset) {
    int32_t value;
    memcpy(&value, bytes + offset, sizeof value);
    return value;
}

/* As UTF-8 with no line break, for the caller to free; NULL if it is no plain string. */
static char *read_string(const py_stack_reader *reader, uintptr_t address) {
    enum { COMPACT = 32, ASCII = 64 };
    char head[STRING_STATE + 1], units[4 * MAX_TEXT], text[4 * MAX_TEXT];
    if (!peek(reader, address, head, sizeof head) || word_at(head, TYPE) != (uintptr_t)&PyUnicode_Type) return NULL;
    size_t length = XP_MIN(word_at(head, LENGTH), MAX_TEXT), width = head[STRING_STATE] >> 2 & 7, size = 0;
    int data = head[STRING_STATE] & ASCII ? python.at->ascii_data : python.at->compact_data;
    if (!(head[STRING_STATE] & COMPACT) || width > 4) return NULL;
    if (!peek(reader, address + (uintptr_t)data, units, length * width)) return NULL;
    for (size_t i = 0; i < length; i++) {
        uint32_t character = 0;
        memcpy(&character, units + i * width, width);
        bool is_plain = character >= ' ' && character <= 0x10FFFF && (character & ~0x7FFU) != 0xD800;
        size += xp_utf8_encode(text + size, is_plain ? character : '?');
    }
    return strndup(text, size);
}

static void free_code(py_code *code) {
    free(code->file);
    free(code->function);
    xp_buffer_free(&code->line_table);
}

static bool describe_code(const py_stack_reader *reader, py_code *code) {
    char head[BYTES_DATA];
    code->function = read_string(reader, code->identity[0]);
    code->file = read_string(reader, code->identity[1]);
    if (!code->function || !code->file || !peek(reader, code->identity[2], head, sizeof head)) return false;
    code->is_users = py_is_user_file(code->file);
    size_t size = XP_MIN(word_at(head, LENGTH), MAX_LINE_TABLE);
    char *table = size ? xp_buffer_extend(&code->line_table, size) : NULL;
    return !size || (table && peek(reader, code->identity[2] + BYTES_DATA, table, size));
}

static void forget_codes(py_stack_reader *reader) {
    for (size_t i = 0; i < reader->codes.count; i++) free_code(&reader->codes.items[i]);
    reader->codes.count = 0;
    xp_map_clear(&reader->code_ids);
}

/* XP_NONE if there is no code object. Through the kernel, a known one is checked only now and then. */
static uint32_t find_code(py_stack_reader *reader, uintptr_t address, int64_t now_ns) {
    enum { TRUSTED_NS = 100 * XP_NS_PER_MS, HEAD_BYTES = 144 };
    uint32_t id = xp_map_get(&reader->code_ids, address);
    bool is_known = id != XP_NONE;
    py_code *known = is_known ? &reader->codes.items[id] : NULL;
    if (is_known && reader->memory != PY_OWN_STACK && now_ns - known->checked_ns < TRUSTED_NS) return id;
    char head[HEAD_BYTES];
    if (!address || !peek(reader, address, head, sizeof head) || word_at(head, TYPE) != python.code_type)
        return XP_NONE;
    py_code code = {{word_at(head, python.at->code.function), word_at(head, python.at->code.file),
                     word_at(head, python.at->code.line_table)},
                    .first_line = int_at(head, (size_t)python.at->code.first_line),
                    .checked_ns = now_ns};
    if (is_known && known->first_line == code.first_line &&
        !memcmp(known->identity, code.identity, sizeof code.identity)) {
        known->checked_ns = now_ns;
        return id;
    }
    id = (uint32_t)reader->codes.count;
    if (describe_code(reader, &code) && xp_vec_push(&reader->codes, code))
        return xp_map_put(&reader->code_ids, address, id) ? id : XP_NONE;
    free_code(&code);
    return XP_NONE;
}

static bool add_frame(py_stack_reader *reader, const char *frame, int64_t now_ns) {
    const layout *at = python.at;
    if (at->frame.owner && frame[at->frame.owner] >= OWNED_BY_C) return true;
    uintptr_t code = word_at(frame, at->frame.code) & ~(uintptr_t)TAG_BITS;
    intptr_t offset = at->frame.owner ? (intptr_t)(word_at(frame, at->frame.instruction) - code) - at->code.instructions
                                      : 2 * (intptr_t)int_at(frame, (size_t)at->frame.instruction);
    py_frame found = {find_code(reader, code, now_ns), (int)XP_MAX(offset, 0),
                      word_at(frame, at->frame.locals) & ~(uintptr_t)TAG_BITS};
    return found.code != XP_NONE && offset >= -2 && offset <= INT32_MAX / 2 && xp_vec_push(&reader->frames, found);
}

bool py_read_stack(py_stack_reader *reader, uintptr_t state) {
    const layout *at = python.at;
    unsigned version = py_libraries_version();
    if (reader->codes.count > MAX_CODES || reader->libraries_version != version) forget_codes(reader);
    reader->libraries_version = version;
    reader->frames.count = reader->page_size = 0;
    uintptr_t address;
    if (!peek(reader, state + (uintptr_t)at->thread.frame, &address, sizeof address)) return false;
    if (at->thread.frame_in_cframe >= 0 &&
        !peek(reader, address + (uintptr_t)at->thread.frame_in_cframe, &address, sizeof address))
        return false;
    int64_t now_ns = reader->memory == PY_OWN_STACK ? 0 : xp_clock_ns(CLOCK_MONOTONIC);
    for (size_t depth = 0; address && depth < MAX_FRAMES; depth++) {
        const char *frame = peek_frame(reader, address, (size_t)at->frame.locals + sizeof address);
        if (!frame || !add_frame(reader, frame, now_ns)) return false;
        address = word_at(frame, at->frame.previous);
        /* A generator that has yielded meanwhile no longer leads to its caller. */
        if (!address && at->frame.owner && frame[at->frame.owner] == OWNED_BY_GENERATOR) return false;
    }
    return true;
}

uintptr_t py_first_thread(void) { return (uintptr_t)python.first_thread(python.interpreter); }

bool py_read_thread(py_stack_reader *reader, uintptr_t state, py_thread *out) {
    char head[192];
    if (!peek(reader, state, head, (size_t)python.at->thread.id + sizeof state)) return false;
    *out = (py_thread){word_at(head, NEXT_THREAD), 0};
    /* A thread that has yet to run has no id. */
    if (!peek(reader, word_at(head, python.at->thread.id) + python.id_in_pthread, &out->id, sizeof out->id))
        out->id = 0;
    return true;
}

void py_stack_reader_free(py_stack_reader *reader) {
    forget_codes(reader);
    free(reader->codes.items);
    free(reader->frames.items);
    xp_map_free(&reader->code_ids);
}

void py_append_frame(xp_buffer *stack, const py_stack_reader *reader, const py_frame *frame, bool is_exact) {
    const py_code *code = py_code_of(reader, frame);
    int line = is_exact || code->is_users ? py_line_at(code, frame->offset, !python.at->frame.owner) : code->first_line;
    if (code->is_users) py_note_line(code->file, line);
    if (stack->size) xp_buffer_putc(stack, '\n');
    xp_buffer_puts(stack, code->function);
    xp_buffer_puts(stack, " (");
    xp_buffer_puts(stack, code->file);
    xp_buffer_putc(stack, ':');
    xp_buffer_i64(stack, line);
    xp_buffer_putc(stack, ')');
}

/* The main interpreter's GIL is part of the runtime's one static structure. */
bool py_is_gil(uintptr_t address) { return address - python.runtime < python.runtime_size; }

/* Python 3.10 keeps no system id for a thread, and later ones keep a stale one after a fork. The C library has it. */
static bool find_id_in_pthread(void) {
    enum { PTHREAD_BYTES = 1024 };
    int32_t id = (int32_t)syscall(SYS_gettid);
    size_t offset = 0;
    while (offset < PTHREAD_BYTES && int_at((const char *)pthread_self(), offset) != id) offset += sizeof id;
    python.id_in_pthread = offset;
    return offset < PTHREAD_BYTES;
}

static void find_runtime(void) {
    Dl_info info;
    const ElfW(Sym) *symbol = NULL;
    void *runtime = dlsym(RTLD_DEFAULT, "_PyRuntime");
    if (!runtime || !dladdr1(runtime, &info, (void **)&symbol, RTLD_DL_SYMENT) || !symbol) return;
    python.runtime = (uintptr_t)runtime;
    python.runtime_size = symbol->st_size;
}

bool py_find_layout(void) {
    static bool has_looked;
    if (has_looked) return python.at;
    has_looked = true;
    long minor = strtol(Py_GetVersion() + strlen("3."), NULL, 10);
    const char *state = (const char *)PyThreadState_Get();
    python.interpreter = PyInterpreterState_Get();
    python.first_thread = (void *(*)(PyInterpreterState *))dlsym(RTLD_DEFAULT, "PyInterpreterState_ThreadHead");
    python.code_type = (uintptr_t)dlsym(RTLD_DEFAULT, "PyCode_Type");
    /* A build that traces references has longer objects. */
    if (!python.first_thread || !python.code_type || PySys_GetObject("getobjects") || !find_id_in_pthread())
        return false;
    find_runtime();
    for (const layout *at = layouts; at < layouts + XP_COUNT(layouts); at++)
        if (at->minor == minor && word_at(state, at->thread.id) == (uintptr_t)pthread_self()) python.at = at;
    return python.at;
}

// NOLINTEND(performance-no-int-to-ptr)
