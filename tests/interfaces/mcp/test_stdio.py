import asyncio
import json
import socket
import subprocess
import sys

import pytest
from mcp import Client, StdioServerParameters, stdio_client

from memory_api.core.errors import SetupError
from memory_api.interfaces.mcp.stdio import relay
from tests.harness.api import ok
from tests.harness.service import CHECKOUT

COMMAND = [sys.executable, "-m", "memory_api", "mcp"]


def request(number, method="ping"):
    return json.dumps({"jsonrpc": "2.0", "id": number, "method": method}).encode()


@pytest.mark.slow
@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_a_client_that_starts_the_command_has_the_server_s_tools_and_rules(alice, mode, tmp_path):
    env = {"MEMSTEWARD_URL": alice.url, "MEMSTEWARD_KEY": alice.key, "PYTHONPATH": str(CHECKOUT)}
    env["MEMSTEWARD_HOME"] = str(tmp_path / "home")

    async def used():
        started = StdioServerParameters(command=COMMAND[0], args=COMMAND[1:], env=env)
        async with Client(stdio_client(started, sys.__stderr__), mode=mode) as client:
            assert "recall" in [tool.name for tool in (await client.list_tools()).tools]
            await client.call_tool("remember", {"content": "Liebt Käse.\n猫", "key": None})
            assert (await client.call_tool("recall", {"query": "x", "owner": "user:bob"})).is_error
            return (await client.call_tool("recall", {"query": "Käse"})).content[0].text

    assert "Liebt Käse." in asyncio.run(used())
    (memory,) = alice.items("/v1/memories")
    assert (memory["content"], memory["provenance"]["source"]) == ("Liebt Käse.\n猫", "model")
    assert not (tmp_path / "home").exists()


@pytest.mark.slow
def test_a_wrong_key_ends_the_command_with_one_sentence(agent):
    env = {"MEMSTEWARD_URL": agent.url, "MEMSTEWARD_KEY": "hush", "PYTHONPATH": str(CHECKOUT)}
    done = subprocess.run(COMMAND, env=env, input="", capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "", 1)
    assert "MEMSTEWARD_KEY" in done.stderr and "hush" not in done.stderr


def test_a_wrong_address_or_a_missing_key_is_named_at_the_start(agent):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        for url, key, said in [
            (f"http://127.0.0.1:{unheard.getsockname()[1]}", agent.key, "did not answer"),
            ("127.0.0.1", agent.key, "MEMSTEWARD_URL"),
            (agent.url, "", "MEMSTEWARD_KEY"),
        ]:
            with pytest.raises(SetupError, match=said):
                list(relay(url, key, []))


def test_every_request_is_answered_after_a_bad_line_or_a_revocation(admin, agent):
    def lines():
        yield from (b"{", b"\xff\n", b"[]", b"\n", b'{"jsonrpc": "2.0", "method": "x"}')
        yield from (request(1, "caf\ud800\n"), request(2))
        ok(admin.delete(f"/v1/keys/{ok(agent.get('/v1/whoami'))['id']}"), 204)
        yield request(3)

    replies = list(relay(f"{agent.url}/mcp/", agent.key, lines()))
    assert [reply["id"] for reply in replies] == [None, None, None, 1, 2, 3]
    assert [reply["id"] for reply in replies if "result" in reply] == [2]
    assert replies[-1]["error"]["message"].startswith("unauthenticated")
