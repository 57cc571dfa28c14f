"""The clients. Each knows what its own owners must hold, and all race for the same actions."""

import random
import threading
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from benchmarks.faults.calling import Caller, Unanswered
from benchmarks.faults.journal import Journal, Step, Written
from memory_api.core.ids import Ref
from memory_api.erasure.completion import FINISHED_BEFORE_REPLY

_CLAIMS_OF_A_KEY = 3
_STEPS_OF_A_RUN = 20
_RUNS_OF_AN_OWNER = 3
_LARGE_BATCH = 200


def start_run(caller: Caller, owner: str) -> str:
    body = {"owner": owner, "task": "Keep notes."}
    return str(caller.send("POST", "/v1/runs", body, expect=[201]).json()["id"])


class Client:
    """It repeats half of its unanswered requests, and leaves the service to settle the rest."""

    def __init__(self, caller: Caller, journal: Journal, seed: str) -> None:
        self._caller, self._journal = caller, journal
        self._random = random.Random(seed)

    def _new_owner(self) -> str:
        return f"user:{self._random.getrandbits(64):x}"

    def _new_text(self) -> str:
        # Letters alone, since digits could pass for a card number and be redacted.
        name = "".join(self._random.choices("abcdefghijklmnopqrstuvwxyz", k=12))
        return f"Has a tortoise that answers to {name}."

    def _send(self, method: str, path: str, body: Any, *expect: int) -> Any:
        insist = self._random.random() < 0.5
        return self._caller.send(method, path, body, expect=expect, insist=insist).json()

    def _note(self, memory: Any, content: str) -> Written:
        self._journal.writes.append(written := Written(memory["id"], memory["revision"], content))
        return written

    def _write_batch(self, owner: str, size: int, **fields: Any) -> list[Written]:
        texts = [self._new_text() for _ in range(size)]
        body = {"memories": [{"owner": owner, "content": text, **fields} for text in texts]}
        try:
            results = self._send("POST", "/v1/memories/batch", body, 200)["results"]
        except Unanswered:
            self._journal.all_or_none.append(set(texts))
            raise
        self._journal.outcomes.append("batch")
        return [self._note(r["memory"], text) for r, text in zip(results, texts, strict=True)]

    def _erase(self, target: dict[str, Any], memories: list[Written]) -> None:
        ids = {written.memory for written in memories}
        if "owner" in target:
            self._journal.erased_spaces.update(Ref.parse(memory, "mem").space for memory in ids)
        try:
            erasure = self._send("POST", "/v1/erasures", target, 200, 202)
        except Unanswered:
            self._journal.perhaps_erased.update(ids)
            self._journal.all_or_none.append({written.content for written in memories})
            raise
        self._journal.erasures.append(erasure["id"])
        self._journal.erased.update(ids)
        self._journal.outcomes.append(f"erasure by {next(iter(target))}, {erasure['status']}")
        # Or erasing a memory would hide that it had been lost.
        if (found := erasure["counts"]["memories"]) < len(ids):
            fault = f"erasure {erasure['id']} found {found} of {len(ids)} memories"
            self._journal.seen_under_load.append(("writes", fault))


class MixedClient(Client):
    def __init__(
        self, caller: Caller, journal: Journal, seed: str, shared_run: str, claims: Iterator[int]
    ) -> None:
        super().__init__(caller, journal, seed)
        self._shared_run, self._claims = shared_run, claims
        self._move_on()

    def work(self, stopping: threading.Event, most: int) -> None:
        mix = {
            self.write: 20,
            self.write_batch: 5,
            self.correct: 12,
            self.step: 22,
            self.claim: 25,
            self.erase_memory: 13,
            self.erase_owner: 3,
        }
        for act in self._random.choices(list(mix), list(mix.values()), k=most):
            if stopping.is_set():
                return
            with suppress(Unanswered):
                act()

    def write(self) -> None:
        body = {"owner": self._owner, "content": (text := self._new_text())}
        memory = self._send("POST", "/v1/memories", body, 201)["memory"]
        self._memories.append(self._note(memory, text))
        self._journal.outcomes.append("write")

    def write_batch(self) -> None:
        self._memories += self._write_batch(self._owner, 10)

    def correct(self) -> None:
        before, text = self._take_memory(), self._new_text()
        body = {"expected_revision": before.revision, "content": text}
        # A PATCH has no Idempotency-Key, so it is never repeated.
        reply = self._caller.send("PATCH", f"/v1/memories/{before.memory}", body, insist=False)
        self._memories.append(self._note(reply.json()["memory"], text))
        self._journal.outcomes.append("correction")

    def step(self) -> None:
        """Half of the steps quote the memory that is next to be corrected or erased."""
        if self._run is None and self._runs == _RUNS_OF_AN_OWNER:
            self._move_on()
        if self._run is None:
            self._run, self._revision = start_run(self._caller, self._owner), 0
            self._runs += 1
        quoted = self._memories[-1] if self._memories and self._random.random() < 0.5 else None
        text = quoted.content if quoted else self._new_text()
        body = {
            "expected_revision": self._revision,
            "messages": [{"role": "user", "content": text}],
        }
        run, self._run = self._run, None  # Without an answer, its revision is not known.
        self._revision = self._send("POST", f"/v1/runs/{run}/steps", body, 201)["revision"]
        self._journal.steps.append(Step(run, self._revision, text, quoted and quoted.memory))
        self._journal.outcomes.append("step")
        if self._revision < _STEPS_OF_A_RUN:
            self._run = run

    def claim(self) -> None:
        """Each key is claimed a few times at once, and perhaps again after the next kill."""
        number = next(self._claims) // _CLAIMS_OF_A_KEY
        if self._random.random() < 0.25:
            number = self._random.randint(max(0, number - 20), number)
        if claim(self._caller, self._shared_run, key := f"refund-{number}"):
            self._journal.grants.append((self._shared_run, key))
        self._journal.outcomes.append("claim")

    def erase_memory(self) -> None:
        written = self._take_memory()
        self._erase({"memory_ids": [written.memory]}, [written])
        if self._run:
            shown = self._caller.send("GET", f"/v1/runs/{self._run}/messages").text
            if written.content in shown:
                fault = f"{self._run} showed {written.memory} just after its erasure"
                self._journal.seen_under_load.append(("erasures", fault))

    def erase_owner(self) -> None:
        """One of its own making, so that what the other requests wrote is left to check."""
        owner = self._new_owner()
        self._erase({"owner": owner}, self._write_batch(owner, 10))

    def _take_memory(self) -> Written:
        if not self._memories:
            self.write()
        return self._memories.pop()

    def _move_on(self) -> None:
        """To a new owner, since an erasure searches all the runs of the old one."""
        self._owner = self._new_owner()
        self._memories: list[Written] = []
        self._run: str | None = None
        self._runs = self._revision = 0


class BulkClient(Client):
    """Fills an owner until its erasure is one for the background, and erases it on a cue."""

    def __init__(self, caller: Caller, journal: Journal, seed: str) -> None:
        super().__init__(caller, journal, seed)
        self.is_ready, self.cue = threading.Event(), threading.Event()

    def work(self, stopping: threading.Event, most: int) -> None:
        for _ in range(most):
            owner, memories = self._new_owner(), list[Written]()
            while len(memories) <= FINISHED_BEFORE_REPLY and not stopping.is_set():
                with suppress(Unanswered):
                    memories += self._write_batch(owner, _LARGE_BATCH, index=False)
            self.is_ready.set()
            while not self.cue.wait(0.1):
                if stopping.is_set():
                    return
            self.is_ready.clear()
            with suppress(Unanswered):
                self._erase({"owner": owner}, memories)
            self.cue.clear()


def claim(caller: Caller, run: str, key: str) -> bool:
    """Whether it was granted. With no `claimant`, even a repeat must not be granted again."""
    body = {"tool": "refund", "args": {"amount": 40}}
    reply = caller.send("PUT", f"/v1/runs/{run}/actions/{key}", body, expect=[200, 201])
    return reply.status_code == 201
