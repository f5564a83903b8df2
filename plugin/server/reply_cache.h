/* reply_cache.h: replies about large runs are kept on disk. After a restart, what was seen before shows at once, while
 * the run is read for what was not. */
#pragma once

#include "server/request.h"

/* Answers from the disk if it can, and else through the route. */
bool xp_answer_cached(xp_request *request, const xp_route *route, xp_error *err);
