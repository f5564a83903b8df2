#include "codec/json/known_keys.h"

#include "codec/json/repeats.h"
#include "secrets/filter.h"

#include <strings.h>

void json_fields_init(json_fields *fields, const char *const *names) {
    fields->names = names;
    fields->last = fields->seen;
    for (size_t i = 0; i < XP_COUNT(fields->seen); i++) fields->seen[i] = (json_spelling){.next = fields->seen};
}

static bool is_name(xp_text key, const char *name) {
    if (key.size && (*key.data | ' ') != (*name | ' ')) return false;
    return strlen(name) == key.size && strncasecmp(key.data, name, key.size) == 0;
}

/* Parses the key, and remembers it in `slot` if its spelling is `size` bytes and needs no repair. */
static int learn(json_scanner *json, json_fields *fields, size_t size, json_spelling *slot) {
    json_spelling spelling = {
        .next = slot, .mask = UINT32_MAX >> (32 - size), .size = (uint8_t)size, .fresh = json->fresh};
    memcpy(spelling.bytes, json->at, size);
    char last = json->at[size - 1];
    json_repairs before = json->repairs;
    uint64_t start = json_offset(json);
    xp_text key;
    if (json_member(json, &key)) {
        while (fields->names[spelling.field] && !is_name(key, fields->names[spelling.field])) spelling.field++;
        spelling.secrecy = (uint8_t)xp_key_secrecy(key);
    } else {
        spelling.field = JSON_END;
    }
    fields->secrecy = spelling.secrecy;
    if (json_offset(json) == start + size && (last == ':' || last == '}') &&
        !memcmp(&before, &json->repairs, sizeof before))
        *slot = spelling;
    fields->last = slot;
    return spelling.field;
}

int json_find_field(json_scanner *json, json_fields *fields) {
    json_block low = json_load(json->at), high = json_load(json->at + sizeof low);
    uint32_t stops = json_bits((low == ':') | (low == '}')) | json_bits((high == ':') | (high == '}')) << 16;
    size_t size = (size_t)__builtin_ctz(stops | 1U << 31) + 1;
    json_spelling *slot = &fields->seen[json_hash(0, (xp_text){json->at, size}) >> (64 - JSON_SPELLING_BITS)];
    fields->last->next = slot;
    return json_is_spelt(json->at, slot, json->fresh) ? json_take_field(json, fields, slot)
                                                      : learn(json, fields, size, slot);
}
