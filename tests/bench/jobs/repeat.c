/* usage: repeat IN TIMES OUT
 *
 * Writes an XSpace as if its job had run TIMES as long: each line's events again and again, later and with new ids. */
#include "proto/wire.h"

#include <stdio.h>
#include <stdlib.h>

enum { PLANE = 1, LINE = 3, STAT_METADATA = 5, EVENT = 4, TIMESTAMP = 3, OFFSET = 2, DURATION = 3, STAT = 4 };
enum { MAX_STAT_IDS = 4096, ID_STRIDE = 10000019, LONG_LENGTH_BYTES = 5 };

static const char *const id_stats[] = {"_p", "_c", "correlation_id", "group_id", "step_num", "run_id"};

static FILE *out;
static uint64_t times, period;
static bool is_id[MAX_STAT_IDS];

static uint64_t number_in(xp_wire message, uint64_t number) {
    for (xp_field f; xp_wire_next(&message, &f);)
        if (f.tag >> 3 == number) return f.value;
    return 0;
}

static xp_wire bytes_in(xp_wire message, uint64_t number) {
    for (xp_field f; xp_wire_next(&message, &f);)
        if (f.tag >> 3 == number) return f.bytes;
    return message;
}

/* Moves to the next message in that field. */
static bool next_in(xp_wire *message, uint64_t number, xp_wire *found) {
    for (xp_field f; xp_wire_next(message, &f);)
        if (f.tag == (number << 3 | XP_WIRE_BYTES)) return *found = f.bytes, true;
    return false;
}

static void find_period(xp_wire space) {
    uint64_t first = UINT64_MAX, last = 0, origin_ns = 0;
    for (xp_wire plane, line, event; next_in(&space, PLANE, &plane);)
        while (next_in(&plane, LINE, &line))
            for (uint64_t line_ns = number_in(line, TIMESTAMP); next_in(&line, EVENT, &event);) {
                if (!origin_ns) origin_ns = line_ns - 1000000000000; /* other lines may start earlier */
                uint64_t start = (line_ns - origin_ns) * 1000 + number_in(event, OFFSET);
                if (start < first) first = start;
                if (start + number_in(event, DURATION) > last) last = start + number_in(event, DURATION);
            }
    period = last - first + 1000000;
}

static void find_ids(xp_wire plane) {
    memset(is_id, 0, sizeof is_id);
    for (xp_wire entry; next_in(&plane, STAT_METADATA, &entry);)
        for (size_t i = 0; i < sizeof id_stats / sizeof *id_stats && number_in(entry, 1) < MAX_STAT_IDS; i++)
            is_id[number_in(entry, 1)] |= xp_text_is(xp_wire_text(bytes_in(bytes_in(entry, 2), 2)), id_stats[i]);
}

static uint8_t *put_varint(uint8_t *at, uint64_t value) {
    for (; value > 0x7f; value >>= 7) *at++ = (uint8_t)(value | 0x80);
    *at = (uint8_t)value;
    return at + 1;
}

static uint8_t *put_shifted_id(uint8_t *at, xp_wire stat, uint64_t turn) {
    uint8_t *start = put_varint(at, XP_TAG(STAT, BYTES)) + 1;
    at = start;
    for (xp_field f; xp_wire_next(&stat, &f);)
        at = put_varint(put_varint(at, f.tag),
                        f.value + (f.tag == XP_TAG(3, VARINT) || f.tag == XP_TAG(4, VARINT) ? turn * ID_STRIDE : 0));
    start[-1] = (uint8_t)(at - start);
    return at;
}

static bool is_numeric_id(xp_wire stat) {
    xp_field id, value;
    return xp_wire_next(&stat, &id) && id.value < MAX_STAT_IDS && is_id[id.value] && xp_wire_next(&stat, &value) &&
           (value.tag & 7) == XP_WIRE_VARINT;
}

static void write_event(xp_wire event, uint64_t turn) {
    static uint8_t bytes[1 << 20];
    uint8_t *at = bytes, header[XP_WIRE_MAX_HEADER];
    if (xp_wire_size(event) > sizeof bytes / 4) abort();
    xp_field f;
    for (const uint8_t *from = event.at; xp_wire_next(&event, &f); from = event.at) {
        if (f.tag == XP_TAG(OFFSET, VARINT)) at = put_varint(put_varint(at, f.tag), f.value + turn * period);
        else if (f.tag == XP_TAG(STAT, BYTES) && is_numeric_id(f.bytes)) at = put_shifted_id(at, f.bytes, turn);
        else at = (uint8_t *)memcpy(at, from, (size_t)(event.at - from)) + (event.at - from);
    }
    uint8_t *end = put_varint(put_varint(header, XP_TAG(EVENT, BYTES)), (uint64_t)(at - bytes));
    fwrite_unlocked(header, 1, (size_t)(end - header), out);
    fwrite_unlocked(bytes, 1, (size_t)(at - bytes), out);
}

/* Copies a message but for one field, whose messages go through `write` and get their lengths afterwards. */
static void rewrite(xp_wire message, uint64_t number, void (*write)(xp_wire)) {
    xp_field f;
    for (const uint8_t *from = message.at; xp_wire_next(&message, &f); from = message.at) {
        if (f.tag >> 3 != number) fwrite(from, 1, (size_t)(message.at - from), out);
        if (f.tag >> 3 != number || !write) continue;
        fputc((int)f.tag, out);
        long place = ftell(out);
        fseek(out, LONG_LENGTH_BYTES, SEEK_CUR);
        write(f.bytes);
        long size = ftell(out) - place - LONG_LENGTH_BYTES;
        fseek(out, place, SEEK_SET);
        for (int i = 0; i < LONG_LENGTH_BYTES; i++)
            fputc((int)(size >> 7 * i & 0x7f) | (i + 1 < LONG_LENGTH_BYTES) << 7, out);
        fseek(out, size, SEEK_CUR);
    }
}

static void write_line(xp_wire line) {
    rewrite(line, EVENT, NULL);
    for (uint64_t turn = 0; turn < times; turn++)
        for (xp_wire rest = line, event; next_in(&rest, EVENT, &event);) write_event(event, turn);
}

static void write_plane(xp_wire plane) {
    find_ids(plane);
    rewrite(plane, LINE, write_line);
}

int main(int argc, char **argv) {
    static uint8_t bytes[1 << 28];
    if (argc != 4) return 2;
    FILE *in = fopen(argv[1], "rb");
    if (!in) return 1;
    xp_wire space = xp_wire_of(bytes, fread(bytes, 1, sizeof bytes, in));
    fclose(in);
    if (xp_wire_size(space) == sizeof bytes || !(out = fopen(argv[3], "wb"))) return 1;
    times = strtoull(argv[2], NULL, 10);
    find_period(space);
    rewrite(space, PLANE, write_plane);
    return ferror(out) | fclose(out) ? 1 : 0;
}
