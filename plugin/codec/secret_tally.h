/* secret_tally.h: counting the secrets among events' arguments while a file is loaded.
 *
 * Arguments stay in the file, and are filtered when they are asked for. `problems` must tell of them before that, so
 * readers pass their texts by here. Most texts come again and again, and each is searched only once. */
#pragma once

#include "codec/json/repeats.h"
#include "secrets/filter.h"

enum { XP_TALLY_SLOTS = 1 << 10 };

/* One thread's, and all zeros at first. */
typedef struct {
    int64_t count;
    uint64_t harmless[XP_TALLY_SLOTS]; /* hashes of texts */
} xp_tally;

static inline void xp_tally_text(xp_tally *self, xp_secrecy secrecy, xp_text text) {
    if (secrecy) {
        self->count += (int64_t)xp_count_secrets(secrecy, text);
        return;
    }
    if (text.size < XP_SHORTEST_SECRET) return;
    uint64_t hash = json_hash(0, text), *slot = &self->harmless[hash % XP_TALLY_SLOTS];
    if (*slot == hash) return;
    size_t count = xp_count_secrets(XP_PLAIN, text);
    if (!count) *slot = hash;
    self->count += (int64_t)count;
}
