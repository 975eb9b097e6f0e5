"""Calls tools through the protocol's own Python client, and prints what it got as JSON.

    mcp_client.py MODE CALLS COMMAND [ARGUMENT...]     on stdio
    mcp_client.py MODE CALLS URL TOKEN                 over HTTP

CALLS is a JSON list of [tool, arguments]. MODE is the 2.x client's `mode`, or `1.x` for that client.
Both check each result against the tool's output schema.
"""

import asyncio
import json
import os
import sys
from contextlib import AsyncExitStack

import jsonschema
import mcp
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client


async def transport(stack, mode, target):
    if not target[0].startswith("http://"):
        return stdio_client(mcp.StdioServerParameters(command=target[0], args=target[1:], env=dict(os.environ)))
    httpx = __import__("httpx" if mode == "1.x" else "httpx2")
    http = httpx.AsyncClient(headers={"Authorization": f"Bearer {target[1]}"}, timeout=120, trust_env=False)
    return streamable_http_client(target[0], http_client=await stack.enter_async_context(http))


async def main(mode, calls, *target):
    async with AsyncExitStack() as stack:
        connection = await transport(stack, mode, list(target))
        if mode == "1.x":
            read, write, *_ = await stack.enter_async_context(connection)
            client = await stack.enter_async_context(mcp.ClientSession(read, write))
            version = (await client.initialize()).protocolVersion
        else:
            client = await stack.enter_async_context(mcp.Client(connection, mode=mode))
            version = client.protocol_version
        tools = (await client.list_tools()).model_dump(by_alias=True)["tools"]
        for tool in tools:
            for schema in ("inputSchema", "outputSchema"):
                jsonschema.Draft202012Validator.check_schema(tool[schema])
        results = await asyncio.gather(*(client.call_tool(*call) for call in json.loads(calls)))
    results = [result.model_dump(by_alias=True, mode="json") for result in results]
    json.dump({"version": version, "tools": [tool["name"] for tool in tools], "results": results}, sys.stdout)


asyncio.run(main(*sys.argv[1:]))
