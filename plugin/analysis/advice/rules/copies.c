#include "analysis/advice/rule.h"

static double pageable_percent(const xp_advice_context *self) {
    const xp_run *run = self->run;
    double all = 0, pageable = 0;
    for (size_t t = 0; t < run->tracks.count; t++) {
        const xp_track *track = run->tracks.items[t];
        const xp_events *events = &track->events;
        if (track->host != self->host || track->device == XP_NONE) continue;
        for (uint32_t i = xp_events_from(events, self->window.start);
             i < events->count && events->start[i] < self->window.end; i++) {
            const xp_symbol *symbol = xp_symbol_at(run, events, i);
            if (symbol->kind != XP_KIND_COPY) continue;
            all += (double)events->duration[i];
            if (xp_symbol_launch(run, symbol)->pageable == 1) pageable += (double)events->duration[i];
        }
    }
    return all > 0 ? 100 * pageable / all : 0;
}

static bool finds_transfers(const xp_advice_context *self, xp_finding *out) {
    xp_append_share(self, out, "Copying and converting data");
    xp_buffer_printf(&out->evidence, ", most of all in %s.", out->culprit.name);
    double pageable = pageable_percent(self);
    if (pageable >= 1)
        xp_buffer_printf(&out->evidence, " %.0f%% of the device's copying is with memory that is not pinned.",
                         pageable);
    xp_set_fix(self, out, self->sums.lacks_device ? XP_FIX_HOST_COPIES : XP_FIX_COPIES);
    return true;
}

static bool finds_in_program(const xp_advice_context *self, xp_finding *out) {
    xp_append_share(self, out, "Copying inside compiled programs");
    xp_buffer_printf(&out->evidence, ", most of all in %s.", out->culprit.name);
    xp_set_fix(self, out, XP_FIX_PROGRAM_COPIES);
    return true;
}

const xp_rule xp_rule_copies = {"copies",
                                "copy",
                                "Copies hold the steps up",
                                XP_WITHOUT_TRANSFERS,
                                XP_WITHOUT_COPIES,
                                XP_WORTHWHILE_PART_PERCENT,
                                finds_transfers,
                                .is_general = true};
const xp_rule xp_rule_program_copies = {"program_copies",
                                        "copy",
                                        "The compiled program waits for its own copies",
                                        XP_WITHOUT_PROGRAM_COPIES,
                                        XP_WITHOUT_COPIES,
                                        XP_WORTHWHILE_PART_PERCENT,
                                        .finds = finds_in_program};
