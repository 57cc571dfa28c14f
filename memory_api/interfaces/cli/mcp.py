"""The command for MCP clients that can only start a program."""

import json
import sys
from typing import Annotated

import typer


def mcp(
    url: Annotated[
        str, typer.Option(envvar="MEMSTEWARD_URL", help="The running server's address.")
    ] = "http://127.0.0.1:8750",
    key: Annotated[
        str, typer.Option(envvar="MEMSTEWARD_KEY", help="Prefer the variable, which `ps` hides.")
    ] = "",
) -> None:
    """Speak MCP on standard input and output, and pass it on to a running server."""
    from memory_api.interfaces.mcp.stdio import relay

    for reply in relay(url, key.strip(), sys.stdin.buffer):
        print(json.dumps(reply), flush=True)
