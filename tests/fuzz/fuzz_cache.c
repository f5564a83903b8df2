/* Any bundle of files as what we have kept: cached answers, saved settings and a logdir's trash. */
#include "store/disk_cache.h"
#include "tests/fuzz/bundle.h"
#include "tests/fuzz/check.h"
#include "workspace/settings.h"
#include "workspace/trash.h"

/* The fuzzer cannot seal an answer, so any that it has planted is damaged. */
static void use_answers(xp_text contents) {
    enum { KEY = 1 };
    xp_buffer kept = {0}, recalled = {0};
    CHECK(!xp_disk_cache_get(KEY, &recalled));
    xp_buffer_append(&kept, contents.data, contents.size);
    xp_disk_cache_put(KEY, &kept);
    if (xp_disk_cache_get(KEY, &recalled)) CHECK(xp_text_equal(xp_buffer_text(&recalled), contents));
    xp_buffer_free(&kept);
    xp_buffer_free(&recalled);
}

static void change_a_setting(void) {
    const xp_setting change = {"fuzzed", "\"key\"", "a\nb"};
    xp_settings before, after;
    xp_error err = {0};
    CHECK(xp_settings_read(XP_SETTINGS, &before, &err) || *err.message);
    if (xp_settings_change(XP_SETTINGS, change, NULL, &err)) {
        CHECK(xp_settings_read(XP_SETTINGS, &after, &err));
        CHECK(strcmp(xp_settings_get(&after, change.section, change.key), change.text) == 0);
        for (size_t i = 0; i < before.all.count; i++)
            CHECK(xp_settings_get(&after, before.all.items[i].section, before.all.items[i].key));
        xp_settings_free(&after);
    }
    xp_settings_free(&before);
}

static void restore_the_trash(const char *logdir) {
    xp_root root = {.path = logdir};
    xp_trash trash = {0};
    xp_error err = {0};
    CHECK(xp_trash_list(&trash, &root, 1, &err));
    for (size_t i = 0; i < trash.runs.count; i++) CHECK(xp_trash_restore(&trash.runs.items[i], &err) || *err.message);
    xp_trash_free(&trash);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    xp_text bundle = {(const char *)bytes, size};
    const char *folder = unpack_bundle(bundle);
    CHECK(!setenv("XDG_CACHE_HOME", folder, 1) && !setenv("XDG_DATA_HOME", folder, 1)); // NOLINT(*-mt-unsafe)
    use_answers(bundle);
    change_a_setting();
    restore_the_trash(folder);
    return 0;
}
