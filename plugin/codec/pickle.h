/* pickle.h: Python's pickle format as plain data: numbers, strings, lists, tuples and dictionaries.
 *
 * Nothing is imported or called. A pickle that asks for that is refused. */
#pragma once

#include "codec/input_file.h"
#include "model/build.h"

typedef struct pickle_container pickle_container;

typedef struct {
    enum {
        PICKLE_NOTHING,
        PICKLE_INTEGER,
        PICKLE_STRING,
        PICKLE_LIST,
        PICKLE_DICTIONARY,
        PICKLE_MARK
    } type;         /* a real is nothing */
    uint32_t place; /* of a string, in the pickle's `places` */
    union {
        int64_t integer;
        const char *string;
        pickle_container *container; /* shared, so it may even hold itself */
    };
} pickle_object;

/* A dictionary's items are its keys and values in turn. */
struct pickle_container {
    XP_VEC(pickle_object) objects;
    pickle_container *older;
    bool is_dictionary;
    /* For whoever cleans the file: */
    const char *key; /* that it stands under, or NULL */
    xp_secrecy secrecy;
};

typedef struct {
    uint64_t offset, size;
} pickle_place;

/* All zeros before it is loaded. Free it after a failure too. */
typedef struct {
    pickle_object root;
    pickle_container *newest;
    xp_arena arena;
    xp_strings strings;
    uint64_t size;               /* in the file */
    bool keeps_places;           /* may be set before it is loaded */
    XP_VEC(pickle_place) places; /* of its strings in the file */
} pickle_document;

bool pickle_document_load(pickle_document *pickle, const xp_input *input, xp_error *err);
void pickle_document_free(pickle_document *pickle);

/* Each gives nothing, 0 or a stand-in for an object of another type. */
pickle_object pickle_get(pickle_object dictionary, const char *key);
static inline size_t pickle_length(pickle_object list) {
    return list.type == PICKLE_LIST ? list.container->objects.count : 0;
}
static inline pickle_object pickle_item(pickle_object list, size_t i) { return list.container->objects.items[i]; }
static inline int64_t pickle_integer(pickle_object object) {
    return object.type == PICKLE_INTEGER ? object.integer : XP_UNKNOWN;
}
static inline const char *pickle_string(pickle_object object) {
    return object.type == PICKLE_STRING ? object.string : "";
}
