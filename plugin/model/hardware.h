/* hardware.h: what few traces hold and few views need, so that it stays in its file until it is asked for:
 * a chip's performance counters, and which ops are the parts of a transfer between groups of chips. */
#pragma once

#include "model/run.h"

/* One reading of all of a device's counters. */
typedef struct {
    const xp_track *track;      /* has its device, its number and its name, which is often a kernel's */
    int64_t chip, chip_on_host; /* its number in the whole job, and on its host; or XP_UNKNOWN */
} xp_counter_sample;

typedef struct {
    xp_counter_sample sample;
    const char *name, *description, *set; /* the last two may be NULL */
    double value;
    uint64_t bits; /* the value, exactly, if it is a whole number */
} xp_reading;

/* What a unit did, by the counters, beside the most that it could have done. */
typedef struct {
    xp_counter_sample sample;
    int core;
    const char *name, *measure; /* constants */
    double achieved, peak;
} xp_unit_load;

typedef struct {
    XP_VEC(xp_reading) readings;
    XP_VEC(xp_unit_load) loads;
    xp_strings strings;
} xp_readings;

typedef enum { XP_SEND, XP_SEND_DONE, XP_RECEIVE, XP_RECEIVE_DONE, XP_TRANSFER_PHASES } xp_transfer_phase;

typedef struct {
    const char *name; /* of the transfer; equal ones are the same pointer */
    xp_transfer_phase phase;
    const char *type; /* of the collective; NULL unless this is its send */
    double share;     /* of the send: the bytes that cross the network for each one received, or NaN */
    double bytes;     /* of its result */
} xp_transfer_part;

typedef struct {
    XP_VEC(xp_transfer_part) parts;
    xp_map by_op;
    xp_strings strings;
} xp_transfer_parts;

/* Each adds what one file has. Any thread may call them. */
struct xp_hardware_reader {
    bool (*has_readings)(const void *reader);
    bool (*add_readings)(const void *reader, xp_readings *out, xp_error *err);
    bool (*add_transfer_parts)(const void *reader, const xp_run *run, xp_transfer_parts *out, xp_error *err);
};

bool xp_has_readings(const xp_run *run);
/* These fill `out` from all of the run's files. Free it either way. */
bool xp_read_readings(const xp_run *run, xp_readings *out, xp_error *err);
bool xp_read_transfer_parts(const xp_run *run, xp_transfer_parts *out, xp_error *err);
void xp_readings_free(xp_readings *readings);
void xp_transfer_parts_free(xp_transfer_parts *parts);
