"""Hold the service to the journal. Each check yields the violations that it finds."""

import subprocess
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import psycopg

from benchmarks.faults.calling import Caller, Unanswered
from benchmarks.faults.journal import Journal
from benchmarks.faults.load import claim
from memory_api.core.ids import Ref
from memory_api.erasure import receipts
from memory_api.store.ledger import applied, matching
from memory_api.store.ledger.opening import ledger_at
from retention.quotes import MARKER

_STORED = """
    SELECT space, id FROM memories UNION SELECT space, record_id FROM revisions
    UNION SELECT space, record_id FROM chunks
    UNION SELECT space, record_id FROM memsteward_keys.record_keys
"""
_GRANTED = "SELECT space::text, count(*) FROM run_actions GROUP BY space"


@dataclass
class Inspection:
    caller: Caller
    journal: Journal
    database_url: str
    ledger_place: Path | str
    receipt_keys: bytes  # As they were published before the first kill.
    verify_audit_log: Callable[[], subprocess.CompletedProcess[str]]

    def violations(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {"replies": []}
        checks = (self.writes, self.wholeness, self.erasures, self.receipts, self.actions)
        for check in (*checks, self.ledger, self.audit):
            faults = found[check.__name__] = []
            try:
                for fault in check():
                    faults.append(fault)
            except Unanswered:
                faults.append("a request of this check was refused: see the replies")
        for name, fault in self.journal.seen_under_load:
            found[name].append(fault)
        return found

    def writes(self) -> Iterator[str]:
        """Every acknowledged revision and step is there, unless it was erased."""
        gone = self.journal.erased | (self.journal.perhaps_erased - self._memories.keys())
        for memory, revision, content in self.journal.writes:
            if memory not in gone and self._content(memory, revision) != content:
                yield f"revision {revision} of {memory} is lost"
        for run, number, content, quotes in self.journal.steps:
            allowed = (content, MARKER) if quotes in gone else (content,)
            if self._messages.get((run, number)) not in allowed:
                yield f"step {number} of {run} is lost"

    def wholeness(self) -> Iterator[str]:
        """No request was carried out in part, or twice."""
        contents = Counter(memory["content"] for memory in self._memories.values())
        for group in self.journal.all_or_none:
            if 0 < (kept := len(group & contents.keys())) < len(group):
                yield f"an unanswered request left {kept} of its {len(group)} memories"
        for count in contents.values():
            if count > 1:
                yield f"one write made {count} memories"

    def erasures(self) -> Iterator[str]:
        """What was erased is not served, has no row, vector or key, and is quoted in no run."""
        stored = {Ref(*row).public("mem") for row in self._rows(_STORED)}
        erased = self.journal.erased
        for memory in sorted(erased & self._memories.keys()):
            yield f"{memory} is served"
        for memory in sorted(erased & stored - self._memories.keys()):
            yield f"{memory} is hidden, but still stored"
        for run, number, content, quotes in self.journal.steps:
            if quotes in erased and self._messages.get((run, number)) == content:
                yield f"step {number} of {run} quotes {quotes}"

    def receipts(self) -> Iterator[str]:
        """Every erasure, acknowledged or not, has finished with a receipt that verifies."""
        rows = self._rows("SELECT id FROM erasures")
        known = {str(erasure_id) for (erasure_id,) in rows}
        for missing in sorted(set(self.journal.erasures) - known):
            yield f"erasure {missing} is not known"
        keys = receipts.public_keys(self.receipt_keys)
        for erasure_id in sorted(known):
            erasure = self.caller.send("GET", f"/v1/erasures/{erasure_id}")
            try:
                receipts.verify(erasure.content, keys)
            except receipts.BadReceipt as error:
                yield f"erasure {erasure_id} is {erasure.json()['status']}: {error}"

    def actions(self) -> Iterator[str]:
        """No key was granted twice, and none would be now."""
        for (run, key), grants in Counter(self.journal.grants).items():
            if grants + claim(self.caller, run, key) > 1:
                yield f"{key} of {run} was granted twice"

    def ledger(self) -> Iterator[str]:
        """It matches the database, and has every grant, so that no restore could repeat one."""
        ledger = ledger_at(self.ledger_place)
        with psycopg.connect(self.database_url) as connection:
            if fault := matching.fault(ledger, applied.read(connection).newest):
                yield f"the ledger {fault}"
        grants = {(entry["run"][0], entry["hash"]) for entry in ledger.entries(of_types=["grant"])}
        written = Counter(space for space, _ in grants)
        for space, granted in self._rows(_GRANTED):
            if granted > written[space]:
                yield f"the ledger lacks {granted - written[space]} of {granted} grants"

    def audit(self) -> Iterator[str]:
        """A gap that the log owns up to passes verification, but a crash must leave none."""
        verified = self.verify_audit_log()
        if verified.returncode or "gap:" in verified.stdout:
            yield f"`audit verify` exited {verified.returncode}: {verified.stdout.strip()}"

    @cached_property
    def _memories(self) -> dict[str, Any]:
        return {memory["id"]: memory for memory in self.caller.items("/v1/memories")}

    @cached_property
    def _messages(self) -> dict[tuple[str, int], str]:
        return {
            (run, logged["number"]): logged["message"]["content"]
            for run in {run["id"] for run in self.caller.items("/v1/runs")}
            for logged in self.caller.items(f"/v1/runs/{run}/messages")
        }

    def _rows(self, query: str) -> list[tuple[Any, ...]]:
        with psycopg.connect(self.database_url) as connection:
            return connection.execute(query).fetchall()

    def _content(self, memory: str, revision: int) -> str | None:
        if (current := self._memories.get(memory)) is None:
            return None
        is_current = current["revision"] == revision
        history = [current] if is_current else self.caller.items(f"/v1/memories/{memory}/history")
        return next((each["content"] for each in history if each["revision"] == revision), None)
