/* An instruction's attributes, spelt and ordered as in XLA's text. */
#include "import/hlo/hlo.h"

#include <inttypes.h>

static void print_braced(xp_buffer *out, const char *name, hlo_list list) {
    xp_buffer_printf(out, ", %s={", name);
    hlo_print_list(out, list);
    xp_buffer_putc(out, '}');
}

static void print_if_any(xp_buffer *out, const char *name, hlo_list list) {
    if (list.count) print_braced(out, name, list);
}

static void print_number(xp_buffer *out, const char *name, int64_t number) {
    xp_buffer_printf(out, ", %s=%" PRId64, name, number);
}

static void print_flag(xp_buffer *out, const char *name, bool is_set) {
    if (is_set) xp_buffer_printf(out, ", %s=true", name);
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

static int64_t part_of(const HloWindowDimension *dimension, size_t offset) {
    return *(const int64_t *)((const char *)dimension + offset);
}

static void print_window(xp_buffer *out, const HloWindow *window) {
    static const struct {
        const char *name;
        size_t offset;
        int64_t usual;
    } parts[] = {{"size", offsetof(HloWindowDimension, size), -1},
                 {" stride", offsetof(HloWindowDimension, stride), 1},
                 {" pad", offsetof(HloWindowDimension, padding_low), 0},
                 {" lhs_dilate", offsetof(HloWindowDimension, base_dilation), 1},
                 {" rhs_dilate", offsetof(HloWindowDimension, window_dilation), 1},
                 {" rhs_reversal", offsetof(HloWindowDimension, reversal), 0}};
    if (!window->n_dimensions) return;
    xp_buffer_puts(out, ", window={");
    for (size_t p = 0; p < XP_COUNT(parts); p++) {
        bool is_padding = parts[p].offset == offsetof(HloWindowDimension, padding_low), is_unusual = false;
        for (size_t i = 0; i < window->n_dimensions; i++)
            is_unusual |= part_of(window->dimensions[i], parts[p].offset) != parts[p].usual ||
                          (is_padding && window->dimensions[i]->padding_high);
        for (size_t i = 0; is_unusual && i < window->n_dimensions; i++) {
            xp_buffer_printf(out, "%s%c%" PRId64, i ? "" : parts[p].name, i ? 'x' : '=',
                             part_of(window->dimensions[i], parts[p].offset));
            if (is_padding) xp_buffer_printf(out, "_%" PRId64, window->dimensions[i]->padding_high);
        }
    }
    xp_buffer_putc(out, '}');
}

/* As "b01f": two letters and the spatial dimensions' numbers, each in its place. */
static void print_labels(xp_buffer *out, const char *letters, int64_t first, int64_t second, hlo_list spatial) {
    char labels[] = "????????????";
    const int64_t max = sizeof labels - 1;
    int64_t count = 0;
    for (; count < max; count++) {
        int64_t place = count >= 2 ? hlo_item(spatial, count - 2) : count ? second : first;
        if (place < 0) break;
        if (place < max) labels[place] = (char)(count < 2 ? letters[count] : '0' + count - 2);
    }
    xp_buffer_append(out, labels, (size_t)count);
}

static void print_convolution(xp_buffer *out, const HloInstruction *message) {
    const HloConvolution *dims = message->convolution;
    xp_buffer_puts(out, ", dim_labels=");
    print_labels(out, "bf", dims->input_batch, dims->input_feature, HLO_LIST(dims, input_spatial));
    xp_buffer_putc(out, '_');
    print_labels(out, "io", dims->kernel_input_feature, dims->kernel_output_feature, HLO_LIST(dims, kernel_spatial));
    xp_buffer_puts(out, "->");
    print_labels(out, "bf", dims->output_batch, dims->output_feature, HLO_LIST(dims, output_spatial));
    if (message->feature_group_count > 1) print_number(out, "feature_group_count", message->feature_group_count);
    if (message->batch_group_count > 1) print_number(out, "batch_group_count", message->batch_group_count);
}

static void print_dot(xp_buffer *out, const HloDot *dot) {
    print_if_any(out, "lhs_batch_dims", HLO_LIST(dot, lhs_batch));
    print_braced(out, "lhs_contracting_dims", HLO_LIST(dot, lhs_contracting));
    print_if_any(out, "rhs_batch_dims", HLO_LIST(dot, rhs_batch));
    print_braced(out, "rhs_contracting_dims", HLO_LIST(dot, rhs_contracting));
}

static void print_precisions(xp_buffer *out, const HloNumbers *precisions) {
    hlo_list levels = HLO_LIST(precisions, items);
    if (hlo_item(levels, 0) <= 0 && hlo_item(levels, 1) <= 0) return;
    for (size_t i = 0; i < levels.count; i++) {
        xp_buffer_puts(out, i ? "," : ", operand_precision={");
        xp_buffer_puts(out, levels.items[i] == 2 ? "highest" : levels.items[i] ? "high" : "default");
    }
    xp_buffer_putc(out, '}');
}

static void print_indexing(xp_buffer *out, const HloIndexing *dims, const char *const names[static 5]) {
    print_braced(out, names[0], HLO_LIST(dims, window_dims));
    print_braced(out, names[1], HLO_LIST(dims, collapsed_dims));
    print_braced(out, names[2], HLO_LIST(dims, index_map));
    print_if_any(out, names[3], HLO_LIST(dims, operand_batching_dims));
    print_if_any(out, names[4], HLO_LIST(dims, indices_batching_dims));
    print_number(out, "index_vector_dim", dims->index_vector_dim);
}

/* Slices and paddings are three numbers for each dimension, of which the last is shown only if one is unusual. */
static void print_triples(xp_buffer *out, HloTriple *const *triples, size_t count, bool is_slice) {
    bool has_step = false;
    for (size_t i = 0; i < count; i++) has_step |= triples[i]->step != (is_slice ? 1 : 0);
    char joint = is_slice ? ':' : '_';
    for (size_t i = 0; i < count; i++) {
        if (i) xp_buffer_puts(out, is_slice ? ", " : "x");
        xp_buffer_printf(out, "%s%" PRId64 "%c%" PRId64, is_slice ? "[" : "", triples[i]->low, joint, triples[i]->high);
        if (has_step) xp_buffer_printf(out, "%c%" PRId64, joint, triples[i]->step);
        if (is_slice) xp_buffer_putc(out, ']');
    }
}

/* Devices as a counting sequence that is reshaped and transposed: "<=[2,4]T(1,0)". */
static void print_iota(xp_buffer *out, hlo_list sizes, hlo_list order) {
    xp_buffer_puts(out, "<=[");
    hlo_print_list(out, sizes);
    xp_buffer_putc(out, ']');
    if (order.count < 2) return;
    xp_buffer_puts(out, "T(");
    hlo_print_list(out, order);
    xp_buffer_putc(out, ')');
}

/* Groups along axes of a mesh of devices: "mesh['x'=2,'y'=4] {'y'}". An order of its devices is not shown. */
static void print_mesh_groups(xp_buffer *out, const HloMeshGroups *groups) {
    const HloMesh *mesh = XP_OR_EMPTY(groups->mesh);
    xp_buffer_puts(out, "mesh[");
    for (size_t i = 0; i < mesh->n_axes; i++)
        xp_buffer_printf(out, "%s'%.*s'=%" PRId64, i ? "," : "", XP_TEXT_ARG(xp_bytes_text(mesh->axes[i]->name)),
                         mesh->axes[i]->size);
    xp_buffer_puts(out, "] {");
    for (size_t i = 0; i < groups->n_axes; i++) {
        const HloAxisReference *used = groups->axes[i];
        xp_text name = used->index < mesh->n_axes ? xp_bytes_text(mesh->axes[used->index]->name) : xp_text_of("?");
        xp_buffer_printf(out, "%s'%.*s'", i ? "," : "", XP_TEXT_ARG(name));
        if (used->part) xp_buffer_printf(out, ":(%" PRId64 ")%" PRId64, used->part->size_before, used->part->size);
    }
    xp_buffer_putc(out, '}');
}

static void print_listed_groups(xp_buffer *out, HloNumbers *const *groups, size_t count) {
    xp_buffer_putc(out, '{');
    for (size_t i = 0; i < count; i++) {
        xp_buffer_puts(out, i ? ",{" : "{");
        hlo_print_list(out, HLO_LIST(groups[i], items));
        xp_buffer_putc(out, '}');
    }
    xp_buffer_putc(out, '}');
}

static void print_groups(xp_buffer *out, const HloInstruction *message) {
    const HloIotaGroups *iota = message->iota_groups;
    const HloDeviceList *list = XP_OR_EMPTY(message->device_list);
    xp_buffer_puts(out, ", replica_groups=");
    if (message->mesh_groups) {
        print_mesh_groups(out, message->mesh_groups);
    } else if (iota) {
        xp_buffer_printf(out, "[%" PRId64 ",%" PRId64 "]", iota->group_count, iota->group_size);
        print_iota(out, HLO_LIST(iota, sizes), HLO_LIST(iota, order));
    } else if (message->n_replica_groups) {
        print_listed_groups(out, message->replica_groups, message->n_replica_groups);
    } else {
        print_listed_groups(out, list->groups, list->n_groups);
    }
}

static void print_pairs(xp_buffer *out, HloPair *const *pairs, size_t count) {
    for (size_t i = 0; i < count; i++)
        xp_buffer_printf(out, "%s{%" PRId64 ",%" PRId64 "}", i ? "," : ", source_target_pairs={", pairs[i]->source,
                         pairs[i]->target);
    if (count) xp_buffer_putc(out, '}');
}

static void print_array_sharding(xp_buffer *out, const HloSharding *sharding) {
    switch (sharding->type) {
    case HLO_SHARDING__TYPE__REPLICATED: xp_buffer_puts(out, "{replicated"); break;
    case HLO_SHARDING__TYPE__MAXIMAL: xp_buffer_puts(out, "{maximal device="); break;
    case HLO_SHARDING__TYPE__MANUAL: xp_buffer_puts(out, "{manual"); break;
    case HLO_SHARDING__TYPE__TILED:
        xp_buffer_puts(out, "{devices=[");
        hlo_print_list(out, HLO_LIST(sharding, tiles));
        xp_buffer_putc(out, ']');
        break;
    default: xp_buffer_puts(out, "{unknown");
    }
    hlo_print_list(out, HLO_LIST(sharding, devices));
    if (sharding->n_iota_sizes) print_iota(out, HLO_LIST(sharding, iota_sizes), HLO_LIST(sharding, iota_order));
    xp_buffer_puts(out, sharding->replicates_last ? " last_tile_dim_replicate}" : "}");
}

static void print_sharding(xp_buffer *out, const HloSharding *sharding) {
    xp_buffer_puts(out, ", sharding=");
    if (sharding->type != HLO_SHARDING__TYPE__TUPLE) {
        print_array_sharding(out, sharding);
        return;
    }
    xp_buffer_putc(out, '{');
    for (size_t i = 0; i < sharding->n_elements; i++) {
        hlo_print_separator(out, i, true);
        print_array_sharding(out, sharding->elements[i]);
    }
    xp_buffer_putc(out, '}');
}

static int compare_keys(const void *left, const void *right) {
    xp_text a = xp_bytes_text((*(HloAttribute *const *)left)->key);
    xp_text b = xp_bytes_text((*(HloAttribute *const *)right)->key);
    int order = memcmp(a.data, b.data, XP_MIN(a.size, b.size));
    return order ? order : XP_ORDER(a.size, b.size);
}

/* The entries are a map, so sorting them in place changes nothing for other readers. */
void hlo_print_frontend_attributes(xp_buffer *out, const HloAttributes *attributes) {
    if (!attributes->n_entries) return;
    qsort((void *)attributes->entries, attributes->n_entries, sizeof(HloAttribute *), compare_keys);
    for (size_t i = 0; i < attributes->n_entries; i++) {
        xp_buffer_printf(out, "%s%.*s=", i ? "," : ", frontend_attributes={",
                         XP_TEXT_ARG(xp_bytes_text(attributes->entries[i]->key)));
        print_string(out, xp_bytes_text(attributes->entries[i]->value));
    }
    xp_buffer_putc(out, '}');
}

static void print_operation(xp_buffer *out, const hlo_instruction *of) {
    static const char *const gather[] = {"offset_dims", "collapsed_slice_dims", "start_index_map",
                                         "operand_batching_dims", "start_indices_batching_dims"};
    static const char *const scatter[] = {"update_window_dims", "inserted_window_dims", "scatter_dims_to_operand_dims",
                                          "input_batching_dims", "scatter_indices_batching_dims"};
    static const char *const transforms[] = {"FFT", "IFFT", "RFFT", "IRFFT"};
    const HloInstruction *message = of->message;
    if (hlo_is(of, "fusion")) {
        xp_buffer_printf(out, ", kind=%.*s", XP_TEXT_ARG(xp_bytes_text(message->fusion_kind)));
    } else if (hlo_is(of, "get-tuple-element")) {
        print_number(out, "index", message->tuple_index);
    } else if (hlo_is(of, "iota")) {
        print_number(out, "iota_dimension", hlo_item(HLO_LIST(message, dimensions), 0));
    } else if (hlo_is(of, "broadcast reduce") || message->n_dimensions) {
        print_braced(out, "dimensions", HLO_LIST(message, dimensions));
    } else if (hlo_is(of, "compare")) {
        xp_buffer_printf(out, ", direction=%.*s", XP_TEXT_ARG(xp_bytes_text(message->comparison_direction)));
        if (xp_text_is(xp_bytes_text(message->comparison_type), "TOTALORDER")) xp_buffer_puts(out, ", type=TOTALORDER");
    } else if (hlo_is(of, "slice")) {
        xp_buffer_puts(out, ", slice={");
        print_triples(out, message->slices, message->n_slices, true);
        xp_buffer_putc(out, '}');
    } else if (hlo_is(of, "pad")) {
        xp_buffer_puts(out, ", padding=");
        const HloPadding *padding = XP_OR_EMPTY(message->padding);
        print_triples(out, padding->dimensions, padding->n_dimensions, false);
    } else if (hlo_is(of, "dynamic-slice")) {
        print_braced(out, "dynamic_slice_sizes", HLO_LIST(message, dynamic_slice_sizes));
    } else if (hlo_is(of, "dot")) {
        print_dot(out, XP_OR_EMPTY(message->dot));
    } else if (hlo_is(of, "gather")) {
        print_indexing(out, XP_OR_EMPTY(message->gather), gather);
        print_braced(out, "slice_sizes", HLO_LIST(message, gather_slice_sizes));
    } else if (hlo_is(of, "scatter")) {
        print_indexing(out, XP_OR_EMPTY(message->scatter), scatter);
    } else if (hlo_is(of, "reduce-precision")) {
        print_number(out, "exponent_bits", message->exponent_bits);
        print_number(out, "mantissa_bits", message->mantissa_bits);
    } else if (hlo_is(of, "fft")) {
        xp_buffer_printf(out, ", fft_type=%s", transforms[message->fft_type & 3]);
        print_braced(out, "fft_length", HLO_LIST(message, fft_length));
    } else if (hlo_is(of, "topk")) {
        print_number(out, "k", message->k);
    }
}

static void print_callee(xp_buffer *out, const char *before, const hlo_computation *callee, hlo_style style) {
    xp_buffer_printf(out, "%s%s%.*s", before, style.percent ? "%" : "",
                     XP_TEXT_ARG(callee ? callee->name : xp_text_of("?")));
}

static void print_calls(xp_buffer *out, const hlo_module *module, const hlo_instruction *of, hlo_style style) {
    if (!of->message->n_called_ids) return;
    const hlo_computation *first = hlo_called(module, of, 0), *second = hlo_called(module, of, 1);
    if (hlo_is(of, "while")) {
        print_callee(out, ", condition=", second, style);
        print_callee(out, ", body=", first, style);
    } else if (hlo_is(of, "select-and-scatter")) {
        print_callee(out, ", select=", first, style);
        print_callee(out, ", scatter=", second, style);
    } else if (hlo_is(of, "conditional custom-call")) {
        const char *before = hlo_is(of, "conditional") ? ", branch_computations={" : ", called_computations={";
        for (size_t i = 0; i < of->message->n_called_ids; i++)
            print_callee(out, i ? ", " : before, hlo_called(module, of, i), style);
        xp_buffer_putc(out, '}');
    } else {
        print_callee(out, hlo_is(of, "fusion async-start") ? ", calls=" : ", to_apply=", first, style);
    }
}

static void print_predecessors(xp_buffer *out, const hlo_module *module, const hlo_instruction *of) {
    for (size_t i = 0; i < of->message->n_predecessor_ids; i++) {
        const hlo_instruction *earlier = hlo_resolve(module, of, of->message->predecessor_ids[i]);
        xp_buffer_printf(out, "%s%%%.*s", i ? ", " : ", control-predecessors={",
                         XP_TEXT_ARG(earlier ? earlier->name : xp_text_of("?")));
    }
    if (of->message->n_predecessor_ids) xp_buffer_putc(out, '}');
}

static void print_replication(xp_buffer *out, const HloNumbers *flags) {
    for (size_t i = 0; i < flags->n_items; i++)
        xp_buffer_printf(out, "%s%s", i ? "," : ", parameter_replication={", flags->items[i] ? "true" : "false");
    if (flags->n_items) xp_buffer_putc(out, '}');
}

void hlo_print_attributes(xp_buffer *out, const hlo_module *module, const hlo_instruction *instruction,
                          hlo_style style) {
    const HloInstruction *message = instruction->message;
    if (message->channel_id > 0) print_number(out, "channel_id", message->channel_id);
    if (hlo_is(instruction, "all-reduce all-reduce-start all-gather all-gather-start reduce-scatter all-to-all "
                            "ragged-all-to-all collective-broadcast"))
        print_groups(out, message);
    print_pairs(out, message->source_target_pairs, message->n_source_target_pairs);
    print_operation(out, instruction);
    print_window(out, XP_OR_EMPTY(message->window));
    if (message->convolution) print_convolution(out, message);
    print_precisions(out, XP_OR_EMPTY(message->precisions));
    if (message->custom_call_target.len) {
        xp_buffer_puts(out, ", custom_call_target=");
        print_quoted(out, xp_bytes_text(message->custom_call_target));
    }
    print_flag(out, "custom_call_has_side_effect", message->has_side_effect);
    print_flag(out, "is_host_transfer", message->is_host_transfer);
    print_flag(out, "use_global_device_ids", message->use_global_device_ids);
    print_flag(out, "is_stable", message->is_stable);
    print_flag(out, "indices_are_sorted", message->indices_are_sorted);
    print_flag(out, "unique_indices", message->unique_indices);
    print_replication(out, XP_OR_EMPTY(message->parameter_replication));
    print_calls(out, module, instruction, style);
    if (message->sharding) print_sharding(out, message->sharding);
    hlo_print_frontend_attributes(out, XP_OR_EMPTY(message->attributes));
    if (style.percent) print_predecessors(out, module, instruction);
    xp_text settings = style.settings ? hlo_settings(module, instruction) : xp_text_of("");
    if (!settings.size) return;
    xp_buffer_puts(out, ", backend_config=");
    print_string(out, settings);
}
