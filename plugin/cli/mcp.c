#include "bridge/interpreter.h"
#include "cli/commands.h"

static bool run_mcp(const xp_arguments *arguments, xp_error *err) {
    xp_root root = {.path = arguments->operands[0]};
    /* An assistant shows little of a server that fails, so this fails first, and plainly. */
    bool ok = xp_open_root(&root, err);
    if (ok) ok = xp_run_python("mcp.server.mcpserver.exceptions", "mcp", NULL, 0, err);
    xp_remote_detach(&root);
    return ok && xp_become_python("xplainer._mcp", arguments->operands[0], err);
}

const xp_command xp_mcp_command = {
    .name = "mcp",
    .usage = "PATH",
    .help = "Offer runs to an assistant, as an MCP server on stdin and stdout",
    .examples = "  xplainer mcp logs\n",
    .min_operands = 1,
    .max_operands = 1,
    .flags = (const xp_flag[]){{0}},
    .run = run_mcp,
};
