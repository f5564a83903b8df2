#include "import/needs_converter.h"

#include "base/buffer.h"
#include "import/neuron/neuron.h"

#include <ctype.h>

typedef enum { NSIGHT_REPORT, NSIGHT_STREAM, NEFF, NTFF, NEURON_SYSTEM, OPEN } closed_type;

static const struct {
    const char *name; /* a suffix if it starts with a dot */
    closed_type type;
} names[] = {
    {".nsys-rep", NSIGHT_REPORT},
    {".qdrep", NSIGHT_REPORT},
    {".qdstrm", NSIGHT_STREAM},
    {".neff", NEFF},
    {".ntff", NTFF},
    {"ntrace.pb", NEURON_SYSTEM},
    {"trace_info.pb", NEURON_SYSTEM},
};

static closed_type type_by_name(xp_text name) {
    for (size_t i = 0; i < XP_COUNT(names); i++)
        if ((names[i].name[0] == '.' ? xp_text_ends : xp_text_is)(name, names[i].name)) return names[i].type;
    return OPEN;
}

/* A NEFF is a header that states its own size, and then a gzipped archive. */
static bool is_neff(xp_text head) {
    enum { HEADER = 1024, SIZE_AT = 8 };
    return head.size > HEADER && memcmp(head.data + SIZE_AT, "\0\4\0\0\0\0\0", 8) == 0 &&
           xp_text_starts(xp_text_from(head, HEADER), "\x1f\x8b");
}

static closed_type type_by_content(xp_text head) {
    if (xp_text_starts(head, "NVIDIA Tegra Profiler Report")) return NSIGHT_REPORT;
    return is_neff(head) ? NEFF : OPEN;
}

static xp_text base_name(const char *path) { return xp_text_after_last(xp_text_of(path), "/"); }

static xp_text without_suffix(xp_text path) {
    size_t suffix = xp_text_after_last(path, ".").size;
    return suffix < xp_text_after_last(path, "/").size ? xp_text_head(path, path.size - suffix - 1) : path;
}

size_t xp_closed_stem_length(xp_text file_name) {
    return type_by_name(file_name) == OPEN ? 0 : without_suffix(file_name).size;
}

/* The command is meant to be pasted into a shell, and a stranger may have named the file. */
static void add_word(xp_buffer *out, const char *before, xp_text path, const char *suffix) {
    bool is_plain = true;
    for (size_t i = 0; i < path.size; i++)
        is_plain &= isalnum((unsigned char)path.data[i]) || strchr("/._-+@=,:", path.data[i]);
    xp_buffer_printf(out, "%s%s", before, is_plain ? "" : "'");
    for (size_t i = 0; i < path.size; i++) {
        if (path.data[i] == '\'') xp_buffer_puts(out, "'\\''");
        else xp_buffer_putc(out, path.data[i]);
    }
    xp_buffer_printf(out, "%s%s", suffix, is_plain ? "" : "'");
}

static void explain(xp_buffer *out, closed_type type, xp_text path) {
    xp_text stem = without_suffix(path);
    xp_text folder = xp_text_head(path, path.size - xp_text_after_last(path, "/").size);
    switch (type) {
    case NSIGHT_REPORT:
    case NSIGHT_STREAM:
        xp_buffer_puts(out, "is in Nsight Systems' closed format; convert it with `");
        if (type == NSIGHT_STREAM) {
            add_word(out, "QdstrmImporter -i ", path, "");
            xp_buffer_puts(out, " && ");
        }
        add_word(out, "nsys export --type sqlite --output ", stem, ".sqlite");
        add_word(out, " ", type == NSIGHT_STREAM ? stem : path, type == NSIGHT_STREAM ? ".nsys-rep" : "");
        break;
    case NEFF:
        xp_buffer_puts(out, "is a compiled Neuron model, not a profile; on a Neuron machine, profile it with `");
        add_word(out, "neuron-explorer capture -n ", path, "");
        add_word(out, " -s ", stem, ".ntff");
        add_word(out, " && neuron-explorer view -n ", path, "");
        add_word(out, " -s ", stem, ".ntff");
        add_word(out, " --output-format parquet --output-file ", stem, "_parquet");
        break;
    case NTFF:
        xp_buffer_puts(out, "is in Neuron's closed format; with the NEFF that it profiles, convert it with `");
        add_word(out, "neuron-explorer view -n MODEL.neff -s ", path, "");
        add_word(out, " --output-format parquet --output-file ", stem, "_parquet");
        break;
    default:
        xp_buffer_puts(out, "is part of a Neuron system profile, a closed format; convert it with `");
        add_word(out, "neuron-explorer view -d ", folder, "");
        add_word(out, " --output-format parquet --output-file ", folder, "system_parquet");
    }
    xp_buffer_putc(out, '`');
}

bool xp_explain_closed(const xp_trace_file *file, xp_text head, xp_error *err) {
    closed_type type = type_by_content(head);
    if (type == OPEN) type = type_by_name(base_name(file->name));
    if (type == OPEN) return false;
    xp_buffer message = {0};
    explain(&message, type, xp_text_of(file->path));
    xp_error_set(err, XP_INVALID, "%s", xp_buffer_string(&message));
    if (message.failed) xp_error_set(err, XP_NO_MEMORY, "out of memory");
    xp_buffer_free(&message);
    return true;
}

/* "a.sqlite" and "a.sqlite.gz" are both exports of "a". */
static bool has_export(const xp_run *run, xp_text stem) {
    for (size_t i = 0; i < run->files.count; i++) {
        xp_text name = xp_text_of(run->files.items[i].name);
        if (xp_text_ends(name, ".gz")) name = without_suffix(name);
        if (xp_text_equal(without_suffix(name), stem)) return true;
    }
    return false;
}

bool xp_was_converted(const xp_run *run, const xp_trace_file *file) {
    closed_type type = type_by_name(base_name(file->name));
    if (type == OPEN) return false;
    return has_export(run, without_suffix(xp_text_of(file->name))) ||
           (type >= NEFF && xp_has_neuron_profile(run, type == NTFF ? file->name : NULL));
}
