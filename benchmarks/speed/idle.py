"""What a server costs while nobody calls it."""

import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from benchmarks.server import family, post, resident_megabytes, server_in
from benchmarks.speed.bench import Bench, Figure
from memory_api.core.settings import Settings
from memory_api.governance.tenants import create_tenant
from memory_api.ops.startup import open_services

_TENANTS = 200
_SETTLING_SECONDS, _SECONDS = 30, 120


def _processor_seconds(roots: set[int]) -> float:
    """With that of their children that have ended, such as Postgres's vacuum workers."""
    ticks = 0
    for pid in {member for root in roots for member in family(root)}:
        with suppress(FileNotFoundError):
            fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
            ticks += sum(map(int, fields[11:15]))
    return ticks / os.sysconf("SC_CLK_TCK")


def tenants(_: Bench) -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as home, server_in(home) as server:
        assert server.pid
        with open_services(Settings(home=Path(home), database_url=None)) as services:
            keys = [create_tenant(services, f"idle-{n}").secret for n in range(_TENANTS)]
        for key in keys:
            with replace(server, key=key).client() as client:
                post(client, "/v1/memories", {"owner": "user:a", "content": "Likes tea."})
                post(client, "/v1/search", {"owners": ["user:a"], "query": "drinks"})
        postgres = int(next(Path(home).rglob("postmaster.pid")).read_text().split()[0])
        time.sleep(_SETTLING_SECONDS)
        before = _processor_seconds({server.pid, postgres})
        time.sleep(_SECONDS)
        used = _processor_seconds({server.pid, postgres}) - before
        sizes = resident_megabytes(server.pid)
    name = f"{_TENANTS} idle tenants, in percent of a core"
    yield Figure(name, 100 * used / _SECONDS, "The server and Postgres", most=1)
    detail = f"All of them: {', '.join(f'{size:.0f}' for size in sizes)}"
    yield Figure("The largest server process then, in MB", max(sizes), detail, most=350)
