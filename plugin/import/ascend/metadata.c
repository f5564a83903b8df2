/* The small JSON files that say who recorded a capture, and when. */
#include "codec/json/scanner.h"
#include "import/ascend/reader.h"

typedef struct {
    ascend_reader *reader;
    json_scanner json;
    int64_t wall_us, monotonic_ns; /* of the capture's start */
} finder;

/* Only these are taken: the files also hold addresses, and may hold environment variables. */
static const struct {
    const char *key, *fact;
} wanted[] = {{"hostname", "hostname"},         {"OS", "os"},
              {"cann_version", "cann_version"}, {"torch_npu_version", "torch_npu_version"},
              {"ms_version", "ms_version"},     {"_profiler_level", "profiler_level"},
              {"_aic_metrics", "aic_metrics"}};

static bool take(finder *self, xp_text key, xp_text value) {
    xp_run *run = self->reader->run;
    int64_t number = json_to_integer(value);
    if (xp_text_is(key, "rank_id") && number >= 0) run->hosts.items[self->reader->host].rank = number;
    if (xp_text_is(key, "collectionTimeBegin")) self->wall_us = number;
    if (xp_text_is(key, "clockMonotonicRaw")) self->monotonic_ns = number;
    for (size_t i = 0; i < XP_COUNT(wanted); i++) {
        if (!xp_text_is(key, wanted[i].key)) continue;
        const char *text = xp_intern(run, value);
        return text && xp_add_fact(run, self->reader->host, wanted[i].fact, text);
    }
    return true;
}

static bool search_object(finder *self, unsigned depth) {
    enum { DEEPEST = 3 };
    bool ok = true;
    for (xp_text key; ok && json_member(&self->json, &key);) {
        json_value value = json_read(&self->json);
        if (value.type == JSON_NUMBER || value.type == JSON_STRING) ok = take(self, key, value.text);
        else if (value.type != JSON_OBJECT || depth == DEEPEST || xp_key_secrecy(key)) json_skip(&self->json, value);
        else ok = search_object(self, depth + 1);
    }
    return ok;
}

bool ascend_read_facts(void *reader, xp_input *input, const xp_trace_file *part, xp_error *err) {
    finder self = {reader, json_scanner_open(input, 0), XP_UNKNOWN, XP_UNKNOWN};
    bool ok = json_read(&self.json).type != JSON_OBJECT || search_object(&self, 1) || xp_fail_memory(err);
    ok = json_scanner_close(&self.json, err) && ok;
    xp_input_close(input);
    if (self.wall_us > 0 && self.wall_us < INT64_MAX / 2000 && self.monotonic_ns >= 0)
        self.reader->boot_ns = XP_MAX(self.wall_us * 1000 - self.monotonic_ns, 0);
    return ok && (json_report(self.reader->run, part->name, &self.json.repairs) || xp_fail_memory(err));
}
