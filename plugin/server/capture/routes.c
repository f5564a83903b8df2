#include "server/capture/capture.h"

const xp_route xp_acting_routes[] = {
    {"capture_profile", xp_answer_capture_profile},
    {"api/jobs", xp_answer_jobs},
    {"api/capture", xp_answer_capture},
    {0},
};
