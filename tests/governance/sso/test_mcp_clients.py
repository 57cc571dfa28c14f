"""An MCP client finds the provider from the server's address alone."""

import asyncio

import httpx
import httpx2
import pytest
from mcp import Client
from mcp.client.auth.extensions.client_credentials import ClientCredentialsOAuthProvider
from mcp.client.streamable_http import streamable_http_client

from tests.harness.api import ok, problem
from tests.harness.node import run_node

WELL_KNOWN = "/.well-known/oauth-protected-resource"
PING = {"jsonrpc": "2.0", "id": 1, "method": "ping"}
ACCEPT = {"Accept": "application/json, text/event-stream"}

TYPESCRIPT = """
import { ClientCredentialsProvider } from "@modelcontextprotocol/sdk/client/auth-extensions.js";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

const authProvider = new ClientCredentialsProvider({ clientId: "assistant", clientSecret: "x" });
const client = new Client({ name: "test", version: "1" });
await client.connect(new StreamableHTTPClientTransport(new URL(process.env.AT), { authProvider }));
await client.callTool({ name: "remember", arguments: { content: "Likes tea." } });
await client.close();
"""


@pytest.fixture
def stranger(service):
    with httpx.Client(base_url=service.url, headers=ACCEPT, trust_env=False) as client:
        yield client


@pytest.fixture
def address(admin, provider):
    """The tenant's endpoint, whose provider gives any client a JWT for it."""
    url = f"{admin.url}/mcp/{admin.tenant.name}"
    provider.trusted_by(admin, audience=url)
    provider.metadata = {
        "response_types_supported": ["code"],
        "subject_types_supported": ["public"],
        "id_token_signing_alg_values_supported": ["RS256"],
    }
    token = {"token_type": "Bearer", "access_token": provider.sign(aud=url)}
    provider.replies["/token"] = lambda: (200, {}, token)
    return url


class Tokens:
    held = None

    async def get_tokens(self):
        return self.held

    async def set_tokens(self, tokens):
        self.held = tokens

    async def get_client_info(self):
        return None

    async def set_client_info(self, _):
        pass


def test_the_python_sdk_signs_in_from_the_address_alone(admin, provider, address):
    async def used():
        auth = ClientCredentialsOAuthProvider(
            address, Tokens(), "assistant", "x", issuer=provider.issuer
        )
        http = httpx2.AsyncClient(auth=auth, verify=False, trust_env=False)
        async with http, Client(streamable_http_client(address, http_client=http)) as client:
            await client.call_tool("remember", {"content": "Likes tea."})

    asyncio.run(used())
    assert [memory["owner"] for memory in admin.items("/v1/memories")] == ["user:alice"]


@pytest.mark.slow
def test_the_typescript_sdk_signs_in_from_the_address_alone(admin, address):
    run_node(TYPESCRIPT, AT=address)
    assert [memory["owner"] for memory in admin.items("/v1/memories")] == ["user:alice"]


def test_the_default_tenant_s_provider_is_named_at_the_plain_address(
    admin, provider, is_default, stranger, configure
):
    configure(public_url="https://memory.example.com")
    assert stranger.post("/mcp", json=PING).headers["www-authenticate"] == (
        f'Bearer resource_metadata="https://memory.example.com{WELL_KNOWN}/mcp"'
    )
    for path in (WELL_KNOWN, f"{WELL_KNOWN}/mcp"):
        reply = stranger.get(path, headers={"Origin": "http://localhost:6274"})
        assert ok(reply) == {
            "resource": "https://memory.example.com/mcp",
            "resource_name": "memsteward",
            "authorization_servers": [provider.issuer],
            "scopes_supported": ["openid"],
            "bearer_methods_supported": ["header"],
        }
        assert reply.headers["access-control-allow-origin"] == "*"


def test_nothing_is_published_unless_jwts_are_accepted(admin, provider, stranger):
    provider.trusted_by(admin, audience=None)
    for path in ("/mcp", f"/mcp/{admin.tenant.name}", "/mcp/nobody", "/mcp/%00"):
        problem(stranger.get(WELL_KNOWN + path), 404)
        assert stranger.post(path, json=PING).headers["www-authenticate"] == "Bearer"


def test_a_tenant_s_address_takes_only_that_tenant_s_keys(admin, bearer):
    for api in (admin, bearer()):
        ok(api.post(f"/mcp/{admin.tenant.name}", json=PING, headers=ACCEPT))
        problem(api.post("/mcp/another", json=PING, headers=ACCEPT), 401)
