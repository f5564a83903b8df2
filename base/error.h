/* error.h: a code for programs and a message for people. Reporting never allocates. */
#pragma once

#include <stdbool.h>

#define XP_PRINTF(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))
#define XP_COUNT(array) (sizeof(array) / sizeof *(array))

typedef enum {
    XP_OK,
    XP_INVALID,
    XP_NOT_FOUND,
    XP_CORRUPT,
    XP_IO,
    XP_NO_MEMORY,   /* an allocation failed */
    XP_OVER_BUDGET, /* memory is short, and the message says how much there is */
    XP_LIMIT,
    XP_CANCELLED,
    XP_NOT_YET
} xp_code;

typedef struct {
    xp_code code;
    char message[1020];
} xp_error;

/* Starts a message. */
void xp_error_set(xp_error *err, xp_code code, const char *format, ...) XP_PRINTF(3);
/* Starts a message that ends with the text of errno. */
void xp_error_set_errno(xp_error *err, const char *format, ...) XP_PRINTF(2);
/* Puts "<prefix>: " before the message. */
void xp_error_prefix(xp_error *err, const char *format, ...) XP_PRINTF(2);

/* Each yields false, for `return xp_fail(...)`. Macros, so that analysers see the false. */
#define xp_fail(...) (xp_error_set(__VA_ARGS__), xp_false())
#define xp_fail_errno(...) (xp_error_set_errno(__VA_ARGS__), xp_false())
#define xp_context(...) (xp_error_prefix(__VA_ARGS__), xp_false())
#define xp_fail_memory(err) xp_fail(err, XP_NO_MEMORY, "out of memory")

static inline bool xp_lacks_memory(const xp_error *err) {
    return err->code == XP_NO_MEMORY || err->code == XP_OVER_BUDGET;
}

static inline bool xp_false(void) { return false; }
