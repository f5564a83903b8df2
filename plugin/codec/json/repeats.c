#include "codec/json/repeats.h"

#include "codec/json/secrets.h"

/* Just after the first bracket on this line that the next key or the object's end follows; else NULL. */
static inline const char *likely_end(const char *at) {
    for (;; at += sizeof(json_block)) {
        json_block block = json_load(at), second = json_load(at + 1);
        json_block key_follows = (second == ',') & ((json_load(at + 2) == '"') | (json_load(at + 3) == '"'));
        uint32_t found =
            json_bits(((block == ']') & (key_follows | (second == '}') | (second == '\n'))) | (block < ' '));
        if (!found) continue;
        at += __builtin_ctz(found);
        if (*at != ']') return NULL;
        const char *next = at + 1;
        while (json_is_space(*next)) next++;
        return *next == ',' || *next == '}' ? at + 1 : NULL;
    }
}

uint64_t json_skip_repeat(json_scanner *json, json_repeats *repeats, int64_t *secrets) {
    const char *start = json->at, *end = likely_end(start);
    size_t size = end ? (size_t)(end - start) : 0;
    uint64_t hash = json_hash(0, (xp_text){start, size}), *slot = &repeats->seen[hash % JSON_REPEATS];
    if (hash && *slot == hash) {
        json->at = end;
        json->fresh = false;
        return hash;
    }
    json_repairs before = json->repairs;
    uint64_t offset = json_offset(json);
    const char *buffer = json->bytes;
    int64_t count = json_count_secrets(json, (json_value){.type = JSON_ARRAY}, XP_PLAIN);
    *secrets += count;
    if (!count && json_offset(json) - offset == size && !memcmp(&before, &json->repairs, sizeof before))
        return *slot = hash;
    /* After a refill the bytes are no longer in one piece. */
    return json->bytes == buffer && json->at - start == (ptrdiff_t)(json_offset(json) - offset)
               ? json_hash(0, (xp_text){start, (size_t)(json->at - start)})
               : xp_hash(offset);
}
