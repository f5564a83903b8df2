#include "analysis/device/unit_use.h"

/* A figure for the whole capture says nothing of a part of it. */
static bool selects(const xp_run *run, const xp_selection *selection, uint32_t host, const xp_use *use) {
    if (use->start != XP_UNKNOWN) return xp_selects_time(selection, run, host, use->start);
    return !selection->steps && selection->window.start <= 0 && selection->window.end >= run->duration;
}

static void add_use(xp_unit_use *sum, const xp_use *use) {
    sum->count++;
    sum->time += use->duration;
    sum->busy_time += use->fraction * (double)use->duration;
    sum->fractions += use->fraction;
    sum->min = fmin(sum->min, use->fraction);
    sum->max = fmax(sum->max, use->fraction);
}

bool xp_sum_unit_uses(const xp_run *run, const xp_selection *selection, bool by_core, xp_unit_uses *out) {
    xp_map ids = {0};
    bool ok = true;
    for (size_t u = 0; ok && u < run->units.count; u++) {
        const xp_unit *unit = &run->units.items[u];
        uint32_t host = run->devices.items[unit->device].host;
        if ((unit->core != NULL) != by_core || !xp_selects_host(selection, host)) continue;
        uint64_t key = xp_hash_pair(xp_hash_pair(unit->device, unit->op),
                                    xp_hash_pair((uintptr_t)unit->core, (uintptr_t)unit->name));
        uint32_t id = xp_map_get(&ids, key);
        for (size_t i = 0; ok && i < unit->uses.count; i++) {
            if (!selects(run, selection, host, &unit->uses.items[i])) continue;
            if (id >= out->count) {
                ok = xp_map_put(&ids, key, id = (uint32_t)out->count);
                if (ok) ok = xp_vec_push(out, (xp_unit_use){unit, .min = NAN, .max = NAN});
            }
            if (ok) add_use(&out->items[id], &unit->uses.items[i]);
        }
    }
    xp_map_free(&ids);
    return ok;
}
