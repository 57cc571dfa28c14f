"""The client as its users get it: built, and installed outside the checkout."""

import os
import subprocess
import sys
import sysconfig

import pytest

from tests.harness.caches import HOST, running
from tests.harness.service import CHECKOUT

PROGRAM = """
import asyncio, sys

import memsteward
from memsteward.anthropic import MemoryTool
from memsteward.copies import Follower, MemcachedCopies
from memsteward.openai_agents import Session

url, key, host, port = sys.argv[1:]
assert memsteward.__file__.startswith(sys.prefix), memsteward.__file__
client, owner = memsteward.Client(url, key), "user:alice"

session = Session(url, key, owner=owner, session_id="chat-7")
asyncio.run(session.add_items([{"role": "user", "content": "Hello."}]))
print(asyncio.run(session.get_items())[0]["content"])

note = {"command": "create", "path": "/memories/seat.md", "file_text": "Likes aisle seats."}
MemoryTool(url, key, owner=owner).call(note)
(file,) = client.list_memories(owner, namespace=["memory-tool"])

cache = MemcachedCopies(host, int(port))
cache.put(client, "seat", file.content, sources=[file])
print(cache.get("seat"))
client.erase(owner=owner)
Follower(client, {"cache": cache}, "follower.json").catch_up()
print(cache.get("seat"))
"""


@pytest.mark.slow
def test_the_adapters_work_from_the_installed_wheel(admin, tmp_path):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    environment |= {"OPENAI_AGENTS_DISABLE_TRACING": "1", "no_proxy": "*"}

    def run(*command, cwd=tmp_path):
        return subprocess.check_output(list(map(str, command)), cwd=cwd, env=environment, text=True)

    with running("memcached", tmp_path) as memcached:
        build = ["-m", "hatchling", "build", "--target", "wheel", "--directory", tmp_path]
        run(sys.executable, *build, cwd=CHECKOUT / "client")
        run(sys.executable, "-m", "venv", "venv")
        python, (wheel,) = tmp_path / "venv/bin/python", tmp_path.glob("*.whl")
        run(python, "-m", "pip", "install", "--no-index", "--no-deps", wheel)
        # Lends it our libraries, but not the editable installs, whose .pth files go unread.
        (packages,) = tmp_path.glob("venv/lib/*/site-packages")
        (packages / "libraries.pth").write_text(sysconfig.get_path("purelib"))
        output = run(python, "-c", PROGRAM, admin.url, admin.key, HOST, memcached.port)
    assert output.splitlines() == ["Hello.", "Likes aisle seats.", "None"]
