/* console.h: the collector's few messages to the job's stderr. */
#pragma once

/* Adds the newline. Says nothing if the job began with no stderr, whose number may now be one of its files. */
__attribute__((format(printf, 1, 2))) void xp_console_print(const char *format, ...);
