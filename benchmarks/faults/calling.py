"""Requests to a server that comes and goes."""

import time
from collections.abc import Callable, Collection, Iterator
from typing import Any
from uuid import uuid4

import httpx

from benchmarks.faults.deployment import PATIENCE_SECONDS, Stuck
from benchmarks.faults.journal import Journal

_PAUSE_SECONDS = 0.1


class Unanswered(Exception):
    """The request may or may not have been carried out."""


class Caller:
    def __init__(self, url: Callable[[], str | None], key: str, journal: Journal) -> None:
        self._url, self._journal = url, journal
        self._http = httpx.Client(
            headers={"Authorization": f"Bearer {key}"}, timeout=PATIENCE_SECONDS, trust_env=False
        )

    def close(self) -> None:
        self._http.close()

    def send(
        self,
        method: str,
        path: str,
        body: Any = None,
        *,
        expect: Collection[int] = (200,),
        insist: bool = True,
    ) -> httpx.Response:
        """With `insist` it is sent again, under one Idempotency-Key, until it is answered."""
        headers = {"Idempotency-Key": uuid4().hex}
        deadline = time.monotonic() + PATIENCE_SECONDS
        while time.monotonic() < deadline:
            if url := self._url():
                try:
                    reply = self._http.request(method, url + path, json=body, headers=headers)
                except httpx.TransportError:
                    self._journal.outcomes.append("cut off")
                else:
                    if reply.status_code in expect:
                        return reply
                    self._note_refusal(f"{method} {path}", reply)
                if not insist:
                    raise Unanswered
            time.sleep(_PAUSE_SECONDS)
        raise Stuck(f"{method} {path} was never answered")

    def items(self, path: str) -> Iterator[Any]:
        cursor = ""
        while True:
            page = self.send("GET", f"{path}?limit=500{cursor}").json()
            yield from page["items"]
            if page["next_cursor"] is None:
                return
            cursor = f"&cursor={page['next_cursor']}"

    def _note_refusal(self, request: str, reply: httpx.Response) -> None:
        if reply.status_code == 503 and "Retry-After" in reply.headers:
            self._journal.outcomes.append("503")
        else:
            fault = f"{request} gave {reply.status_code} {reply.text[:200]}"
            self._journal.seen_under_load.append(("replies", fault))
            raise Unanswered
