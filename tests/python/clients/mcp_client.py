"""usage: mcp_client.py PROGRAM LOGDIR CALLS. Prints the tools, and the result of each call, as JSON."""

import asyncio
import json
import sys

from mcp import Client, StdioServerParameters


async def main():
    async with Client(StdioServerParameters(command=sys.argv[1], args=["mcp", sys.argv[2]])) as client:
        tools = {tool.name: tool.annotations.read_only_hint for tool in (await client.list_tools()).tools}
        results = [await client.call_tool(name, arguments) for name, arguments in json.loads(sys.argv[3])]
    print(json.dumps([tools, *([result.is_error, result.content[0].text] for result in results)]))


asyncio.run(main())
