/* The array of events, cut into chunks that are scanned on all cores.
 *
 * Where a chunk starts is a guess, since "},{" can also stand in a string or a nested array. The guess is right if the
 * chunk before stops there; if not, the chunk is scanned again from where that one did stop. */
#include "base/load_progress.h"
#include "codec/json/known_keys.h"
#include "codec/json/secrets.h"
#include "import/chrome/reader.h"

enum { CHUNK_BYTES = 1 << 20, GUESS_BYTES = 1 << 12 };
enum { PHASE, NAME, CATEGORY, PID, TID, BINDING, TS, DURATION, ID, ID2, ARGS };

static const char *const event_keys[] = {"ph", "name", "cat", "pid", "tid",  "bp",
                                         "ts", "dur",  "id",  "id2", "args", NULL};

typedef struct {
    json_scanner json;
    json_fields event_fields, arg_fields;
    json_repeats arrays;
    xp_map class_ids;
    xp_tally secrets;
} worker_state;

typedef struct {
    chrome_reader *reader;
    chrome_chunk *chunks;
    const char *arg_keys[CHROME_MAX_ARGS + 1]; /* the numbers, then the telling */
    int number_count, arg_count;
    worker_state *workers[XP_MAX_WORKERS];
} scan;

typedef struct {
    chrome_record record;
    char phase;
    uint64_t class_hash; /* a sum, so that the order of the fields does not matter */
    uint64_t id_hash;
    int64_t numbers[CHROME_MAX_ARGS];
} scanned;

static inline void scan_args(const scan *self, worker_state *own, scanned *event) {
    for (int field; (field = json_field(&own->json, &own->arg_fields)) != JSON_END;) {
        json_value value = json_field_value(&own->json, &own->arg_fields);
        event->record.has_args = true;
        if (value.type == JSON_ARRAY && !own->arg_fields.secrecy) {
            uint64_t hash = json_skip_repeat(&own->json, &own->arrays, &own->secrets.count);
            if (field >= self->number_count && field < self->arg_count) event->class_hash += json_mix(field, hash);
        } else if (value.type >= JSON_ARRAY || field == self->arg_count) {
            json_tally(&own->json, value, own->arg_fields.secrecy, &own->secrets);
        } else if (field < self->number_count) {
            event->numbers[field] = json_to_integer(value.text);
            event->record.numbers |= 1U << field;
        } else {
            event->class_hash += json_hash(ARGS + field, value.text);
        }
    }
}

/* {"local": "0x1"} or {"global": "0x1"}. */
static uint64_t scan_scoped_id(json_scanner *json) {
    uint64_t hash = 0;
    for (xp_text key; json_member(json, &key);) {
        json_value value = json_read(json);
        hash += json_hash(ID, value.text);
        json_skip(json, value);
    }
    return hash;
}

static inline int64_t duration_of(xp_text text) {
    json_decimal time;
    bool valid = json_to_decimal(text, &time) && time.whole >= 0 && time.whole < XP_TIME_LIMIT / 1000000;
    return valid ? time.whole * 1000000 + time.millionths : XP_UNKNOWN;
}

static inline void scan_event(const scan *self, worker_state *own, scanned *event) {
    json_scanner *json = &own->json;
    for (int field; (field = json_field(json, &own->event_fields)) != JSON_END;) {
        json_value value = json_field_value(json, &own->event_fields);
        json_decimal time;
        if (value.type >= JSON_ARRAY) {
            if (value.type == JSON_OBJECT && field == ARGS) scan_args(self, own, event);
            else if (value.type == JSON_OBJECT && field == ID2) event->id_hash = scan_scoped_id(json);
            else json_skip(json, value);
        } else if (field <= BINDING) {
            if (field == PHASE && value.text.size) event->phase = *value.text.data;
            event->class_hash += json_hash(field, value.text);
        } else if (field == TS && json_to_decimal(value.text, &time)) {
            event->record.microseconds = time.whole;
            event->record.picoseconds = time.millionths;
        } else if (field == DURATION) {
            event->record.extra = duration_of(value.text);
        } else if (field == ID) {
            event->id_hash = json_hash(ID, value.text);
        }
    }
}

static inline bool keep_event(const scan *self, unsigned worker, chrome_chunk *chunk, scanned *event) {
    if (event->phase == 'M') return xp_vec_push(&chunk->metadata, (xp_pair){event->record.source, 0});
    if (event->phase != 'X') event->record.extra = (int64_t)event->id_hash;
    xp_map *ids = &self->workers[worker]->class_ids;
    if ((event->record.class = xp_map_get(ids, event->class_hash)) == XP_NONE &&
        !(xp_map_put(ids, event->class_hash, event->record.class = (uint32_t)ids->count) &&
          xp_vec_push(&self->reader->class_hashes[worker], event->class_hash)))
        return false;
    if (!xp_vec_reserve(&chunk->words, chunk->words.count + CHROME_RECORD_WORDS + CHROME_MAX_ARGS)) return false;
    int64_t *words = chunk->words.items + chunk->words.count;
    uint32_t count = 0;
    for (uint32_t rest = event->record.numbers; rest; rest &= rest - 1)
        words[CHROME_RECORD_WORDS + count++] = event->numbers[__builtin_ctz(rest)];
    event->record.number_count = count;
    memcpy(words, &event->record, sizeof event->record);
    chunk->words.count += CHROME_RECORD_WORDS + count;
    chunk->count++;
    return true;
}

static worker_state *state_of(scan *self, unsigned worker) {
    worker_state *own = self->workers[worker];
    if (own || !(own = self->workers[worker] = calloc(1, sizeof *own))) return own;
    own->json = json_scanner_open(&self->reader->file->input, 0);
    json_fields_init(&own->event_fields, event_keys);
    json_fields_init(&own->arg_fields, self->arg_keys);
    return own;
}

static bool scan_chunk(void *context, size_t index, unsigned worker, xp_error *err) {
    scan *self = context;
    chrome_chunk *chunk = &self->chunks[index];
    worker_state *own = state_of(self, worker);
    if (!own) return xp_fail_memory(err);
    json_scanner *json = &own->json;
    chunk->worker = worker;
    json->repairs = (json_repairs){0};
    own->secrets.count = 0;
    json_seek(json, chunk->start);
    bool cut_event = false;
    while (!(chunk->is_last = !json_record(json)) && json_offset(json) < chunk->limit) {
        scanned event;
        event.record = (chrome_record){.microseconds = XP_UNKNOWN, .source = json_offset(json), .extra = XP_UNKNOWN};
        event.class_hash = event.id_hash = 0;
        event.phase = 0;
        json_value value = json_read(json);
        if (value.type == JSON_OBJECT) scan_event(self, own, &event);
        else json_skip(json, value);
        if ((cut_event = json->repairs.count[JSON_CUT_OFF])) continue;
        /* TensorFlow ends its array with an empty object. */
        if (!event.phase) chunk->non_events += json_offset(json) - event.record.source > strlen("{}");
        else if (!keep_event(self, worker, chunk, &event)) return xp_fail_memory(err);
    }
    chunk->stop = json_offset(json);
    chunk->repairs = json->repairs;
    chunk->secrets = own->secrets.count;
    xp_loading_advance(chunk->stop - chunk->start);
    /* Whether the array may be left open is for whoever opened it to say. */
    chunk->repairs.count[JSON_CUT_OFF] = cut_event;
    return xp_loading_goes_on(err);
}

/* The place of the opening brace in the first "},{"; 0 if there is none. */
static size_t guess_start(xp_text sample) {
    char before[2] = {0};
    for (size_t i = 0; i < sample.size; i++) {
        if (sample.data[i] == '{' && before[0] == '}' && before[1] == ',') return i;
        if (!json_is_space(sample.data[i])) {
            before[0] = before[1];
            before[1] = sample.data[i];
        }
    }
    return 0;
}

static size_t guess_events(xp_text sample) {
    static const char key[] = "\"ph\"";
    size_t count = 0;
    for (const char *at; (at = memmem(sample.data, sample.size, key, strlen(key))); count++)
        sample = xp_text_from(sample, (size_t)(at - sample.data) + strlen(key));
    return count;
}

/* The samples that it looks at also tell about how much memory the file will take. */
static bool cut_chunks(chrome_reader *reader, uint64_t start, xp_error *err) {
    const xp_input *input = &reader->file->input;
    size_t events = 0;
    for (uint64_t offset = start + CHUNK_BYTES; offset < input->size; offset += CHUNK_BYTES) {
        char bytes[GUESS_BYTES];
        xp_text sample = {bytes, XP_MIN(sizeof bytes, input->size - offset)};
        if (!xp_input_read(input, offset, bytes, sample.size, err)) return false;
        events += guess_events(sample) * (CHUNK_BYTES / GUESS_BYTES);
        uint64_t next = offset + guess_start(sample);
        if (next == offset) continue;
        if (!xp_vec_push(&reader->chunks, (chrome_chunk){.start = start, .limit = next})) return xp_fail_memory(err);
        start = next;
    }
    if (!xp_vec_push(&reader->chunks, (chrome_chunk){.start = start, .limit = UINT64_MAX})) return xp_fail_memory(err);
    return xp_loading_reserve(events * (XP_BYTES_TO_LOAD_AN_EVENT + sizeof(chrome_record)), err);
}

void chrome_chunk_clear(chrome_chunk *chunk) {
    free(chunk->words.items);
    free(chunk->metadata.items);
    *chunk = (chrome_chunk){.limit = chunk->limit};
}

static bool join_chunks(scan *self, xp_error *err) {
    chrome_reader *reader = self->reader;
    size_t last = 0;
    for (; !self->chunks[last].is_last; last++) {
        chrome_chunk *next = &self->chunks[last + 1];
        if (next->start == self->chunks[last].stop) continue;
        chrome_chunk_clear(next);
        next->start = self->chunks[last].stop;
        if (!scan_chunk(self, last + 1, 0, err)) return false;
    }
    while (reader->chunks.count > last + 1) chrome_chunk_clear(&reader->chunks.items[--reader->chunks.count]);
    for (size_t i = 0; i <= last; i++) {
        json_repairs_add(&reader->repairs, &self->chunks[i].repairs);
        reader->trace.run->hidden_count += self->chunks[i].secrets;
    }
    return true;
}

static void list_args(scan *self, const char *const *keys) {
    for (; keys && *keys && self->arg_count < CHROME_MAX_ARGS; keys++) self->arg_keys[self->arg_count++] = *keys;
}

bool chrome_scan(chrome_reader *reader, json_scanner *json, xp_error *err) {
    scan self = {.reader = reader};
    list_args(&self, reader->dialect->numbers);
    self.number_count = self.arg_count;
    list_args(&self, reader->dialect->telling);
    if (!cut_chunks(reader, json_offset(json), err)) return false;
    xp_loading_begin_stage("decoding events", reader->file->input.size);
    self.chunks = reader->chunks.items;
    bool ok = xp_parallel(reader->chunks.count, scan_chunk, &self, err);
    if (ok) ok = join_chunks(&self, err);
    for (size_t i = 0; i < XP_MAX_WORKERS; i++) {
        if (!self.workers[i]) continue;
        ok &= json_scanner_close(&self.workers[i]->json, err);
        xp_map_free(&self.workers[i]->class_ids);
        free(self.workers[i]);
    }
    if (ok) json_resume(json, xp_vec_last(&reader->chunks)->stop);
    return ok;
}
