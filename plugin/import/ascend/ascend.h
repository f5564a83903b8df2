/* ascend.h: what Huawei's msprof, torch_npu and MindSpore export, as a whole folder or as one file of it. */
#pragma once

#include "import/folder_formats.h"

extern const xp_folder_format xp_ascend_folder_format;
extern const xp_format xp_ascend_timeline_format, xp_ascend_database_format, xp_ascend_table_format;
