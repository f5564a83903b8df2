/* Whether transfers between slices hide behind compute. Each is a send and a receive, both with a start and an end. */
#include "analysis/analysis.h"
#include "model/hardware.h"

static const xp_column columns[] = {
    XP_HOST_COLUMNS,
    {"device", XP_TEXT, "The device"},
    {"name", XP_TEXT, "The transfer's rendezvous"},
    {"type", XP_TEXT, "The collective that it does"},
    {"count", XP_INTEGER, "How many times it finished"},
    {"total_stall_us", XP_REAL, "The time that the device spent in its ops, in all. The times after this are means"},
    {"stall_us", XP_REAL, "The time in its ops"},
    {"slack_us", XP_REAL, "The time for other work, from its send until the wait for its result"},
    {"duration_us", XP_REAL, "From its send to its result"},
    {"network_bytes", XP_REAL, "What one crosses the network with, by its type and group"},
    {"needed_bytes_per_second", XP_REAL, "The bandwidth at which it would fit in its slack"},
    {"send_us", XP_REAL, "The time to start its send"},
    {"send_done_us", XP_REAL, "The wait for its send"},
    {"receive_us", XP_REAL, "The time to start its receive"},
    {"receive_done_us", XP_REAL, "The wait for its result"},
    {"send_op", XP_TEXT, "The instruction that starts it"},
    {"receive_op", XP_TEXT, "The instruction that waits for its result"},
    {0},
};

typedef struct {
    /* The one under way: */
    const xp_transfer_part *send;
    bool is_open;
    int64_t start;
    xp_sum stalled_before, phases[XP_TRANSFER_PHASES];
    /* Those that have finished: */
    int64_t count;
    xp_sum slack, duration, totals[XP_TRANSFER_PHASES];
    double bytes;
    const char *send_op, *receive_op;
} transfer;

typedef struct {
    const xp_run *run;
    const xp_transfer_parts *parts;
    XP_VEC(transfer) transfers;
    xp_map ids;     /* by name */
    xp_sum stalled; /* so far, in the ops of any transfer */
} tracker;

static void finish(transfer *self, xp_span wait, xp_sum stalled) {
    self->count++;
    self->slack += XP_MAX(wait.start - self->start - (stalled - self->stalled_before), 0);
    self->duration += wait.end - self->start;
    for (size_t i = 0; i < XP_TRANSFER_PHASES; i++) self->totals[i] += self->phases[i];
}

static bool add_part(tracker *self, const xp_transfer_part *part, const xp_op *op, xp_span span, bool is_selected) {
    uint32_t id = xp_map_get(&self->ids, (uintptr_t)part->name);
    if (id >= self->transfers.count &&
        !(xp_map_put(&self->ids, (uintptr_t)part->name, id = (uint32_t)self->transfers.count) &&
          xp_vec_push(&self->transfers, (transfer){0})))
        return false;
    transfer *own = &self->transfers.items[id];
    /* A send may end after the result has come, and then belongs to the transfer that has just finished. */
    if (part->phase == XP_SEND_DONE && !own->is_open)
        own->totals[XP_SEND_DONE] += own->count && is_selected ? span.end - span.start : 0;
    else own->phases[part->phase] = span.end - span.start;
    if (part->phase == XP_SEND && part->type) {
        own->send = part;
        own->send_op = op->instruction;
        own->is_open = true;
        own->start = span.start;
        own->stalled_before = self->stalled;
    } else if (part->phase == XP_RECEIVE_DONE) {
        if (own->is_open && is_selected) {
            finish(own, span, self->stalled);
            own->bytes = part->bytes * own->send->share;
            own->receive_op = op->instruction;
        }
        own->is_open = false;
        memset(own->phases, 0, sizeof own->phases);
    }
    self->stalled += span.end - span.start;
    return true;
}

static void add_row(xp_table *out, const xp_run *run, const xp_track *track, const transfer *own) {
    xp_sum stall = 0;
    for (size_t i = 0; i < XP_TRANSFER_PHASES; i++) stall += own->totals[i];
    double to_mean = 1e-6 / (double)own->count, slack_us = (double)own->slack * to_mean;
    xp_table_add(out, XP_HOST_CELLS(run, track->host), xp_string(run->devices.items[track->device].name),
                 xp_table_text(out, xp_text_of(own->send->name)), xp_table_text(out, xp_text_of(own->send->type)),
                 xp_integer(own->count), xp_microseconds(stall), xp_real((double)stall * to_mean), xp_real(slack_us),
                 xp_real((double)own->duration * to_mean), xp_real(own->bytes), xp_real(own->bytes * 1e6 / slack_us),
                 xp_real((double)own->totals[XP_SEND] * to_mean), xp_real((double)own->totals[XP_SEND_DONE] * to_mean),
                 xp_real((double)own->totals[XP_RECEIVE] * to_mean),
                 xp_real((double)own->totals[XP_RECEIVE_DONE] * to_mean), xp_string(own->send_op),
                 xp_string(own->receive_op));
}

static bool add_track(tracker *self, const xp_track *track, const xp_selection *selection, xp_table *out) {
    const xp_events *events = &track->events;
    self->transfers.count = 0;
    xp_map_clear(&self->ids);
    for (uint32_t i = 0; i < events->count; i++) {
        uint32_t op = xp_symbol_at(self->run, events, i)->op, part = xp_map_get(&self->parts->by_op, op);
        if (part != XP_NONE && !add_part(self, &self->parts->parts.items[part], &self->run->ops.items[op],
                                         xp_event_span(events, i), xp_selects_event(selection, events, i)))
            return false;
    }
    for (size_t i = 0; i < self->transfers.count; i++)
        if (self->transfers.items[i].count) add_row(out, self->run, track, &self->transfers.items[i]);
    return true;
}

static bool run_transfers(const xp_run *run, const xp_selection *selection, xp_table *out, xp_error *err) {
    xp_transfer_parts parts;
    tracker self = {run, .parts = &parts};
    bool ok = xp_read_transfer_parts(run, &parts, err);
    for (size_t t = 0; ok && parts.parts.count && t < run->tracks.count; t++)
        if (run->tracks.items[t]->device != XP_NONE && xp_selects_track(selection, run->tracks.items[t]))
            ok = add_track(&self, run->tracks.items[t], selection, out) || xp_fail_memory(err);
    xp_table_sort(out, "total_stall_us");
    free(self.transfers.items);
    xp_map_free(&self.ids);
    xp_transfer_parts_free(&parts);
    return ok;
}

const xp_analysis xp_slice_transfers = {
    "slice_transfers", "Transfers between slices of TPUs: how long each stalls its device, and its slack", columns,
    .run = run_transfers, "The trace has no transfers between slices of TPUs, or lacks the HLO of their programs."};
