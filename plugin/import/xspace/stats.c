#include "import/xspace/stats.h"

#include <inttypes.h>

_Static_assert(XSPACE_ROLE_COUNT <= 64, "a set of roles is one word");

static const struct {
    const char *name;
    xspace_role role;
} roles[] = {
    {"_pt", XSPACE_PRODUCER_TYPE},
    {"_p", XSPACE_PRODUCER},
    {"_ct", XSPACE_CONSUMER_TYPE},
    {"_c", XSPACE_CONSUMER},
    {"correlation_id", XSPACE_CORRELATION},
    {"run_id", XSPACE_RUN_ID},
    {"id", XSPACE_ID},
    {"_r", XSPACE_ROOT},
    {"step_num", XSPACE_STEP_NUMBER},
    {"step_name", XSPACE_STEP_NAME},
    {"graph_type", XSPACE_GRAPH_TYPE},
    {"group_id", XSPACE_GROUP},
    {"_a", XSPACE_ASYNC},
    {"is_func", XSPACE_IS_FUNCTION},
    {"is_eager", XSPACE_IS_EAGER},
    {"tf_function_call", XSPACE_FUNCTION_CALL},
    {"_ipl_stage_id", XSPACE_INPUT_STAGE},
    {"_ipl_stage_name", XSPACE_INPUT_STAGE},
    {"request_id", XSPACE_REQUEST},
    {"_ipl_stage_cat", XSPACE_INPUT_STAGE_CATEGORY},
    {"kernel_details", XSPACE_KERNEL_DETAILS},
    {"memcpy_details", XSPACE_COPY_DETAILS},
    {"Memset_details", XSPACE_COPY_DETAILS},
    {"memset_details", XSPACE_COPY_DETAILS},
    {"tf_op", XSPACE_TF_OP},
    {"level 0", XSPACE_ANNOTATION},
    {"name", XSPACE_NAME},
    {"hlo_op", XSPACE_HLO_OP},
    {"hlo_module", XSPACE_HLO_MODULE},
    {"program_id", XSPACE_PROGRAM_ID},
    {"hlo_category", XSPACE_HLO_CATEGORY},
    {"Hlo Proto", XSPACE_HLO_PROTO},
    {"HLO Proto", XSPACE_HLO_PROTO},
    {"flops", XSPACE_FLOPS},
    {"bytes_accessed", XSPACE_BYTES_ACCESSED},
    {"memory_access_breakdown", XSPACE_BYTES_BY_MEMORY},
    {"deduplicated_name", XSPACE_ORIGINAL},
    {"source", XSPACE_SOURCE},
    {"device_offset_ps", XSPACE_DEVICE_OFFSET},
    {"device_duration_ps", XSPACE_DEVICE_DURATION},
    {"python_stack", XSPACE_PYTHON_STACK},
    {"native_stack", XSPACE_NATIVE_STACK},
    {"weight_ns", XSPACE_WEIGHT},
    {"user_frames", XSPACE_USER_FRAMES},
    {"thread_state", XSPACE_THREAD_STATE},
    {"python_module", XSPACE_PYTHON_MODULE},
    {"allocator_name", XSPACE_ALLOCATOR},
    {"index_on_host", XSPACE_INDEX_ON_HOST},
    {"device_ordinal", XSPACE_DEVICE_ORDINAL},
    {"bytes_reserved", XSPACE_BYTES_RESERVED},
    {"bytes_allocated", XSPACE_BYTES_ALLOCATED},
    {"bytes_available", XSPACE_BYTES_AVAILABLE},
    {"peak_bytes_in_use", XSPACE_PEAK_BYTES},
    {"requested_bytes", XSPACE_REQUESTED_BYTES},
    {"allocation_bytes", XSPACE_ALLOCATION_BYTES},
    {"addr", XSPACE_ADDRESS},
    {"fragmentation", XSPACE_FRAGMENTATION},
    {"region_type", XSPACE_REGION},
    {"data_type", XSPACE_DATA_TYPE},
    {"shape", XSPACE_SHAPE},
    {"_kind", XSPACE_EXPORTED_KIND},
    {"_op", XSPACE_EXPORTED_OP},
    {"_op_type", XSPACE_EXPORTED_OP_TYPE},
};

static xspace_role role_named(const char *name) {
    for (size_t i = 0; i < XP_COUNT(roles); i++)
        if (roles[i].name[0] == name[0] && strcmp(roles[i].name, name) == 0) return roles[i].role;
    return xp_key_secrecy(xp_text_of(name)) ? XSPACE_SECRET : XSPACE_NO_ROLE;
}

bool xspace_stat_names_add(xspace_stat_names *names, uint64_t id, const char *name) {
    enum { LOW_IDS = 1 << 12 };
    if (!xp_map_put(&names->indexes, id, (uint32_t)names->names.count) || !xp_vec_push(&names->names, name))
        return false;
    xspace_role role = role_named(name);
    if (id >= LOW_IDS) return role == XSPACE_NO_ROLE || xp_map_put(&names->high_roles, id, role);
    while (names->low_roles.count <= id)
        if (!xp_vec_push(&names->low_roles, XSPACE_NO_ROLE)) return false;
    names->low_roles.items[id] = (uint8_t)role;
    return true;
}

void xspace_stat_names_free(xspace_stat_names *names) {
    free((void *)names->names.items);
    free(names->low_roles.items);
    xp_map_free(&names->indexes);
    xp_map_free(&names->high_roles);
}

const char *xspace_stat_name(const xspace_stat_names *names, uint64_t id) {
    uint32_t index = xp_map_get(&names->indexes, id);
    return index == XP_NONE ? NULL : names->names.items[index];
}

static double as_double(uint64_t bits) {
    double real;
    memcpy(&real, &bits, sizeof real);
    return real;
}

xp_value xspace_stat_value(const xspace_stat_names *names, const xp_field *value, xp_buffer *scratch) {
    scratch->size = 0;
    switch (value->tag) {
    case XSPACE_DOUBLE: return xp_real(as_double(value->value));
    case XSPACE_INT64: return (xp_value){XP_INTEGER, .integer = (int64_t)value->value};
    case XSPACE_REFERENCE: return xp_string(xspace_stat_name(names, value->value));
    case XSPACE_UINT64:
        if (value->value <= INT64_MAX) return xp_integer((int64_t)value->value);
        xp_buffer_printf(scratch, "%" PRIu64, value->value);
        break;
    case XSPACE_STRING: xp_buffer_utf8(scratch, xp_wire_text(value->bytes)); break;
    case XSPACE_BYTES: xp_buffer_printf(scratch, "(%" PRIu64 " bytes)", value->value); break;
    default: return xp_null();
    }
    return xp_string(xp_buffer_string(scratch));
}

/* A text that stats refer to has been searched as a name. */
__attribute__((noinline)) void xspace_tally_stat(const xspace_stat_names *names, xp_wire stat, xp_tally *tally) {
    xp_field value;
    uint64_t id = xspace_stat_parse(stat, &value);
    xspace_role role = xspace_stat_role(names, id);
    if (role > XSPACE_SECRET) return;
    xp_secrecy secrecy = role == XSPACE_SECRET ? xp_key_secrecy(xp_text_of(xspace_stat_name(names, id))) : XP_PLAIN;
    const char *referred = secrecy && value.tag == XSPACE_REFERENCE ? xspace_stat_name(names, value.value) : NULL;
    if (referred) xp_tally_text(tally, secrecy, xp_text_of(referred));
    else if (value.tag == XSPACE_STRING || (secrecy && value.tag == XSPACE_BYTES))
        xp_tally_text(tally, secrecy, xp_wire_text(value.bytes));
    else if (secrecy == XP_SECRET && value.value) tally->count++;
}

void xspace_stats_inherit(xspace_stats *stats, xp_wire metadata, uint64_t stat_tag) {
    for (xp_field f, value; xp_wire_next(&metadata, &f);) {
        xspace_role role =
            f.tag == stat_tag ? xspace_stat_role(stats->names, xspace_stat_parse(f.bytes, &value)) : XSPACE_NO_ROLE;
        if (role <= XSPACE_SECRET || xspace_has(stats, role)) continue;
        stats->values[role] = value;
        stats->present |= XSPACE_BIT(role);
    }
}

int64_t xspace_integer(const xspace_stats *stats, xspace_role role) {
    if (!xspace_has(stats, role)) return XP_UNKNOWN;
    const xp_field *value = &stats->values[role];
    if (value->tag == XSPACE_INT64 || value->tag == XSPACE_UINT64) return (int64_t)value->value;
    int64_t number;
    if (value->tag == XSPACE_DOUBLE)
        return fabs(as_double(value->value)) < 0x1p63 ? (int64_t)as_double(value->value) : XP_UNKNOWN;
    return xp_text_to_i64(xspace_text(stats, role), &number) ? number : XP_UNKNOWN;
}

double xspace_real(const xspace_stats *stats, xspace_role role) {
    if (xspace_has(stats, role) && stats->values[role].tag == XSPACE_DOUBLE)
        return as_double(stats->values[role].value);
    return xp_value_number(xp_integer(xspace_integer(stats, role)));
}

xp_text xspace_text(const xspace_stats *stats, xspace_role role) {
    const xp_field *value = &stats->values[role];
    if (xspace_has(stats, role) && value->tag == XSPACE_STRING) return xp_wire_text(value->bytes);
    const char *name =
        xspace_has(stats, role) && value->tag == XSPACE_REFERENCE ? xspace_stat_name(stats->names, value->value) : NULL;
    return xp_text_of(name ? name : "");
}
