/* An instruction's attributes, spelt and ordered as in XLA's text. */
#include "import/hlo/hlo.h"

#include <inttypes.h>

static void print_braced(xp_buffer *out, const char *name, xp_wire list) {
    xp_buffer_printf(out, ", %s={", name);
    hlo_print_list(out, list, ",");
    xp_buffer_putc(out, '}');
}

static void print_if_any(xp_buffer *out, const char *name, xp_wire list) {
    if (!xp_wire_done(list)) print_braced(out, name, list);
}

static void print_number(xp_buffer *out, const char *name, int64_t number) {
    xp_buffer_printf(out, ", %s=%" PRId64, name, number);
}

static void print_flag(xp_buffer *out, const char *name, xp_wire message, unsigned field) {
    if (hlo_number(message, field)) xp_buffer_printf(out, ", %s=true", name);
}

static void print_quoted(xp_buffer *out, xp_text text) {
    xp_buffer_putc(out, '"');
    for (size_t i = 0; i < text.size; i++) {
        unsigned char byte = (unsigned char)text.data[i];
        if (byte == '\n') xp_buffer_puts(out, "\\n");
        else if (byte < ' ' || byte > '~') xp_buffer_printf(out, "\\%03o", byte);
        else xp_buffer_printf(out, strchr("\"'\\", byte) ? "\\%c" : "%c", byte);
    }
    xp_buffer_putc(out, '"');
}

/* JSON objects stand as they are. */
static void print_string(xp_buffer *out, xp_text text) {
    if (xp_text_starts(text, "{") && xp_text_ends(text, "}")) xp_buffer_utf8(out, text);
    else print_quoted(out, text);
}

static void print_window(xp_buffer *out, xp_wire window) {
    static const struct {
        const char *name;
        unsigned field;
        int64_t usual;
    } parts[] = {{"size", WINDOW_SIZE, -1},
                 {" stride", STRIDE, 1},
                 {" pad", PADDING_LOW, 0},
                 {" lhs_dilate", BASE_DILATION, 1},
                 {" rhs_dilate", WINDOW_DILATION, 1},
                 {" rhs_reversal", WINDOW_REVERSAL, 0}};
    if (!hlo_has(window, ITEMS)) return;
    xp_buffer_puts(out, ", window={");
    for (size_t p = 0; p < XP_COUNT(parts); p++) {
        bool is_padding = parts[p].field == PADDING_LOW, is_unusual = false;
        xp_wire rest = window, dimension;
        while (hlo_next(&rest, ITEMS, &dimension))
            is_unusual |= hlo_number(dimension, parts[p].field) != parts[p].usual ||
                          (is_padding && hlo_number(dimension, PADDING_HIGH));
        rest = window;
        for (bool first = true; is_unusual && hlo_next(&rest, ITEMS, &dimension); first = false) {
            xp_buffer_printf(out, "%s%c%" PRId64, first ? parts[p].name : "", first ? '=' : 'x',
                             hlo_number(dimension, parts[p].field));
            if (is_padding) xp_buffer_printf(out, "_%" PRId64, hlo_number(dimension, PADDING_HIGH));
        }
    }
    xp_buffer_putc(out, '}');
}

/* As "b01f": two letters and the spatial dimensions' numbers, each in its place. */
static void print_labels(xp_buffer *out, xp_wire numbers, const char *letters, unsigned first, unsigned second,
                         unsigned spatial) {
    char labels[] = "????????????";
    const int64_t max = sizeof labels - 1;
    int64_t count = 0;
    for (int64_t place; count < max; count++) {
        place =
            count < 2 ? hlo_number(numbers, count ? second : first) : hlo_item(hlo_field(numbers, spatial), count - 2);
        if (place < 0) break;
        if (place < max) labels[place] = (char)(count < 2 ? letters[count] : '0' + count - 2);
    }
    xp_buffer_append(out, labels, (size_t)count);
}

static void print_convolution(xp_buffer *out, xp_wire message) {
    xp_wire numbers = hlo_field(message, CONVOLUTION);
    xp_buffer_puts(out, ", dim_labels=");
    print_labels(out, numbers, "bf", INPUT_BATCH, INPUT_FEATURE, INPUT_SPATIAL);
    xp_buffer_putc(out, '_');
    print_labels(out, numbers, "io", KERNEL_INPUT_FEATURE, KERNEL_OUTPUT_FEATURE, KERNEL_SPATIAL);
    xp_buffer_puts(out, "->");
    print_labels(out, numbers, "bf", OUTPUT_BATCH, OUTPUT_FEATURE, OUTPUT_SPATIAL);
    if (hlo_number(message, FEATURE_GROUPS) > 1)
        print_number(out, "feature_group_count", hlo_number(message, FEATURE_GROUPS));
    if (hlo_number(message, BATCH_GROUPS) > 1)
        print_number(out, "batch_group_count", hlo_number(message, BATCH_GROUPS));
}

static void print_dot(xp_buffer *out, xp_wire numbers) {
    enum { LEFT_CONTRACTING = 1, RIGHT_CONTRACTING, LEFT_BATCH, RIGHT_BATCH };
    print_if_any(out, "lhs_batch_dims", hlo_field(numbers, LEFT_BATCH));
    print_braced(out, "lhs_contracting_dims", hlo_field(numbers, LEFT_CONTRACTING));
    print_if_any(out, "rhs_batch_dims", hlo_field(numbers, RIGHT_BATCH));
    print_braced(out, "rhs_contracting_dims", hlo_field(numbers, RIGHT_CONTRACTING));
}

static void print_precisions(xp_buffer *out, xp_wire list) {
    if (hlo_item(list, 0) <= 0 && hlo_item(list, 1) <= 0) return;
    xp_buffer_puts(out, ", operand_precision={");
    for (uint64_t level; xp_wire_varint(&list, &level);)
        xp_buffer_printf(out, "%s%s",
                         level == 2 ? "highest"
                         : level    ? "high"
                                    : "default",
                         xp_wire_done(list) ? "" : ",");
    xp_buffer_putc(out, '}');
}

/* A gather's and a scatter's dimension numbers have the same form. */
static void print_indexing(xp_buffer *out, xp_wire numbers, const char *const names[static 5]) {
    enum { VECTOR_DIMENSION = 4, OWN_BATCH, INDICES_BATCH };
    for (unsigned i = 0; i < 3; i++) print_braced(out, names[i], hlo_field(numbers, i + 1));
    print_if_any(out, names[3], hlo_field(numbers, OWN_BATCH));
    print_if_any(out, names[4], hlo_field(numbers, INDICES_BATCH));
    print_number(out, "index_vector_dim", hlo_number(numbers, VECTOR_DIMENSION));
}

/* Whether any of the listed messages has that field at another value than `usual`. */
static bool any_differs(xp_wire message, unsigned list, unsigned field, int64_t usual) {
    for (xp_wire item; hlo_next(&message, list, &item);)
        if (hlo_number(item, field) != usual) return true;
    return false;
}

/* Slices and paddings are three numbers for each dimension, of which the last is shown only if one is unusual. */
static void print_triples(xp_buffer *out, xp_wire message, unsigned list, bool is_slice) {
    bool has_third = any_differs(message, list, 3, is_slice);
    char joint = is_slice ? ':' : '_';
    xp_wire item;
    for (bool first = true; hlo_next(&message, list, &item); first = false) {
        if (!first) xp_buffer_puts(out, is_slice ? ", " : "x");
        xp_buffer_printf(out, "%s%" PRId64 "%c%" PRId64, is_slice ? "[" : "", hlo_number(item, 1), joint,
                         hlo_number(item, 2));
        if (has_third) xp_buffer_printf(out, "%c%" PRId64, joint, hlo_number(item, 3));
        if (is_slice) xp_buffer_putc(out, ']');
    }
}

/* Devices as a counting sequence that is reshaped and transposed: "<=[2,4]T(1,0)". */
static void print_iota(xp_buffer *out, xp_wire sizes, xp_wire order) {
    xp_buffer_puts(out, "<=[");
    hlo_print_list(out, sizes, ",");
    xp_buffer_putc(out, ']');
    if (hlo_item(order, 1) < 0) return;
    xp_buffer_puts(out, "T(");
    hlo_print_list(out, order, ",");
    xp_buffer_putc(out, ')');
}

/* Groups along axes of a mesh of devices: "mesh['x'=2,'y'=4] {'y'}". An order of its devices is not shown. */
static void print_mesh_groups(xp_buffer *out, xp_wire groups) {
    enum { MESH = 1, AXES, AXIS_NAME = 1, AXIS_SIZE, AXIS_INDEX = 1, SUB_AXIS, SIZE_BEFORE = 1, OWN_SIZE };
    xp_wire mesh = hlo_field(groups, MESH), axis, used;
    const char *before = "";
    xp_buffer_puts(out, "mesh[");
    for (xp_wire rest = mesh; hlo_next(&rest, ITEMS, &axis); before = ",")
        xp_buffer_printf(out, "%s'%.*s'=%" PRId64, before, XP_TEXT_ARG(hlo_text(axis, AXIS_NAME)),
                         hlo_number(axis, AXIS_SIZE));
    xp_buffer_puts(out, "] {");
    for (before = ""; hlo_next(&groups, AXES, &used); before = ",") {
        xp_wire rest = mesh, part = hlo_field(used, SUB_AXIS);
        axis = HLO_NOTHING;
        for (int64_t i = hlo_number(used, AXIS_INDEX); i >= 0 && hlo_next(&rest, ITEMS, &axis);) i--;
        xp_buffer_printf(out, "%s'%.*s'", before, XP_TEXT_ARG(hlo_text(axis, AXIS_NAME)));
        if (!xp_wire_done(part))
            xp_buffer_printf(out, ":(%" PRId64 ")%" PRId64, hlo_number(part, SIZE_BEFORE), hlo_number(part, OWN_SIZE));
    }
    xp_buffer_putc(out, '}');
}

static void print_groups(xp_buffer *out, xp_wire message) {
    enum { GROUP_COUNT = 1, GROUP_SIZE, IOTA_SIZES, IOTA_ORDER };
    xp_wire iota = hlo_field(message, IOTA_DEVICE_LIST), group;
    xp_buffer_puts(out, ", replica_groups=");
    if (hlo_has(message, MESH_DEVICE_LIST)) {
        print_mesh_groups(out, hlo_field(message, MESH_DEVICE_LIST));
        return;
    }
    if (!xp_wire_done(iota)) {
        xp_buffer_printf(out, "[%" PRId64 ",%" PRId64 "]", hlo_number(iota, GROUP_COUNT), hlo_number(iota, GROUP_SIZE));
        print_iota(out, hlo_field(iota, IOTA_SIZES), hlo_field(iota, IOTA_ORDER));
        return;
    }
    bool is_old = hlo_has(message, REPLICA_GROUPS);
    xp_wire groups = is_old ? message : hlo_field(message, DEVICE_LIST);
    xp_buffer_putc(out, '{');
    for (bool first = true; hlo_next(&groups, is_old ? REPLICA_GROUPS : ITEMS, &group); first = false) {
        xp_buffer_puts(out, first ? "{" : ",{");
        hlo_print_list(out, hlo_field(group, ITEMS), ",");
        xp_buffer_putc(out, '}');
    }
    xp_buffer_putc(out, '}');
}

static void print_pairs(xp_buffer *out, xp_wire message) {
    xp_wire pair;
    xp_buffer_puts(out, ", source_target_pairs={");
    for (bool first = true; hlo_next(&message, SOURCE_TARGET, &pair); first = false)
        xp_buffer_printf(out, "%s{%" PRId64 ",%" PRId64 "}", first ? "" : ",", hlo_number(pair, 1),
                         hlo_number(pair, 2));
    xp_buffer_putc(out, '}');
}

enum { SHARDING_TYPE = 1, TILES = 3, TILE_DEVICES, TUPLE_SHARDING, REPLICATES_LAST, TILE_SIZES = 9, TILE_ORDER };
enum { REPLICATED, MAXIMAL, TUPLE, TILED, MANUAL };

static void print_array_sharding(xp_buffer *out, xp_wire sharding) {
    int64_t type = hlo_number(sharding, SHARDING_TYPE);
    xp_buffer_putc(out, '{');
    if (type == MAXIMAL) xp_buffer_puts(out, "maximal device=");
    else if (type == TILED) xp_buffer_puts(out, "devices=[");
    else xp_buffer_puts(out, type == REPLICATED ? "replicated" : type == MANUAL ? "manual" : "unknown");
    if (type == TILED) {
        hlo_print_list(out, hlo_field(sharding, TILES), ",");
        xp_buffer_putc(out, ']');
    }
    hlo_print_list(out, hlo_field(sharding, TILE_DEVICES), ",");
    if (hlo_has(sharding, TILE_SIZES))
        print_iota(out, hlo_field(sharding, TILE_SIZES), hlo_field(sharding, TILE_ORDER));
    xp_buffer_puts(out, hlo_number(sharding, REPLICATES_LAST) ? " last_tile_dim_replicate}" : "}");
}

static void print_sharding(xp_buffer *out, xp_wire sharding) {
    xp_buffer_puts(out, ", sharding=");
    if (hlo_number(sharding, SHARDING_TYPE) != TUPLE) {
        print_array_sharding(out, sharding);
        return;
    }
    xp_wire part;
    xp_buffer_putc(out, '{');
    for (size_t i = 0; hlo_next(&sharding, TUPLE_SHARDING, &part); i++) {
        if (i) xp_buffer_puts(out, ", ");
        if (i && i % 5 == 0) xp_buffer_printf(out, "/*index=%zu*/", i);
        print_array_sharding(out, part);
    }
    xp_buffer_putc(out, '}');
}

static int compare_keys(const void *left, const void *right) {
    xp_text a = hlo_text(*(const xp_wire *)left, KEY), b = hlo_text(*(const xp_wire *)right, KEY);
    int order = memcmp(a.data, b.data, XP_MIN(a.size, b.size));
    return order ? order : XP_ORDER(a.size, b.size);
}

void hlo_print_frontend_attributes(xp_buffer *out, xp_wire attributes) {
    XP_VEC(xp_wire) entries = {0};
    for (xp_wire entry; hlo_next(&attributes, ITEMS, &entry);) out->failed |= !xp_vec_push(&entries, entry);
    xp_vec_sort(&entries, compare_keys);
    for (size_t i = 0; i < entries.count; i++) {
        xp_buffer_printf(out, "%s%.*s=", i ? "," : ", frontend_attributes={",
                         XP_TEXT_ARG(hlo_text(entries.items[i], KEY)));
        print_string(out, hlo_text(entries.items[i], VALUE));
    }
    if (entries.count) xp_buffer_putc(out, '}');
    free(entries.items);
}

static void print_operation(xp_buffer *out, const hlo_instruction *of) {
    static const char *const gather[] = {"offset_dims", "collapsed_slice_dims", "start_index_map",
                                         "operand_batching_dims", "start_indices_batching_dims"};
    static const char *const scatter[] = {"update_window_dims", "inserted_window_dims", "scatter_dims_to_operand_dims",
                                          "input_batching_dims", "scatter_indices_batching_dims"};
    static const char *const transforms[] = {"FFT", "IFFT", "RFFT", "IRFFT"};
    xp_wire message = of->message;
    if (hlo_is(of, "fusion")) {
        xp_buffer_printf(out, ", kind=%.*s", XP_TEXT_ARG(hlo_text(message, FUSION_KIND)));
    } else if (hlo_is(of, "get-tuple-element")) {
        print_number(out, "index", hlo_number(message, TUPLE_INDEX));
    } else if (hlo_is(of, "iota")) {
        print_number(out, "iota_dimension", hlo_item(hlo_field(message, DIMENSIONS), 0));
    } else if (hlo_is(of, "broadcast reduce") || hlo_has(message, DIMENSIONS)) {
        print_braced(out, "dimensions", hlo_field(message, DIMENSIONS));
    } else if (hlo_is(of, "compare")) {
        xp_buffer_printf(out, ", direction=%.*s", XP_TEXT_ARG(hlo_text(message, DIRECTION)));
        if (xp_text_is(hlo_text(message, COMPARISON_TYPE), "TOTALORDER")) xp_buffer_puts(out, ", type=TOTALORDER");
    } else if (hlo_is(of, "slice")) {
        xp_buffer_puts(out, ", slice={");
        print_triples(out, message, SLICES, true);
        xp_buffer_putc(out, '}');
    } else if (hlo_is(of, "pad")) {
        xp_buffer_puts(out, ", padding=");
        print_triples(out, hlo_field(message, PADDING), ITEMS, false);
    } else if (hlo_is(of, "dynamic-slice")) {
        print_braced(out, "dynamic_slice_sizes", hlo_field(message, DYNAMIC_SLICE_SIZES));
    } else if (hlo_is(of, "dot")) {
        print_dot(out, hlo_field(message, DOT));
    } else if (hlo_is(of, "gather")) {
        print_indexing(out, hlo_field(message, GATHER), gather);
        print_braced(out, "slice_sizes", hlo_field(message, GATHER_SIZES));
    } else if (hlo_is(of, "scatter")) {
        print_indexing(out, hlo_field(message, SCATTER), scatter);
    } else if (hlo_is(of, "reduce-precision")) {
        print_number(out, "exponent_bits", hlo_number(message, EXPONENT_BITS));
        print_number(out, "mantissa_bits", hlo_number(message, MANTISSA_BITS));
    } else if (hlo_is(of, "fft")) {
        xp_buffer_printf(out, ", fft_type=%s", transforms[hlo_number(message, FFT_TYPE) & 3]);
        print_braced(out, "fft_length", hlo_field(message, FFT_LENGTH));
    } else if (hlo_is(of, "topk")) {
        print_number(out, "k", hlo_number(message, TOP_K));
    }
}

static void print_callee(xp_buffer *out, const char *before, const hlo_computation *callee, hlo_style style) {
    xp_buffer_printf(out, "%s%s%.*s", before, style.percent ? "%" : "",
                     XP_TEXT_ARG(callee ? callee->name : xp_text_of("?")));
}

static void print_calls(xp_buffer *out, const hlo_module *module, const hlo_instruction *of, hlo_style style) {
    xp_wire ids = hlo_field(of->message, CALLS);
    if (xp_wire_done(ids)) return;
    const hlo_computation *first = hlo_called(module, of, 0), *second = hlo_called(module, of, 1);
    if (hlo_is(of, "while")) {
        print_callee(out, ", condition=", second, style);
        print_callee(out, ", body=", first, style);
    } else if (hlo_is(of, "select-and-scatter")) {
        print_callee(out, ", select=", first, style);
        print_callee(out, ", scatter=", second, style);
    } else if (hlo_is(of, "conditional custom-call")) {
        const char *before = hlo_is(of, "conditional") ? ", branch_computations={" : ", called_computations={";
        for (uint64_t id; xp_wire_varint(&ids, &id); before = ", ") {
            uint32_t index = xp_map_get(&module->computation_ids, id);
            print_callee(out, before, index == XP_NONE ? NULL : &module->computations.items[index], style);
        }
        xp_buffer_putc(out, '}');
    } else {
        print_callee(out, hlo_is(of, "fusion async-start") ? ", calls=" : ", to_apply=", first, style);
    }
}

static void print_predecessors(xp_buffer *out, const hlo_module *module, const hlo_instruction *of) {
    xp_wire ids = hlo_field(of->message, PREDECESSORS);
    const char *before = ", control-predecessors={";
    for (uint64_t id; xp_wire_varint(&ids, &id); before = ", ") {
        const hlo_instruction *earlier = hlo_resolve(module, of, id);
        xp_buffer_printf(out, "%s%%%.*s%s", before, XP_TEXT_ARG(earlier ? earlier->name : xp_text_of("?")),
                         xp_wire_done(ids) ? "}" : "");
    }
}

static void print_replication(xp_buffer *out, xp_wire flags) {
    const char *before = ", parameter_replication={";
    for (uint64_t flag; xp_wire_varint(&flags, &flag); before = ",")
        xp_buffer_printf(out, "%s%s%s", before, flag ? "true" : "false", xp_wire_done(flags) ? "}" : "");
}

void hlo_print_attributes(xp_buffer *out, const hlo_module *module, const hlo_instruction *instruction,
                          hlo_style style) {
    xp_wire message = instruction->message;
    if (hlo_number(message, CHANNEL) > 0) print_number(out, "channel_id", hlo_number(message, CHANNEL));
    if (hlo_is(instruction, "all-reduce all-reduce-start all-gather all-gather-start reduce-scatter all-to-all "
                            "ragged-all-to-all collective-broadcast"))
        print_groups(out, message);
    if (hlo_has(message, SOURCE_TARGET)) print_pairs(out, message);
    print_operation(out, instruction);
    print_window(out, hlo_field(message, WINDOW));
    if (hlo_has(message, CONVOLUTION)) print_convolution(out, message);
    print_precisions(out, hlo_field(hlo_field(message, PRECISIONS), ITEMS));
    if (hlo_has(message, CALL_TARGET)) {
        xp_buffer_puts(out, ", custom_call_target=");
        print_quoted(out, hlo_text(message, CALL_TARGET));
    }
    print_flag(out, "custom_call_has_side_effect", message, HAS_SIDE_EFFECT);
    print_flag(out, "is_host_transfer", message, IS_HOST_TRANSFER);
    print_flag(out, "use_global_device_ids", message, USES_GLOBAL_IDS);
    print_flag(out, "is_stable", message, IS_STABLE);
    print_flag(out, "indices_are_sorted", message, INDICES_ARE_SORTED);
    print_flag(out, "unique_indices", message, UNIQUE_INDICES);
    print_replication(out, hlo_field(hlo_field(message, REPLICATION), ITEMS));
    print_calls(out, module, instruction, style);
    if (hlo_has(message, SHARDING)) print_sharding(out, hlo_field(message, SHARDING));
    hlo_print_frontend_attributes(out, hlo_field(message, ATTRIBUTES));
    if (style.percent) print_predecessors(out, module, instruction);
    xp_text settings = style.settings ? hlo_settings(module, instruction) : xp_text_of("");
    if (!settings.size) return;
    xp_buffer_puts(out, ", backend_config=");
    print_string(out, settings);
}
