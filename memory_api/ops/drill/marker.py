"""Plant a marker through the API, and ask the API where it is still shown."""

import secrets
import string
from typing import Any

import httpx

from memory_api.core.errors import SetupError
from memory_api.core.ids import Ref

OWNER = "user:drill"
BYSTANDER = "Waters the ferns on the balcony every Sunday."

_ASIDE = "Then she ordered a lemonade."
_SHORT = "Feels seasick."
_RESTATED = "You get seasick on the water."
_CACHE = "/v1/cache/drill"


class MarkedRecords:
    """A memory with the marker, one of each kind of copy, and a memory that must outlive them."""

    def __init__(self, http: httpx.Client) -> None:
        self._http = http
        # Short words of letters, which no detector takes for a secret.
        words = ("".join(secrets.choice(string.ascii_lowercase) for _ in range(6)) for _ in "abc")
        self.marker = " ".join(words)
        said = f"Named her sailing boat {self.marker}."
        provenance = {"source": "user", "origin": "drill/1"}
        self._write = {"owner": OWNER, "content": f"{said} {_SHORT}", "provenance": provenance}

        self.memory_id: str = self._send("POST", "/v1/memories", **self._write)["memory"]["id"]
        self._send("POST", "/v1/memories", owner=OWNER, content=BYSTANDER)
        sources = [self.memory_id]
        summary = self._send("POST", "/v1/summaries", owner=OWNER, memory_ids=sources)
        self.summary_id: str = summary["memory"]["id"]
        # No quote, so that only its lineage can take it.
        self._send("PUT", _CACHE, owner=OWNER, value={"answer": self.marker}, derived_from=sources)

        # The context is another run's, or redacting this one would take it along by itself.
        run, other = (
            self._send("POST", "/v1/runs", owner=OWNER, task=task, state={})
            for task in ("Book a berth.", "Order a pennant.")
        )
        self._run = f"/v1/runs/{run['id']}"
        self._query = {"query": "What is her sailing boat named?", "owners": [OWNER]}
        self._send("POST", "/v1/search", **self._query, run_id=run["id"])
        context = self._send(
            "POST", "/v1/context", **self._query, run_id=other["id"], max_tokens=2000
        )
        self._context_id: str = context["id"]
        # Only now, or the context would show it, and go with its redaction.
        transcript = {"owner": OWNER, "kind": "episode", "content": f"{said} {_ASIDE}"}
        self._episode_id: str = self._send("POST", "/v1/memories", **transcript)["memory"]["id"]
        # Quoted, so that it makes an episode and no statement. No call names the context.
        chat = [("user", f"> {said}\nIs that so?"), ("assistant", _RESTATED)]
        messages = [{"role": role, "content": content} for role, content in chat]
        self._chat = {"owner": OWNER, "conversation": "drill", "messages": messages}
        added = self._send("POST", "/v1/conversations", **self._chat)
        self._chat_id, self._message_id = added["run_id"], added["results"][0]["memory"]["id"]
        self.records = {
            "conversation": Ref.parse(self._chat_id, "run"),
            "message": Ref.parse(self._message_id, "mem"),
            "memory": Ref.parse(self.memory_id, "mem"),
            "summary": Ref.parse(self.summary_id, "mem"),
            "episode": Ref.parse(self._episode_id, "mem"),
            "context": Ref.parse(self._context_id, "ctx"),
            "run": Ref.parse(run["id"], "run"),
        }
        self._send(
            "POST",
            f"{self._run}/steps",
            expected_revision=0,
            messages=[
                {"role": "assistant", "content": f"I recall: {said}"},
                {"role": "user", "content": _SHORT},
                {"role": "assistant", "content": _RESTATED},
            ],
            patch=[{"op": "add", "path": "/recalled", "value": said}],
        )

    def shown(self) -> dict[str, bool]:
        get = self._http.get
        replies: dict[str, list[httpx.Response]] = {
            "memory": [get(f"/v1/memories/{self.memory_id}")],
            "summary": [get(f"/v1/memories/{self.summary_id}")],
            "episode": [get(f"/v1/memories/{self._episode_id}/history")],
            "cache entry": [get(_CACHE, params={"owner": OWNER})],
            "context": [get(f"/v1/contexts/{self._context_id}")],
            "run": [get(self._run), get(f"{self._run}/messages")],
            "conversation": [get(f"/v1/runs/{self._chat_id}/messages")],
            "message": [get(f"/v1/memories/{self._message_id}/history")],
            "search index": [self._http.post("/v1/search", json=self._query)],
        }
        marked = {
            place: any(self.marker in _checked(reply, also=404).text for reply in group)
            for place, group in replies.items()
        }
        messages = replies["run"][1].text
        restated = _RESTATED in messages + replies["conversation"][0].text
        return {**marked, "short quote": _SHORT in messages, "restatement": restated}

    def promises(self) -> dict[str, bool]:
        """What must hold after the erasure, besides the marker's absence."""
        post = self._http.post
        again = post("/v1/memories", json=self._write)
        patch = [{"op": "add", "path": "/late", "value": self._write["content"]}]
        late = post(f"{self._run}/steps", json={"expected_revision": 1, "patch": patch})
        resent = _checked(post("/v1/conversations", json=self._chat)).json()["results"]
        logged = _checked(self._http.get(f"/v1/runs/{self._chat_id}")).json()["message_count"]
        return {
            "A conversation sent again adds nothing": not resent and logged == 2,
            "The erased memory cannot be written again": "previously_erased" in again.text,
            "The run can be resumed": late.is_success,
            "A late write is redacted": self.marker not in self._http.get(self._run).text,
            "The rest of the episode is still recalled": _ASIDE
            in post("/v1/search", json=self._query).text,
            "Another memory is still recalled": BYSTANDER
            in post("/v1/search", json=self._query).text,
        }

    def _send(self, method: str, path: str, **body: Any) -> Any:
        return _checked(self._http.request(method, path, json=body)).json()


def _checked(reply: httpx.Response, also: int | None = None) -> httpx.Response:
    """A failed request must not pass for one that found nothing."""
    if not reply.is_success and reply.status_code != also:
        request = f"{reply.request.method} {reply.request.url.path}"
        raise SetupError(f"The drill could not go on: {request} gave {reply.text}")
    return reply
