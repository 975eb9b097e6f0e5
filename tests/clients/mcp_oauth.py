"""mcp_oauth.py URL: connects with the protocol's own client and no token.

It prints the address for a browser to open, and then the titles that a search finds.
"""

import asyncio
import sys

import httpx2
import mcp
from mcp.client.oauth import BrowserAuth
from mcp.client.streamable_http import streamable_http_client


async def show(url):
    print(url, flush=True)


async def main(url):
    auth = BrowserAuth("Python's client", open_url=show)
    async with (
        httpx2.AsyncClient(auth=auth, timeout=120, trust_env=False) as http,
        mcp.Client(streamable_http_client(url, http_client=http)) as client,
    ):
        result = await client.call_tool("search_datasource_documents", {"query": "roof"})
    print(*sorted(hit["title"] for hit in result.structured_content["results"]))


asyncio.run(main(sys.argv[1]))
