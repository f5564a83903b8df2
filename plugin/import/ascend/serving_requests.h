/* serving_requests.h: msServiceProfiler's tables of requests and batches. */
#pragma once

#include "import/folder_formats.h"

extern const xp_folder_format xp_ascend_service_format;
