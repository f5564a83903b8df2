/* config_file.h: the config file: one JSON object of strings, numbers, booleans and nulls.
 *
 * A byte order mark, UTF-16, comments and a last comma are all accepted. */
#pragma once

#include "collectors/session/option_list.h"

/* Gives indexed pairs, with an empty value for null. Free them whether or not this succeeds. */
bool xp_config_read(const char *path, xp_option_list *pairs, xp_error *err);
