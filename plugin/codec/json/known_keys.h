/* known_keys.h: telling known keys apart in millions of similar objects.
 *
 * A writer spells each key the same way every time, comma and indent included, and mostly after the same other key. So
 * the bytes up to the colon are first compared with what came next last time, then looked up whole, and parsed only if
 * they are new. */
#pragma once

#include "codec/json/bytes.h"

enum { JSON_END = -1, JSON_SPELLING_BITS = 8 };

/* Up to a key's colon or an object's closing brace. */
typedef struct json_spelling {
    json_block bytes[2];
    struct json_spelling *next;
    uint32_t mask; /* a bit for each of its bytes; none if the slot is empty */
    int field;
    uint8_t size;
    bool fresh;      /* as the scanner was */
    uint8_t secrecy; /* xp_secrecy */
} json_spelling;

/* One thread's. It must not move. */
typedef struct {
    const char *const *names;
    json_spelling *last;
    uint8_t secrecy; /* xp_secrecy, of the last key */
    json_spelling seen[1 << JSON_SPELLING_BITS];
} json_fields;

/* `names` ends with NULL. */
void json_fields_init(json_fields *fields, const char *const *names);
int json_find_field(json_scanner *json, json_fields *fields);

static inline bool json_is_spelt(const char *at, const json_spelling *spelling, bool fresh) {
    uint32_t same = json_bits(json_load(at) == spelling->bytes[0]) | json_bits(json_load(at + 16) == spelling->bytes[1])
                                                                         << 16;
    return !(spelling->mask & ~same) && spelling->mask && spelling->fresh == fresh;
}

static inline int json_take_field(json_scanner *json, json_fields *fields, json_spelling *spelling) {
    fields->last = spelling;
    fields->secrecy = spelling->secrecy;
    json->at += spelling->size;
    json->fresh = json->in_array = false;
    return spelling->field;
}

/* json_member, giving the index of the key among the names in any case, or their number for another key, or JSON_END.
 */
static inline int json_field(json_scanner *json, json_fields *fields) {
    json_spelling *guess = fields->last->next;
    return json_is_spelt(json->at, guess, json->fresh) ? json_take_field(json, fields, guess)
                                                       : json_find_field(json, fields);
}

/* json_read after json_field. The expected key after a quote shows that it ends its string. */
static inline json_value json_field_value(json_scanner *json, const json_fields *fields) {
    const char *at = json->at + (*json->at == ' '), *end;
    if (*at == '"') {
        const json_spelling *guess = fields->last->next;
        end = json_plain_end(++at);
        if (*end != '"' || guess->field == JSON_END || !json_is_spelt(end + 1, guess, false)) return json_read(json);
        json->at = end + 1;
        return (json_value){JSON_STRING, {at, (size_t)(end - at)}};
    }
    if (!(end = json_number_end(at))) return json_read(json);
    json->at = end;
    return (json_value){JSON_NUMBER, {at, (size_t)(end - at)}};
}
