/* harness.h: a scratch folder for each test, and captures read back with protobuf-c. */
#pragma once

#include "xplainer.h"

#include "base/error.h"
#include "proto/xplane.pb-c.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

/* The test runs in an empty folder of its own, with no variable set that the collector reads. */
#define scratch_test(test) cmocka_unit_test_setup_teardown(test, enter_scratch, leave_scratch)
int enter_scratch(void **state);
int leave_scratch(void **state);

#define OPTIONS(...) ((const char *[]){__VA_ARGS__, NULL})

/* Starts a capture into logs/plugins/profile/run. */
xp_capture *start_capture(void);
/* Stops it, loads its file and deletes that. */
void stop_and_load(xp_capture *capture);

/* The functions below look at this, the space that was loaded last. */
extern Xp__XSpace *loaded;
/* `pattern` must match exactly one file. */
void load(const char *pattern);
size_t count_files(const char *pattern);

enum { THREADS, COUNTERS, ENVIRONMENT, SAMPLES }; /* the planes; the last only if there are any */

size_t count_events(int plane, const char *name);
/* The `index`th of that name, in the file's order. */
const Xp__XEvent *find_event(int plane, const char *name, size_t index);
const char *name_of(int plane, const Xp__XEvent *event);

/* NULL if the event has none. */
const Xp__XStat *find_stat(int plane, const Xp__XEvent *event, const char *name);
/* Of an event in the plane THREADS. */
int64_t int_stat(const Xp__XEvent *event, const char *name);
const char *string_stat(const Xp__XEvent *event, const char *name);

/* A stat of the plane ENVIRONMENT. */
int64_t environment(const char *name);
/* The plane THREADS must have one line, whose events have these names, parted by spaces. */
void assert_line_is(const char *names);

static inline int64_t end_of(const Xp__XEvent *event) { return event->offset_ps + event->duration_ps; }
