/* document.h: small JSON documents, such as settings and messages, through cJSON. Traces go through scanner.h.
 *
 * cJSON tells of a failed allocation only by a NULL, as it does of bad syntax, and its builders accept a NULL parent.
 * So failures are noted for each thread, and a document is checked once. */
#pragma once

#include "base/buffer.h"

#include <cjson/cJSON.h>

/* An empty object, to fill on this thread and then check. */
cJSON *xp_document_new(void);
/* Fails if an allocation has since this thread last began a document. */
bool xp_document_check(xp_error *err);

/* For the caller to delete. NULL on failure, with XP_CORRUPT if the text is not one JSON value. */
cJSON *xp_document_parse(xp_buffer *text, xp_error *err);

/* Members that are missing, or of another type, read as "" and 0. */
const char *xp_member_string(const cJSON *object, const char *key);
int64_t xp_member_integer(const cJSON *object, const char *key);

/* Adds a new object or a string to an array. */
cJSON *xp_append_object(cJSON *array);
void xp_append_string(cJSON *array, const char *string);
