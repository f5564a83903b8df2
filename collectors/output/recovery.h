/* recovery.h: finishing the files of processes that were killed, so that XProf can open them too. */
#pragma once

#include "base/error.h"

/* Merges the run's partial files whose writer ran on this machine and has ended. */
bool xp_recover_partial_files(const char *folder, xp_error *err);

/* Of a partial file of this machine's. */
bool xp_writer_has_ended(const char *partial);
/* Whether a capture's file, finished or partial, goes on in a further one. */
bool xp_has_next_part(const char *path);
