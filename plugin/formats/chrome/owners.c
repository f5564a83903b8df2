/* Processes and threads, and the metadata events that name them. */
#include "formats/chrome/reader.h"

static uint32_t owner_of(xc_reader *reader, uint64_t key) {
    uint32_t id = xp_map_get(&reader->owner_ids, key);
    if (id != XP_NONE) return id;
    id = (uint32_t)reader->owners.count;
    return xp_vec_push(&reader->owners, (xc_owner){"", "", NULL}) && xp_map_put(&reader->owner_ids, key, id) ? id
                                                                                                             : XP_NONE;
}

uint32_t xc_process_of(xc_reader *reader, const xc_event *event) { return owner_of(reader, xp_text_hash(event->pid)); }

uint32_t xc_thread_of(xc_reader *reader, const xc_event *event) {
    return owner_of(reader, xp_hash_pair(xp_text_hash(event->pid), xp_text_hash(event->tid)));
}

static bool take_name(xc_reader *reader, const xc_event *event) {
    bool of_thread = xp_text_is(event->name, "thread_name"), is_label = xp_text_is(event->name, "process_labels");
    if (!of_thread && !is_label && !xp_text_is(event->name, "process_name")) return true;
    xp_text text = xc_arg_text(event, is_label ? "labels" : "name");
    while (xp_text_ends(text, " ")) text.size--;
    uint32_t id = of_thread ? xc_thread_of(reader, event) : xc_process_of(reader, event);
    const char *name = xp_intern(reader->trace.run, text);
    if (id == XP_NONE || !name) return false;
    *(is_label ? &reader->owners.items[id].labels : &reader->owners.items[id].name) = name;
    return true;
}

bool xc_read_metadata(xc_reader *reader) {
    for (size_t c = 0; c < reader->chunks.count; c++) {
        const xp_pairs *offsets = &reader->chunks.items[c].metadata;
        for (size_t i = 0; i < offsets->count; i++)
            if (!xc_parse(&reader->parser, offsets->items[i].key) || !take_name(reader, &reader->parser.event))
                return false;
    }
    return true;
}

const xc_event *xc_event_at(xc_reader *reader, uint64_t source) {
    xc_event *event = &reader->parser.event;
    if (!xc_parse(&reader->parser, source)) return NULL;
    uint32_t process = xc_process_of(reader, event), thread = xc_thread_of(reader, event);
    if (process == XP_NONE || thread == XP_NONE) return NULL;
    event->process = reader->owners.items[process].name;
    event->process_labels = reader->owners.items[process].labels;
    event->thread = reader->owners.items[thread].name;
    return event;
}

bool xc_first_event(xc_trace *trace, const xc_event **event) {
    xc_reader *reader = (xc_reader *)trace;
    for (const xc_chunk *chunk = reader->chunks.items; chunk < reader->chunks.items + reader->chunks.count; chunk++)
        if (chunk->count) return (*event = xc_event_at(reader, xc_next_record(chunk, &(size_t){0}).source)) != NULL;
    *event = NULL;
    return true;
}
