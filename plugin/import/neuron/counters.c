/* Counters. */
#include "import/neuron/reader.h"

#include <inttypes.h>
#include <stdio.h>

enum { LONGEST_NAME = 64 };

static bool add_sample(neuron_reader *self, neuron_place place, const char *name, const char *unit, double value) {
    if (!isfinite(value)) return true;
    xp_track *track = neuron_track(self, &place, XP_UNKNOWN, xp_text_of("Counters"), XP_UNKNOWN);
    if (!track) return false;
    uint64_t key = xp_hash_pair(track->id, xp_text_hash(xp_text_of(name)));
    uint32_t id = xp_map_get(&self->counters, key);
    if (id == XP_NONE) {
        const char *title = place.core > 0 ? xp_intern_format(self->run, "%s (core %" PRId64 ")", name, place.core)
                                           : xp_intern(self->run, xp_text_of(name));
        id = xp_add_counter(self->run, track, title, xp_intern(self->run, xp_text_of(unit)));
        if (id == XP_NONE || !xp_map_put(&self->counters, key, id)) return false;
    }
    return xp_vec_push(&self->run->counters.items[id].samples, (xp_sample){place.span.start, value});
}

bool neuron_read_dma_rate(neuron_reader *self, const neuron_row *row, neuron_place place) {
    if (!add_sample(self, place, "DMA throughput", "bytes_per_second", row->at[NEURON_VALUE].real)) return false;
    return add_sample(self, place, "HBM throughput", "bytes_per_second", row->at[NEURON_HBM_RATE].real);
}

bool neuron_read_hbm_rate(neuron_reader *self, const neuron_row *row, neuron_place place) {
    return add_sample(self, place, "HBM throughput", "bytes_per_second", row->at[NEURON_VALUE].real);
}

bool neuron_read_pending(neuron_reader *self, const neuron_row *row, neuron_place place) {
    return add_sample(self, place, "Pending DMA", "", row->at[NEURON_VALUE].real);
}

/* These two are fractions, whatever their field is called. */
bool neuron_read_sbuf(neuron_reader *self, const neuron_row *row, neuron_place place) {
    return add_sample(self, place, "SBUF use", "percent", 100 * row->at[NEURON_VALUE].real);
}

bool neuron_read_psum(neuron_reader *self, const neuron_row *row, neuron_place place) {
    return add_sample(self, place, "PSUM use", "percent", 100 * row->at[NEURON_VALUE].real);
}

bool neuron_read_buffer_use(neuron_reader *self, const neuron_row *row, neuron_place place) {
    return (xp_text_is(row->at[NEURON_TYPE].text, "psum") ? neuron_read_psum : neuron_read_sbuf)(self, row, place);
}

bool neuron_read_cpu(neuron_reader *self, const neuron_row *row, neuron_place place) {
    char name[LONGEST_NAME];
    snprintf(name, sizeof name, "CPU %.*s", XP_TEXT_ARG(row->at[NEURON_CPU].text));
    place.core = XP_UNKNOWN;
    return add_sample(self, place, name, "percent", row->at[NEURON_VALUE].real);
}

bool neuron_read_host_memory(neuron_reader *self, const neuron_row *row, neuron_place place) {
    place.core = XP_UNKNOWN;
    return add_sample(self, place, "Host memory", "bytes", row->at[NEURON_VALUE].real);
}

/* Several cores share an HBM, so it is shown with the host. */
bool neuron_read_hbm_memory(neuron_reader *self, const neuron_row *row, neuron_place place) {
    char name[LONGEST_NAME];
    snprintf(name, sizeof name, "Device %" PRId64 " HBM %" PRId64, XP_MAX(row->at[NEURON_DEVICE].integer, 0),
             XP_MAX(row->at[NEURON_HBM].integer, 0));
    place.core = XP_UNKNOWN;
    return add_sample(self, place, name, "bytes", row->at[NEURON_VALUE].real);
}
