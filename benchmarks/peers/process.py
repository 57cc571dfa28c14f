"""Install a peer, and talk to its driver."""

import json
import os
import subprocess
import tempfile
import venv
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import quote

import psycopg
from psycopg.conninfo import conninfo_to_dict

from benchmarks.datasets import LIMIT, History, Question

_COMMON = ["torch==2.13.0", "sentence-transformers", "psycopg[binary,pool]"]
REQUIREMENTS = {
    "langgraph": ["langgraph-checkpoint-postgres"],
    "mem0": ["mem0ai==2.2.1"],
    "hindsight": ["hindsight-api-slim==1.1.0"],
}
_TELEMETRY_OFF = {
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HINDSIGHT_API_OTEL_TRACES_ENABLED": "false",
    "LANGCHAIN_TRACING_V2": "false",
    "LANGSMITH_TRACING": "false",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "MEM0_TELEMETRY": "False",
}


class Peer:
    def __init__(self, name: str, process: "subprocess.Popen[str]") -> None:
        self.name = name
        self._process = process

    def load(self, history: History) -> float:
        turns = [{"text": turn.text, "at": turn.observed_at.isoformat()} for turn in history.turns]
        return self._call("load", history.name, turns)[1]

    def ask(
        self, history: History, question: Question, limit: int = LIMIT
    ) -> tuple[list[int], float]:
        return self._call("search", history.name, question.text, limit)

    def _call(self, *request: Any) -> tuple[Any, float]:
        assert self._process.stdin and self._process.stdout
        print(json.dumps(request), file=self._process.stdin, flush=True)
        answer = self._process.stdout.readline()
        if not answer:
            raise SystemExit(f"{self.name} has stopped.")
        result, seconds = json.loads(answer)
        return result, seconds


def installed(name: str, folder: Path) -> Path:
    """The Python of the peer's environment, which is made at the first use."""
    python, marker = folder / name / "bin" / "python", folder / name / "installed"
    if not marker.exists():
        venv.create(folder / name, with_pip=True)
        install = [python, "-m", "pip", "install", "--quiet", "--no-compile"]
        subprocess.run([*install, *_COMMON, *REQUIREMENTS[name]], check=True)
        marker.touch()
    return python


@contextmanager
def running(name: str, folder: Path, server_url: str, *, timed: bool = True) -> Iterator[Peer]:
    """The peer, on a new database of the server that memsteward uses."""
    python = installed(name, folder)
    package = REQUIREMENTS[name][0].partition("==")[0]
    version = f"import importlib.metadata as m; print(m.version({package!r}), end='')"
    label = f"{package} {subprocess.check_output([python, '-c', version], text=True)}"
    with tempfile.TemporaryDirectory() as scratch:
        environment = {**os.environ, **_TELEMETRY_OFF, "MEM0_DIR": scratch}
        # A peer's library may default to the host and port in these.
        server = conninfo_to_dict(server_url)
        environment |= {"PGHOST": str(server["host"]), "PGPORT": str(server.get("port", 5432))}
        command = [python, Path(__file__).with_name("driver.py"), name, _database(server_url, name)]
        command += [] if timed else [folder.resolve() / "vectors.sqlite"]
        pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen(command, env=environment, text=True, cwd=scratch, **pipes) as process:
            yield Peer(label, process)


def _database(server_url: str, name: str) -> str:
    with psycopg.connect(server_url, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
        user, host = connection.info.user, connection.info.host
    url = f"postgresql://{user}@/{name}?host={quote(host)}"
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute("CREATE EXTENSION vector")
    return url
