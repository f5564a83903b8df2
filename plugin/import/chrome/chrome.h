/* chrome.h: Chrome's trace-event JSON, from any writer that has no format of its own here. */
#pragma once

#include "import/formats.h"

extern const xp_format xp_chrome_format;
