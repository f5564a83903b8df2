/* An XSpace. A stat's key, and often its value, is an entry of its plane's stat metadata, so that is read first and
 * masked last. */
#include "codec/protobuf_secrets.h"
#include "import/xspace/cursor.h"

#include "export/redact/formats.h"
#include <inttypes.h>

typedef struct {
    xspace_extent text;
    const char *copy;
    xp_secrecy of_values; /* under it as a key */
    xp_secrecy of_itself; /* as the value of stats that refer to it */
} stat_name;

typedef struct {
    xp_window window;
    xp_edits *edits;
    xp_error *err;
    XP_VEC(stat_name) names;
    xp_map name_ids;
    xp_strings copies;
    xp_field_history history; /* of the current event's stats */
    bool is_cut;              /* the plane, whose names may then be lost */
} cleaner;

/* A field's bytes in memory, until the window moves. */
typedef struct {
    xp_wire bytes;
    uint64_t offset;
} held;

static bool hold(cleaner *self, xspace_extent extent, held *out) {
    const uint8_t *bytes = xp_window_at(&self->window, extent.offset, extent.size, self->err);
    if (bytes) *out = (held){xp_wire_of(bytes, extent.size), extent.offset};
    return bytes != NULL;
}

static held part_of(held whole, xp_wire part) {
    return (held){part, whole.offset + (uint64_t)(part.at - whole.bytes.at)};
}

static stat_name *name_of(const cleaner *self, uint64_t id) {
    uint32_t index = xp_map_get(&self->name_ids, id);
    return index == XP_NONE ? NULL : &self->names.items[index];
}

static void clean_other(cleaner *self, held bytes) { xp_edit_bytes(self->edits, bytes.offset, bytes.bytes); }

/* Zero, in as many bytes as the number had. */
static void clear_number(cleaner *self, held number, bool is_varint) {
    char zero[XP_WIRE_MAX_HEADER] = {0};
    size_t size = xp_wire_size(number.bytes);
    if (is_varint) memset(zero, 0x80, size - 1);
    xp_edit_replace(self->edits, number.offset, size, (xp_text){zero, size});
}

static xp_secrecy secrecy_of(cleaner *self, xp_wire stat) {
    xp_field value;
    const stat_name *key = name_of(self, xspace_stat_parse(stat, &value));
    if (!key) return self->is_cut ? XP_SECRET_TEXT : XP_PLAIN;
    const stat_name *referred = value.tag == XSPACE_REFERENCE ? name_of(self, value.value) : NULL;
    xp_text text = value.tag == XSPACE_STRING ? xp_wire_text(value.bytes) : xp_text_of(referred ? referred->copy : "");
    xp_secrecy implied = xp_implied_secrecy(&self->history, xp_text_of(key->copy), text);
    return XP_MAX(key->of_values, implied);
}

static void clean_stat(cleaner *self, held stat) {
    xp_secrecy secrecy = secrecy_of(self, stat.bytes);
    xp_field f;
    for (xp_wire rest = stat.bytes, before = rest; xp_wire_next_or_cut(&rest, &f); before = rest) {
        held value = part_of(stat, f.bytes);
        if (f.tag == XSPACE_STRING || (f.tag == XSPACE_BYTES && secrecy)) {
            xp_edit_mask(self->edits, value.offset, secrecy, xp_wire_text(f.bytes));
        } else if ((f.tag & 7) == XP_WIRE_BYTES) {
            clean_other(self, value);
        } else if (f.tag == XSPACE_REFERENCE) {
            stat_name *text = name_of(self, f.value);
            if (text) text->of_itself = XP_MAX(text->of_itself, secrecy);
        } else if (secrecy == XP_SECRET && f.value && f.tag != XP_TAG(XStat_metadata_id, VARINT)) {
            uint64_t tag;
            xp_wire_varint(&before, &tag);
            clear_number(self, part_of(stat, (xp_wire){before.at, rest.at}), (f.tag & 7) == XP_WIRE_VARINT);
        }
    }
}

/* An event, or its metadata. */
static void clean_owner(cleaner *self, held message, uint64_t stat_tag) {
    xp_wire rest = message.bytes;
    self->history = (xp_field_history){0};
    for (xp_field f; xp_wire_next_or_cut(&rest, &f);) {
        held inner = part_of(message, f.bytes);
        if (f.tag == stat_tag) clean_stat(self, inner);
        else if (f.tag == XP_TAG(XEventMetadata_name, BYTES) || f.tag == XP_TAG(XEventMetadata_display_name, BYTES))
            xp_edit_mask(self->edits, inner.offset, XP_PLAIN, xp_wire_text(f.bytes));
        else clean_other(self, inner);
    }
    clean_other(self, part_of(message, rest));
}

static void clean_event_metadata(cleaner *self, held entry) {
    xp_wire rest = entry.bytes;
    for (xp_field f; xp_wire_next_or_cut(&rest, &f);)
        if (f.tag == XP_TAG(XP_MAP_VALUE, BYTES)) clean_owner(self, part_of(entry, f.bytes), XSPACE_METADATA_STAT);
        else clean_other(self, part_of(entry, f.bytes));
    clean_other(self, part_of(entry, rest));
}

static bool note_stat_name(cleaner *self, held entry) {
    uint64_t id = 0;
    xp_wire rest = entry.bytes, metadata = {rest.end, rest.end};
    xp_field f;
    while (xp_wire_next_or_cut(&rest, &f)) {
        if (f.tag == XP_TAG(XP_MAP_KEY, VARINT)) id = f.value;
        if (f.tag == XP_TAG(XP_MAP_VALUE, BYTES)) metadata = f.bytes;
    }
    while (xp_wire_next_or_cut(&metadata, &f)) {
        held text = part_of(entry, f.bytes);
        if (f.tag != XP_TAG(XStatMetadata_name, BYTES)) {
            clean_other(self, text);
            continue;
        }
        stat_name name = {{text.offset, xp_wire_size(f.bytes)},
                          xp_strings_add(&self->copies, xp_wire_text(f.bytes)),
                          xp_key_secrecy(xp_wire_text(f.bytes)),
                          XP_PLAIN};
        if (!name.copy || !xp_map_put(&self->name_ids, id, (uint32_t)self->names.count))
            return xp_fail_memory(self->err);
        if (!xp_vec_push(&self->names, name)) return xp_fail_memory(self->err);
    }
    return true;
}

/* A field's header that is cut off holds nothing. After a malformed one, nothing tells what the bytes are. */
static bool check_end(const xspace_cursor *fields) {
    if (fields->failed) return false;
    return fields->end - fields->at <= XP_WIRE_MAX_HEADER ||
           xp_fail(fields->err, XP_CORRUPT, "is damaged at byte %" PRIu64, fields->at);
}

static bool clean_line(cleaner *self, xspace_extent extent) {
    xspace_cursor fields = xspace_cursor_over(&self->window, extent, self->err);
    held bytes;
    for (xspace_field f; xspace_next_field(&fields, &f);) {
        if (!hold(self, f.bytes, &bytes)) return false;
        if (f.tag == XSPACE_LINE_EVENT) clean_owner(self, bytes, XSPACE_EVENT_STAT);
        else clean_other(self, bytes);
    }
    return check_end(&fields);
}

static bool clean_plane_field(cleaner *self, const xspace_field *f) {
    held bytes;
    if (f->tag == XP_TAG(XPlane_lines, BYTES)) return clean_line(self, f->bytes);
    if (f->tag == XP_TAG(XPlane_stat_metadata, BYTES)) return true;
    if (!hold(self, f->bytes, &bytes)) return false;
    self->history = (xp_field_history){0};
    if (f->tag == XP_TAG(XPlane_event_metadata, BYTES)) clean_event_metadata(self, bytes);
    else if (f->tag == XP_TAG(XPlane_stats, BYTES)) clean_stat(self, bytes);
    else clean_other(self, bytes);
    return true;
}

static bool clean_plane(cleaner *self, xspace_extent extent) {
    xspace_cursor first = xspace_cursor_over(&self->window, extent, self->err), second = first;
    held bytes;
    self->names.count = 0;
    xp_map_clear(&self->name_ids);
    for (xspace_field f; xspace_next_field(&first, &f);) {
        if (f.tag != XP_TAG(XPlane_stat_metadata, BYTES)) continue;
        if (!hold(self, f.bytes, &bytes)) return false;
        if (!note_stat_name(self, bytes)) return false;
    }
    if (!check_end(&first)) return false;
    for (xspace_field f; xspace_next_field(&second, &f);)
        if (!clean_plane_field(self, &f)) return false;
    for (size_t i = 0; i < self->names.count; i++) {
        const stat_name *name = &self->names.items[i];
        if (!hold(self, name->text, &bytes)) return false;
        xp_edit_mask(self->edits, bytes.offset, name->of_itself, xp_wire_text(bytes.bytes));
    }
    return check_end(&second);
}

bool xspace_find_edits(const xp_input *input, xp_edits *edits, xp_error *err) {
    enum { READ_AHEAD = 64 << 10 };
    cleaner self = {{.input = input, .read_ahead = READ_AHEAD}, edits, .err = err};
    xspace_cursor fields = xspace_cursor_over(&self.window, (xspace_extent){0, input->size}, err);
    bool ok = true;
    for (xspace_field f; ok && xspace_next_field(&fields, &f);) {
        held bytes;
        self.is_cut = f.cut;
        if (f.tag == XP_TAG(XSpace_planes, BYTES)) ok = clean_plane(&self, f.bytes);
        else if (hold(&self, f.bytes, &bytes)) clean_other(&self, bytes);
        else ok = false;
    }
    free(self.window.bytes);
    free(self.names.items);
    xp_map_free(&self.name_ids);
    xp_strings_free(&self.copies);
    return ok && check_end(&fields);
}
