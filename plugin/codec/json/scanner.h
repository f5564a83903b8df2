/* scanner.h: pulling values out of a JSON file of any size, repairing what writers get wrong.
 *
 *     json_scanner json = json_scanner_open(input, 0);
 *     if (json_read(&json).type == JSON_OBJECT)
 *         for (xp_text key; json_member(&json, &key);) {
 *             json_value value = json_read(&json);
 *             if (value.type != JSON_ARRAY || !xp_text_is(key, "rows")) json_skip(&json, value);
 *             else while (json_record(&json)) read_row(&json);
 *         }
 *     ok = json_scanner_close(&json, err) && json_report(run, file_name, &json.repairs);
 *
 * No syntax is an error: valid JSON reads as it should, and the rest as its writer most likely meant. A failure to read
 * or allocate looks like the end of the file until json_scanner_close, so check once. */
#pragma once

#include "base/arena.h"
#include "codec/input_file.h"
#include "model/run.h"

typedef enum { JSON_NULL, JSON_BOOLEAN, JSON_NUMBER, JSON_STRING, JSON_ARRAY, JSON_OBJECT } json_type;

/* A missing value is null, and a bare word such as inf or N/A is a string. */
typedef struct {
    json_type type;
    xp_text text; /* a string's contents, perhaps not UTF-8; another scalar's spelling; empty for the rest */
} json_value;

typedef enum {
    JSON_BARE_QUOTE,
    JSON_BARE_BACKSLASH,
    JSON_CONTROL_BYTE,
    JSON_BAD_UTF8,
    JSON_BARE_WORD,
    JSON_MISSING_VALUE,
    JSON_PUNCTUATION,
    JSON_TOO_DEEP,
    JSON_TRAILING_TEXT,
    JSON_CUT_OFF, /* nonzero once the file has ended inside an array or object */
    JSON_REPAIR_COUNT
} json_repair;

typedef struct {
    int64_t count[JSON_REPAIR_COUNT];
} json_repairs;

typedef struct {
    json_repairs repairs;
    size_t read_ahead; /* may be changed: how much is read at a time */

    /* The rest is private. */
    const char *at, *end; /* the unread part of `bytes`; zeros follow it */
    bool fresh;           /* nothing has been read in the innermost array or object */
    bool in_array;
    unsigned depth; /* of json_skip */
    const xp_input *input;
    uint64_t end_offset;
    char *bytes;
    size_t capacity;
    bool lent;              /* texts may point into `bytes` */
    XP_VEC(char *) retired; /* earlier buffers that texts point into */
    xp_arena unescaped;
    xp_error failure;
} json_scanner;

/* Starts before the value at `offset`, passing over a byte order mark. Many scanners may share an input. */
json_scanner json_scanner_open(const xp_input *input, uint64_t offset);
/* False if reading failed. `repairs` stays. */
bool json_scanner_close(json_scanner *self, xp_error *err);

/* The next value. After an array or object, read its contents to their end, or pass it to json_skip. */
json_value json_read(json_scanner *self);
/* Each moves on to the next value in an object or array, which must then be read; false at the end. */
bool json_member(json_scanner *self, xp_text *key);
bool json_item(json_scanner *self);
/* json_item for a long array of objects, not itself in an array: it forgets, and a stray bracket does not end it. */
bool json_record(json_scanner *self);
/* Passes over the contents of the value just read, if it has any. */
void json_skip(json_scanner *self, json_value value);
/* Call after the document's value, to count what follows it as a repair. */
void json_finish(json_scanner *self);

/* Texts stay valid, and take memory, until this, json_record or json_seek is called. */
void json_forget(json_scanner *self);

/* After json_item and json_record, the offset of the value's first byte. */
static inline uint64_t json_offset(const json_scanner *self) {
    return self->end_offset - (uint64_t)(self->end - self->at);
}
/* Goes to a value's offset, as if it were the first item of an array. */
void json_seek(json_scanner *self, uint64_t offset);
/* Goes to the end of the value just opened, which another scanner has read. */
static inline void json_resume(json_scanner *self, uint64_t offset) {
    json_seek(self, offset);
    self->fresh = false;
}

/* Whether a file that starts so could be an array or object. */
bool json_recognises(xp_text head);

void json_repairs_add(json_repairs *sum, const json_repairs *more);
/* Adds a problem for each kind of repair. False when out of memory. */
bool json_report(xp_run *run, const char *file_name, const json_repairs *repairs);
