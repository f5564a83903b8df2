/* guests.h: what other people may do under the owner's TensorBoard. access.h tells them from the owner. */
#pragma once

#include "server/access.h"
#include "server/request.h"

/* A guest sees the logdir's runs, as TensorBoard shows it all else there, and nothing more of the owner's. */
void xp_restrict_if_guest(xp_request *request, const xp_access *access, xp_logdir *guest_logdir);
/* For a route that writes or connects. */
bool xp_check_not_guest(const xp_request *request, xp_error *err);
