#include "proto/xspace_names.h"

enum { LARGE_BYTES = 8 << 20, ENTRY_BYTES = sizeof(xp_xspace_name) + 2 * sizeof(xp_map_slot) };

static bool matches(const xp_xspace_name *entry, xp_text name, const char *label) {
    return xp_text_equal(entry->name, name) &&
           (entry->label && label ? strcmp(entry->label, label) == 0 : entry->label == label);
}

static const char *keep(xp_xspace_names *table, const char *string) {
    size_t size = strlen(string) + 1;
    char *copy = xp_arena_alloc(&table->arena, size, 1);
    table->held_bytes += size;
    table->added_bytes += size;
    return copy ? memcpy(copy, string, size) : NULL;
}

static uint32_t find_or_add(xp_xspace_names *table, xp_text text, const char *label) {
    uint64_t hash = xp_text_hash(text) + (label ? xp_hash(xp_text_hash(xp_text_of(label))) : 0);
    for (uint32_t index; (index = xp_map_get(&table->by_hash, hash)) != XP_NONE; hash++)
        if (matches(&table->all.items[index], text, label)) return index;

    xp_xspace_name entry = {
        {keep(table, text.data), text.size}, label ? keep(table, label) : NULL, .id = ++table->last_id};
    table->held_bytes += ENTRY_BYTES;
    table->added_bytes += ENTRY_BYTES;
    uint32_t index = (uint32_t)table->all.count;
    bool ok = entry.name.data && (entry.label || !label) && xp_vec_push(&table->all, entry) &&
              xp_map_put(&table->by_hash, hash, index);
    return ok ? index : XP_NONE;
}

uint64_t xp_xspace_names_use(xp_xspace_names *table, const char *name, const char *label, bool is_key) {
    xp_text text = xp_text_of(name);
    uint8_t quick_hash =
        (uint8_t)(text.size * 37 + (size_t)(name[0] + 7 * name[text.size / 2] + 19 * name[text.size - !!text.size]));
    uint32_t index = table->recent[quick_hash];
    if (index >= table->all.count || !matches(&table->all.items[index], text, label))
        index = table->recent[quick_hash] = find_or_add(table, text, label);
    if (index == XP_NONE) return 0;
    xp_xspace_name *entry = &table->all.items[index];
    entry->is_key |= is_key;
    if (!entry->is_used) entry->is_used = xp_vec_push(&table->used, index);
    return entry->is_used ? entry->id : 0;
}

void xp_xspace_names_end_plane(xp_xspace_names *table) {
    for (size_t i = 0; i < table->used.count; i++) table->all.items[table->used.items[i]].is_used = false;
    table->used.count = 0;
}

/* The oldest keys stay, since XProf expects each stat that it knows to have one id in a plane. */
void xp_xspace_names_trim(xp_xspace_names *table) {
    if (table->held_bytes < LARGE_BYTES) return;
    xp_xspace_names kept = {0};
    for (size_t i = 0; i < table->all.count && kept.held_bytes < LARGE_BYTES / 8; i++) {
        const xp_xspace_name *entry = &table->all.items[i];
        uint32_t index = entry->is_key ? find_or_add(&kept, entry->name, NULL) : XP_NONE;
        if (index == XP_NONE) continue;
        kept.all.items[index].id = entry->id;
        kept.all.items[index].is_key = true;
    }
    kept.last_id = table->last_id;
    kept.added_bytes = table->added_bytes;
    xp_xspace_names_free(table);
    *table = kept;
}

void xp_xspace_names_free(xp_xspace_names *table) {
    free(table->all.items);
    free(table->used.items);
    xp_map_free(&table->by_hash);
    xp_arena_free(&table->arena);
    *table = (xp_xspace_names){0};
}
