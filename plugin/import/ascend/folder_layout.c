/* Which file is what, in the folders that the vendor's tools write. */
#include "import/ascend/reader.h"

#include <ctype.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>

typedef struct {
    const char *pattern;
    ascend_content content;
} rule;

/* Names that say enough wherever they stand. */
static const rule anywhere[] = {
    {"trace_view.json", ASCEND_TIMELINE},          {"msprof_[0-9]*.json", ASCEND_TIMELINE},
    {"msprof_slice_*.json", ASCEND_TIMELINE},      {"ascend_*_profiler*.db", ASCEND_DATABASE},
    {"msprof_[0-9]*.db", ASCEND_DATABASE},         {"kernel_details.csv", ASCEND_TASKS},
    {"op_summary_[0-9]*.csv", ASCEND_TASKS},       {"op_summary_slice_*.csv", ASCEND_TASKS},
    {"ai_core_utilization*.csv", ASCEND_CORES},    {"ai_vector_core_utilization*.csv", ASCEND_CORES},
    {"operator_memory*.csv", ASCEND_ALLOCATIONS},  {"memory_record*.csv", ASCEND_MEMORY_TOTALS},
    {"npu_module_mem*.csv", ASCEND_MEMORY_TOTALS}, {"profiler_info*.json", ASCEND_FACTS},
};

static const rule in_output[] = {
    {"report_*.json", ASCEND_TIMELINE},  {"msprof.json", ASCEND_TIMELINE},
    {"op_summary.csv", ASCEND_TASKS},    {"task_time_*.json", ASCEND_LAYER},
    {"step_trace_*.json", ASCEND_LAYER}, {"hccl_*.json", ASCEND_LAYER},
    {"acl_*.json", ASCEND_LAYER},        {"runtime_api_*.json", ASCEND_LAYER},
    {"ge_*.json", ASCEND_LAYER},         {"aicpu_*.json", ASCEND_LAYER},
    {"msprof_tx*.json", ASCEND_LAYER},   {"ai_core_utilization*.json", ASCEND_LAYER},
};

static const rule in_device[] = {
    {"timeline", ASCEND_FOLDER}, {"summary", ASCEND_FOLDER},   {"data", ASCEND_FOLDER},       {"data/*", ASCEND_RAW},
    {"*.done", ASCEND_NOTHING},  {"info.json*", ASCEND_FACTS}, {"start_info*", ASCEND_FACTS},
};

static bool matches(const char *pattern, xp_text text) {
    char string[PATH_MAX];
    snprintf(string, sizeof string, "%.*s", XP_TEXT_ARG(text));
    return fnmatch(pattern, string, FNM_PATHNAME) == 0;
}

static ascend_content look_up(const rule *rules, size_t count, xp_text place) {
    for (size_t i = 0; i < count; i++)
        if (matches(rules[i].pattern, place)) return rules[i].content;
    return ASCEND_NOTHING;
}

static ascend_content in_output_folder(xp_text place) {
    ascend_content content = look_up(anywhere, XP_COUNT(anywhere), place);
    return content ? content : look_up(in_output, XP_COUNT(in_output), place);
}

static bool is_frameworks(xp_text folder) {
    return xp_text_ends(folder, "_ascend_pt") || xp_text_ends(folder, "_ascend_ms");
}

size_t ascend_host_length(xp_text folder) {
    if (is_frameworks(folder)) return folder.size - strlen("_ascend_pt");
    return xp_text_starts(folder, "PROF_") ? folder.size : 0;
}

/* "host/data" or "device_0/data" could be anyone's, so raw data counts only where msprof has named the folder. */
static ascend_content in_device_folder(xp_text folder, xp_text place) {
    xp_text rest = place, first = xp_text_cut(&rest, '/');
    if (rest.size && (xp_text_is(first, "timeline") || xp_text_is(first, "summary"))) return in_output_folder(rest);
    if (xp_text_is(first, "data") && !ascend_host_length(folder)) return ASCEND_NOTHING;
    return look_up(in_device, XP_COUNT(in_device), place);
}

ascend_content ascend_content_of(xp_text folder, xp_text place) {
    xp_text rest = place, first = xp_text_cut(&rest, '/');
    if (xp_text_is(first, "ASCEND_PROFILER_OUTPUT") || xp_text_is(first, "mindstudio_profiler_output"))
        return rest.size ? in_output_folder(rest) : ASCEND_FOLDER;
    if (xp_text_is(first, "host") || matches("device_[0-9]*", first))
        return rest.size ? in_device_folder(folder, rest) : ASCEND_FOLDER;
    if (is_frameworks(folder) && (xp_text_starts(first, "PROF_") || xp_text_is(first, "FRAMEWORK"))) {
        /* What the framework made its output from. */
        ascend_content content = rest.size && *first.data == 'P' ? ascend_content_of(first, rest) : ASCEND_RAW;
        return !rest.size ? ASCEND_FOLDER : content > ASCEND_FACTS ? ASCEND_RAW : content;
    }
    if (rest.size) return ASCEND_NOTHING;
    return ascend_host_length(folder) ? in_output_folder(place) : look_up(anywhere, XP_COUNT(anywhere), place);
}

int64_t ascend_device_of(const xp_trace_file *part) {
    xp_text rest = part->place, first = xp_text_cut(&rest, '/');
    return xp_text_starts(first, "device_") ? ascend_final_number(first) : XP_UNKNOWN;
}

/* The time of an export is the only long number in a name. Empty if there is none. */
static xp_text stamp_of(xp_text place) {
    enum { SHORTEST = 13 };
    for (size_t at = 0, digits = 0; at < place.size; at++) {
        if (isdigit((unsigned char)place.data[at])) digits++;
        else if (digits >= SHORTEST) return (xp_text){place.data + at - digits, digits};
        else digits = 0;
    }
    return xp_text_head(place, 0);
}

bool ascend_is_outdated(const xp_trace_file *folder, const xp_trace_file *part) {
    xp_text own = part->place, stamp = stamp_of(own);
    size_t before = (size_t)(stamp.data - own.data), after = before + stamp.size;
    /* Parts are in order of name. One of the very same name is a gzipped copy. */
    for (const xp_trace_file *later = part + 1; later < folder->parts + folder->part_count; later++)
        if (later->place.size == own.size && memcmp(later->place.data, own.data, before) == 0 &&
            xp_text_equal(xp_text_from(later->place, after), xp_text_from(own, after)))
            return true;
    return false;
}
