"""A travel agency's sample data, with something for every page of the console."""

import secrets
from datetime import timedelta
from typing import Any

from memory_api.interfaces.demo.calls import ALICE, Calls, calling
from memory_api.store.services import Services

BOB, CAROL, SUPPORT = "user:bob", "user:carol", "team:support"

_DAY = 86_400

# Owner, days ago, source, content, and any other fields.
_MEMORIES: tuple[tuple[str, int, str, str, dict[str, Any]], ...] = (
    (BOB, 60, "user", "I always travel with my folding bicycle.", {"kind": "preference"}),
    (BOB, 31, "import", "Takes the night train to Vienna every spring.", {}),
    (BOB, 4, "model", "Seems to prefer morning departures.", {"ttl_seconds": 5 * _DAY}),
    (CAROL, 45, "user", "I need step-free access at stations.", {"sensitivity": "restricted"}),
    (CAROL, 9, "tool", "Her refund for the Oslo trip is disputed.", {"purposes": ["billing"]}),
    (SUPPORT, 80, "document", "Rebook free of charge after a delay of three hours.", {}),
    (SUPPORT, 2, "model", "Alice was upset about a lost bag.", {"subjects": [ALICE]}),
    (ALICE, 90, "import", "Speaks Portuguese and English.", {}),
    (ALICE, 70, "user", "I collect miles with TAP.", {"key": "airline"}),
    (ALICE, 40, "user", "Send my tickets to alice@example.com.", {}),
    (ALICE, 21, "user", "I collect miles with Iberia now.", {"key": "airline"}),
    (ALICE, 14, "document", "Her travel insurance covers skiing.", {"ttl_seconds": 200 * _DAY}),
    (ALICE, 6, "tool", "Has a voucher from a delayed flight.", {"ttl_seconds": 20 * _DAY}),
)


def add_sample_data(services: Services, admin_key: str) -> None:
    with calling(services) as api:
        agency = _Agency(api, admin_key)
        for owner, days_ago, source, content, fields in _MEMORIES:
            then = (services.clock() - timedelta(days=days_ago)).isoformat()
            agency.write(owner, source, content, observed_at=then, **fields)
        agency.redact_and_reject()
        agency.book_a_trip()
        agency.govern()


class _Agency:
    def __init__(self, api: Calls, admin_key: str) -> None:
        self._api, self._admin = api, admin_key
        self._agent = self._key("agent", "agent:bookings", clearance="restricted")

    def write(self, owner: str, source: str, content: str, **fields: Any) -> Any:
        body = {"owner": owner, "content": content, "provenance": {"source": source}, **fields}
        return self._post("/v1/memories", **body)["memory"]

    def redact_and_reject(self) -> None:
        token = f"ghp_{secrets.token_hex(18)}"
        self.write(BOB, "user", f"My calendar's token is {token}.")
        self._api.send(self._agent, "POST", "/v1/memories", owner=BOB, content=token)

    def book_a_trip(self) -> None:
        """A run, a memory promoted from it, a summary of that, and a cached answer."""
        run = self._post("/v1/runs", owner=ALICE, task="Book a hotel in Kyoto.", state={})
        path = f"/v1/runs/{run['id']}"
        search = {"name": "find_hotels", "arguments": '{"city": "Kyoto"}'}
        steps = (
            [{"role": "user", "content": "I like small, quiet hotels near a park."}],
            [
                {
                    "role": "assistant",
                    "tool_calls": [{"id": "call-1", "type": "function", "function": search}],
                },
                {"role": "tool", "tool_call_id": "call-1", "content": "Garden Inn: 2 rooms left."},
            ],
            [{"role": "assistant", "content": "I have booked the Garden Inn for you."}],
        )
        for revision, messages in enumerate(steps):
            self._post("/v1/context", owners=[ALICE], query="hotels", limit=3, run_id=run["id"])
            patch = [{"op": "add", "path": "/steps_done", "value": revision + 1}]
            self._post(f"{path}/steps", expected_revision=revision, messages=messages, patch=patch)
        guess = {"message": 4, "content": "Is planning a trip to Kyoto."}
        promoted = self._post(f"{path}/promote", candidates=[{"message": 1}, guess])["results"]
        self._post(f"{path}/finish", status="succeeded", score=0.9)

        sources = [promoted[0]["memory"], self.write(ALICE, "user", "I never fly overnight.")]
        summary = self._post("/v1/summaries", owner=ALICE, memory_ids=[m["id"] for m in sources])
        answer = {"value": "The Garden Inn.", "derived_from": [summary["memory"]["id"]]}
        self._api.call(
            self._agent, "PUT", "/v1/cache/hotel", owner=ALICE, ttl_seconds=7 * _DAY, **answer
        )
        self.write(ALICE, "model", "Usually travels with hand luggage only.")
        dog = self.write(ALICE, "user", "I travel with my dog, Pipa.")
        self._post(f"/v1/memories/{dog['id']}/confirm", self._admin)
        self._post("/v1/runs", owner=BOB, task="Rebook the train to Vienna.")

    def govern(self) -> None:
        """An open request, and an erasure that a hold keeps from finishing."""
        wrong = "Support has my surname wrong on its invoices."
        self._post("/v1/requests", self._key("user", BOB), type="correction", content=wrong)
        self._post("/v1/holds", self._admin, owner=CAROL, reason="A disputed refund.")
        old = self.write(CAROL, "user", "I used to live in Bergen.")
        carol = self._key("user", CAROL)
        self._post("/v1/requests", carol, type="erasure", memory_id=old["id"])

    def _key(self, role: str, principal: str, **grant: Any) -> str:
        made = self._post("/v1/keys", self._admin, role=role, principal=principal, **grant)
        return str(made["key"])

    def _post(self, path: str, api_key: str | None = None, /, **body: Any) -> Any:
        return self._api.call(api_key or self._agent, "POST", path, **body)
