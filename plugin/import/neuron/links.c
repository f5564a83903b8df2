/* Dependencies between a device's events, and flows through a system profile's. */
#include "import/neuron/reader.h"

bool neuron_read_dependency(neuron_reader *self, const neuron_row *row, neuron_place place) {
    (void)place;
    return xp_vec_push(&self->dependencies,
                       (xp_pair){(uint64_t)row->at[NEURON_FROM_ID].integer, (uint64_t)row->at[NEURON_TO_ID].integer});
}

/* `ids` is a list of numbers, with any punctuation. */
bool neuron_join_flows(neuron_reader *self, xp_text ids, uint64_t scope, xp_event_ref event) {
    while (ids.size) {
        size_t digits = 0;
        while (digits < ids.size && ids.data[digits] >= '0' && ids.data[digits] <= '9') digits++;
        neuron_flow_member member = {xp_hash_pair(scope, xp_text_hash(xp_text_head(ids, digits))),
                                     event.track->events.start[event.index], event};
        if (digits && !xp_vec_push(&self->flow_members, member)) return false;
        ids = xp_text_from(ids, XP_MAX(digits, 1));
    }
    return true;
}

static bool add_link(const neuron_reader *self, uint64_t number, xp_event_ref from, xp_event_ref to) {
    uint64_t key = xp_hash_pair(self->files[NEURON_DEVICE_CLOCK], number);
    if (!xp_vec_push(&from.track->notes->notes, (xp_note){key, from.index, XP_NOTE_CAUSE})) return false;
    return xp_vec_push(&to.track->notes->notes, (xp_note){key, to.index, XP_NOTE_EFFECT});
}

/* The device's clock is only roughly the host's, so a flow ends on the device whatever the times say. */
static int compare_members(const void *left, const void *right) {
    const neuron_flow_member *a = left, *b = right;
    bool a_on_device = a->event.track->device != XP_NONE, b_on_device = b->event.track->device != XP_NONE;
    if (a->flow != b->flow) return XP_ORDER(a->flow, b->flow);
    return a_on_device != b_on_device ? a_on_device - b_on_device : XP_ORDER(a->start, b->start);
}

bool neuron_add_links(neuron_reader *self) {
    uint64_t count = 0;
    for (size_t i = 0; i < self->dependencies.count; i++) {
        uint32_t from = xp_map_get(&self->event_ids, self->dependencies.items[i].key),
                 to = xp_map_get(&self->event_ids, self->dependencies.items[i].value);
        if (from != XP_NONE && to != XP_NONE &&
            !add_link(self, count++, self->identified.items[from], self->identified.items[to]))
            return false;
    }
    xp_vec_sort(&self->flow_members, compare_members);
    const neuron_flow_member *members = self->flow_members.items;
    for (size_t cause = 0, i = 1; i < self->flow_members.count; i++) {
        bool continues = members[i].flow == members[cause].flow;
        if (continues && !add_link(self, count++, members[cause].event, members[i].event)) return false;
        if (!continues || members[i].event.track->device == XP_NONE) cause = i;
    }
    return true;
}
