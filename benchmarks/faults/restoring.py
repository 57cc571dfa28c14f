"""Load a dump under the running servers, and check that it undoes nothing that they promised."""

import subprocess
from collections.abc import Iterator, Sequence

import psycopg

from benchmarks.faults.calling import Caller
from benchmarks.faults.deployment import Deployment
from benchmarks.faults.journal import Journal
from benchmarks.faults.load import claim
from memory_api.core.ids import Ref
from memory_api.db import embedded

_DROP_PARTITIONED = "DROP TABLE IF EXISTS chunks, memsteward_keys.record_keys"


class Rollback:
    def __init__(self, deployment: Deployment, journal: Journal) -> None:
        self._deployment, self._journal = deployment, journal
        self._url, self._file = deployment.database_url, deployment.home / "halfway.dump"
        self._last_erased = ""
        self._dumped: set[str] = set()

    @property
    def has_dump(self) -> bool:
        return self._file.exists()

    def take_dump(self, caller: Caller) -> None:
        body = {"owner": "user:rollback", "content": "Is erased just before the restore."}
        written = caller.send("POST", "/v1/memories", body, expect=[200, 201])
        self._last_erased = written.json()["memory"]["id"]
        self._dumped = self._live_memories()
        command = [embedded.program("pg_dump"), "--format=custom", f"--file={self._file}"]
        subprocess.run([*command, self._url], check=True)

    def restore(self, callers: Sequence[Caller]) -> Iterator[str]:
        """Yields the faults. There is a caller for each server."""
        erased = self._journal.erased | {self._last_erased}
        kept = self._journal.never_erased(self._dumped) - {self._last_erased}
        with self._deployment.without_worker():  # So that it is the servers that must notice.
            callers[0].send("DELETE", f"/v1/memories/{self._last_erased}")
            self._load()
            back = self._live_memories() & erased
            print(f"Restored a dump with memories that were erased later: {len(back)}")
            if not back:
                yield "the restore brought nothing back, so this shows nothing"
            for caller in reversed(callers):  # First the server that did not see that erasure.
                served = {memory["id"] for memory in caller.items("/v1/memories")}
                for memory in sorted(served & erased):
                    yield f"{memory} is back"
                for memory in sorted(kept - served):
                    yield f"{memory} was in the dump, and is lost"
                for run, key in self._journal.grants:
                    if claim(caller, run, key):
                        yield f"{key} of {run} was granted again"
        if (verified := self._deployment.run("audit", "verify")).returncode:
            yield f"`audit verify` failed: {verified.stdout.strip()}"

    def _load(self) -> None:
        """As docs/how-to/backups.md says."""
        subprocess.run([embedded.program("psql"), "-qc", _DROP_PARTITIONED, self._url], check=True)
        command = [embedded.program("pg_restore"), "--clean", "--if-exists", "--single-transaction"]
        subprocess.run([*command, "--dbname", self._url, self._file], check=True)

    def _live_memories(self) -> set[str]:
        with psycopg.connect(self._url) as connection:
            rows = connection.execute("SELECT space, id FROM memories WHERE hidden_at IS NULL")
            return {Ref(*row).public("mem") for row in rows}
