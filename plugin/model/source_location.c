#include "model/source_location.h"

#include "base/error.h"

/* Parts `text` round the last `separator`. */
static bool split_last(xp_text text, const char *separator, xp_text *before, xp_text *after) {
    xp_text last = xp_text_after_last(text, separator);
    if (last.size == text.size) return false;
    *before = xp_text_head(text, text.size - last.size - strlen(separator));
    *after = last;
    return true;
}

static bool take_line(xp_text text, const char *separator, xp_location *out) {
    xp_text number;
    return split_last(text, separator, &out->file, &number) && xp_text_to_i64(number, &out->line) && out->line >= 0 &&
           out->file.size && *out->file.data != '<';
}

bool xp_parse_location(xp_text text, xp_location *out) {
    xp_text place;
    *out = (xp_location){text, xp_text_of(""), 0};
    if (xp_text_starts(text, "$"))
        return split_last(xp_text_from(text, 1), " ", &place, &out->function) && take_line(place, ":", out);
    if (split_last(text, "): ", &place, &out->function)) return take_line(place, "(", out);
    if (!xp_text_ends(text, ")")) return xp_text_ends(text, ".py") || take_line(text, ":", out);
    place = xp_text_head(text, text.size - 1);
    out->function = xp_text_cut(&place, ' ');
    return xp_text_starts(place, "(") && take_line(xp_text_from(place, 1), ":", out);
}

xp_location xp_location_of(xp_text text) {
    xp_location at;
    return xp_parse_location(text, &at) ? at : (xp_location){xp_text_of(""), xp_text_of(""), 0};
}

xp_location xp_user_location(const char *source) {
    xp_text text = xp_text_of(source ? source : "");
    xp_location at = xp_location_of(text);
    bool is_sampled = xp_text_ends(text, ")") && !xp_text_has(text, "): ");
    return is_sampled || !xp_is_library(at.file) ? at : xp_location_of(xp_text_of(""));
}

bool xp_is_library(xp_text file) {
    static const char *const folders[] = {"site-packages/", "dist-packages/", "/lib/python", "/xplainer/_"};
    /* Some tracers leave out the folder that a module was imported from. */
    static const char *const modules[] = {
        "torch/",     "torch_npu/",       "jax/",          "tensorflow/",  "keras/",      "numpy/",
        "xplainer/",  "multiprocessing/", "concurrent/",   "asyncio/",     "importlib/",  "collections/",
        "logging/",   "threading.py",     "queue.py",      "selectors.py", "socket.py",   "runpy.py",
        "typing.py",  "functools.py",     "contextlib.py", "enum.py",      "weakref.py",  "_weakrefset.py",
        "inspect.py", "copy.py",          "abc.py",        "os.py",        "warnings.py", "dataclasses.py"};
    for (size_t i = 0; i < XP_COUNT(folders); i++)
        if (xp_text_has(file, folders[i])) return true;
    for (size_t i = 0; i < XP_COUNT(modules); i++)
        if (xp_text_starts(file, modules[i])) return true;
    return false;
}
