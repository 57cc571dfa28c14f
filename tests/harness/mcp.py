"""The official MCP client, with the key of one of the harness's clients."""

import asyncio

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client


def over_mcp(api, use, **options):
    async def connected():
        http = httpx2.AsyncClient(headers={"Authorization": f"Bearer {api.key}"}, verify=False)
        transport = streamable_http_client(f"{api.url}/mcp", http_client=http)
        async with http, Client(transport, **options) as client:
            return await use(client)

    return asyncio.run(connected())
