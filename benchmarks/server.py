"""The server that a benchmark measures: the real command on a throwaway home, or a given one."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httpx

_COMMAND = [sys.executable, "-m", "memory_api"]


@dataclass(frozen=True)
class Server:
    url: str
    key: str
    database_url: str | None = None
    pid: int | None = None
    ready_at: float | None = None

    def client(self) -> httpx.Client:
        headers = {"Authorization": f"Bearer {self.key}"}
        return httpx.Client(base_url=self.url, headers=headers, timeout=600, trust_env=False)


def post(client: httpx.Client, path: str, body: Any) -> Any:
    return client.post(path, json=body).raise_for_status().json()


def family(pid: int) -> list[int]:
    """The process and all below it."""
    lists = Path(f"/proc/{pid}/task").glob("*/children")
    children = [int(child) for listed in lists for child in listed.read_text().split()]
    return [pid, *(member for child in children for member in family(child))]


def resident_megabytes(pid: int) -> list[float]:
    """Of the server and each of its Python children. Postgres is left out."""
    processes = [Path(f"/proc/{member}") for member in family(pid)]
    return [
        int((process / "statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 2**20
        for process in processes
        if "python" in (process / "comm").read_text()
    ]


def processor_seconds(pid: int) -> float:
    """Of all the process's threads. Unlike the time of day, a busy machine hardly changes it."""
    return time.clock_gettime(~pid << 3 | 2)  # Linux's id of another process's clock.


def add_server_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--url", help="A running server. By default one is started and removed.")
    parser.add_argument("--key", help="An admin key of that server.")
    parser.add_argument("--database-url", help="A superuser's URL of that server's database.")


@contextmanager
def chosen_server(options: argparse.Namespace) -> Iterator[Server]:
    if not options.url:
        with throwaway_server() as server:
            yield server
    elif options.key:
        yield Server(options.url, options.key, options.database_url)
    else:
        sys.exit("--url needs --key")


@contextmanager
def throwaway_server(*arguments: str, **settings: str) -> Iterator[Server]:
    """With default settings, but for those given."""
    with tempfile.TemporaryDirectory() as home, server_in(home, *arguments, **settings) as server:
        yield server


def environment_for(home: str, **settings: str) -> dict[str, str]:
    return {
        **{name: v for name, v in os.environ.items() if not name.startswith("MEMSTEWARD_")},
        **{f"MEMSTEWARD_{name.upper()}": v for name, v in {**settings, "home": home}.items()},
    }


@contextmanager
def server_in(home: str, *arguments: str, key: str = "", **settings: str) -> Iterator[Server]:
    """Without a `key`, a tenant is created."""
    environment = environment_for(home, **settings)

    def output_of(*command: str) -> str:
        return subprocess.check_output([*_COMMAND, *command], env=environment, text=True)

    serve = [*_COMMAND, "serve", "--port", "0", *arguments]
    with subprocess.Popen(serve, env=environment, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout
            words = process.stdout.readline().split()
            url = next(word for word in words if word.startswith("http://"))
            httpx.get(f"{url}/readyz", timeout=600, trust_env=False).raise_for_status()
            ready_at = time.time()
            key = key or json.loads(output_of("tenants", "create", "benchmark", "--json"))["key"]
            database_url = settings.get("database_url") or output_of("db", "url").strip()
            yield Server(url, key, database_url, process.pid, ready_at)
        finally:
            process.terminate()
