/* settings.h: small JSON files in the user's data folder, which all of their servers share:
 *
 *     {"version": 1, "SECTION": {"KEY": "text", ...}, ...}
 *
 * Sections that we do not know are kept, so a new one needs no new version. Any thread or process may use these. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "base/vec.h"

/* The file of what the user has saved in the page. */
#define XP_SETTINGS "settings.json"

typedef struct {
    const char *section, *key, *text;
} xp_setting;

/* All zeros is none. */
typedef struct {
    XP_VEC(xp_setting) all; /* by section, then key */
    int64_t modified;       /* Unix seconds */
    xp_arena arena;
} xp_settings;

/* Without a file there are none. Nor are there after a failure, whose message says what saving would do. */
bool xp_settings_read(const char *file, xp_settings *settings, xp_error *err);
void xp_settings_free(xp_settings *settings);

/* NULL if it is not set. */
const char *xp_settings_get(const xp_settings *settings, const char *section, const char *key);

/* Changes one setting and no other; empty text removes it. A damaged file is first copied aside, and one of a newer
 * version is left alone. The text that it had is appended to `before`, unless that is NULL. */
bool xp_settings_change(const char *file, xp_setting change, xp_buffer *before, xp_error *err);
