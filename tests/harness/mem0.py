"""mem0's own Python clients, which are slow to import. Mark the test slow."""

import os
import sys
from functools import cache
from tempfile import TemporaryDirectory
from unittest.mock import patch

import httpx


@cache
def _folder():
    return TemporaryDirectory(prefix="mem0-")


def quiet():
    """An environment in which a client sends no telemetry and leaves the home folder alone."""
    return {"MEM0_TELEMETRY": "false", "MEM0_DIR": _folder().name, "no_proxy": "*"}


def sdk():
    with patch.dict(os.environ, quiet()):
        import mem0

    assert sys.modules["mem0.memory.telemetry"].client_telemetry.posthog is None
    return mem0


def mem0_client(api):
    return sdk().MemoryClient(api.key, f"{api.url}/mem0", httpx.Client(timeout=60, trust_env=False))
