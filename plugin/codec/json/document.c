#include "codec/json/document.h"

#include <math.h>
#include <stdlib.h>

static _Thread_local bool ran_out;

static void *allocate(size_t size) {
    void *block = malloc(size);
    ran_out |= !block;
    return block;
}

__attribute__((constructor)) static void note_failed_allocations(void) {
    cJSON_InitHooks(&(cJSON_Hooks){allocate, free});
}

cJSON *xp_document_new(void) {
    ran_out = false;
    return cJSON_CreateObject();
}

bool xp_document_check(xp_error *err) { return !ran_out || xp_fail_memory(err); }

cJSON *xp_document_parse(xp_buffer *text, xp_error *err) {
    const char *string = xp_buffer_string(text);
    ran_out = text->failed;
    cJSON *document = strlen(string) == text->size ? cJSON_ParseWithOpts(string, NULL, true) : NULL;
    if (!document && xp_document_check(err)) xp_error_set(err, XP_CORRUPT, "is not JSON");
    return document;
}

const char *xp_member_string(const cJSON *object, const char *key) {
    const char *string = cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(object, key));
    return string ? string : "";
}

int64_t xp_member_integer(const cJSON *object, const char *key) {
    double number = cJSON_GetNumberValue(cJSON_GetObjectItemCaseSensitive(object, key));
    return fabs(number) < 0x1p63 && number == floor(number) ? (int64_t)number : 0;
}

cJSON *xp_append_object(cJSON *array) {
    cJSON *object = array ? cJSON_CreateObject() : NULL;
    cJSON_AddItemToArray(array, object);
    return object;
}

void xp_append_string(cJSON *array, const char *string) {
    if (array) cJSON_AddItemToArray(array, cJSON_CreateString(string));
}
