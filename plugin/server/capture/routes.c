#include "server/ask.h"
#include "server/capture/capture.h"
#include "server/xprof/xprof.h"

const xp_route xp_acting_routes[] = {
    {"capture_profile", xp_answer_capture_profile},
    {"generate_cache", xp_xprof_generate_cache},
    {"api/jobs", xp_answer_jobs},
    {"api/capture", xp_answer_capture},
    {"api/ask", xp_answer_ask},
    {0},
};
