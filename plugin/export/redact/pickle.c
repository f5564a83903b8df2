/* A pickle of plain data. Its strings are masked where they stand, by the keys that they are under. */
#include "codec/pickle.h"
#include "export/redact/formats.h"

typedef struct {
    pickle_document pickle;
    uint8_t *secrecies; /* of each string */
    XP_VEC(pickle_container *) raised;
    bool failed;
} marker;

static void mark(marker *self, pickle_object object, xp_secrecy secrecy) {
    if (object.type == PICKLE_STRING) self->secrecies[object.place] = XP_MAX(self->secrecies[object.place], secrecy);
    if (object.type != PICKLE_LIST && object.type != PICKLE_DICTIONARY) return;
    if (secrecy <= object.container->secrecy) return;
    object.container->secrecy = secrecy;
    if (!xp_vec_push(&self->raised, object.container)) self->failed = true;
}

static void mark_contents(marker *self, const pickle_container *container) {
    xp_field_history history = {0};
    size_t step = container->is_dictionary ? 2 : 1;
    const pickle_object *objects = container->objects.items;
    if (!container->is_dictionary && container->objects.count == 2)
        mark(self, objects[1], xp_pair_secrecy(xp_text_of(pickle_string(objects[0]))));
    unsigned signs = 0;
    for (size_t i = 0; container->is_dictionary && i < container->objects.count; i += 2)
        signs |= xp_environment_sign(xp_text_of(pickle_string(objects[i])));
    for (size_t i = step - 1; i < container->objects.count; i += step) {
        pickle_object value = container->objects.items[i];
        xp_text key = xp_text_of(container->is_dictionary ? pickle_string(container->objects.items[i - 1]) : "value");
        xp_text parent = xp_text_of(container->key ? container->key : "");
        mark(self, value,
             container->is_dictionary ? xp_member_secrecy(container->secrecy, parent, key) : container->secrecy);
        if (signs == XP_WHOLE_ENVIRONMENT) mark(self, value, XP_SECRET);
        mark(self, value, xp_implied_secrecy(&history, key, xp_text_of(pickle_string(value))));
    }
}

static void name_dictionaries(const pickle_container *parent) {
    const pickle_object *objects = parent->objects.items;
    for (size_t i = 1; parent->is_dictionary && i < parent->objects.count; i += 2)
        if (objects[i].type == PICKLE_DICTIONARY) objects[i].container->key = pickle_string(objects[i - 1]);
}

/* Containers are shared and may hold themselves, so one is gone through again only when its secrecy has risen. */
static bool mark_all(marker *self, xp_error *err) {
    self->secrecies = calloc(self->pickle.places.count + 1, sizeof *self->secrecies);
    if (!self->secrecies) return xp_fail_memory(err);
    for (const pickle_container *next = self->pickle.newest; next; next = next->older) name_dictionaries(next);
    for (const pickle_container *next = self->pickle.newest; next; next = next->older) mark_contents(self, next);
    while (self->raised.count) mark_contents(self, self->raised.items[--self->raised.count]);
    return !self->failed || xp_fail_memory(err);
}

bool pickle_find_edits(const xp_input *input, xp_edits *edits, xp_error *err) {
    marker self = {.pickle.keeps_places = true};
    xp_window window = {.input = input, .read_ahead = 1 << 18};
    bool ok = pickle_document_load(&self.pickle, input, err);
    if (ok) ok = mark_all(&self, err);
    for (size_t i = 0; ok && i < self.pickle.places.count; i++) {
        pickle_place place = self.pickle.places.items[i];
        const char *bytes = (const char *)xp_window_at(&window, place.offset, place.size, err);
        ok = bytes != NULL;
        if (ok) xp_edit_mask(edits, place.offset, self.secrecies[i], (xp_text){bytes, place.size});
    }
    if (ok) ok = xp_edit_as_text(input, self.pickle.size, edits, err);
    free(window.bytes);
    free(self.secrecies);
    free((void *)self.raised.items);
    pickle_document_free(&self.pickle);
    return ok;
}
