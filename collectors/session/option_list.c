#include "collectors/session/option_list.h"

#include <stdlib.h>

void xp_option_list_add(xp_option_list *settings, const char *name, const char *value) {
    xp_buffer_append(&settings->bytes, name, strlen(name) + 1);
    xp_buffer_append(&settings->bytes, value, strlen(value) + 1);
}

bool xp_option_list_index(xp_option_list *settings) {
    size_t count = 0;
    for (size_t i = 0; i < settings->bytes.size; i++) count += !settings->bytes.data[i];
    count -= count % 2;
    free((void *)settings->list);
    settings->list = (const char **)calloc(count + 1, sizeof *settings->list);
    if (!settings->list || settings->bytes.failed) return false;
    const char *at = settings->bytes.data;
    for (size_t i = 0; i < count; i++, at += strlen(at) + 1) settings->list[i] = at;
    return true;
}

void xp_option_list_free(xp_option_list *settings) {
    xp_buffer_free(&settings->bytes);
    free((void *)settings->list);
    settings->list = NULL;
}
