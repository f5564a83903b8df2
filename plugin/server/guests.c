#include "server/guests.h"

void xp_restrict_if_guest(xp_request *request, const xp_access *access, xp_logdir *guest_logdir) {
    static const xp_server_options guest_options = {0};
    const xp_server_options *options = request->options;
    if (options->allows_anyone || !xp_access_is_guest(access, request->connection, options->allows_proxy)) return;
    request->is_guest = true;
    request->logdir = guest_logdir;
    request->options = &guest_options;
}

bool xp_check_not_guest(const xp_request *request, xp_error *err) {
    if (!request->is_guest) return true;
    return xp_fail(err, XP_INVALID,
                   "only the user who started TensorBoard may do this, at localhost and through no proxy; "
                   "--xplainer_allow_proxy admits a proxy of that user's, such as Jupyter's, and "
                   "--xplainer_allow_anyone everyone");
}
