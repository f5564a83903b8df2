/* commands.h: the commands that users are offered. */
#pragma once

#include "cli/command.h"

extern const xp_command xp_mcp_command, xp_ask_command, xp_completion_command;

/* Ends with NULL. */
extern const xp_command *const xp_commands[];
