"""A support agent that survives a crash and remembers its customer. It uses no LLM.

    export MEMSTEWARD_KEY=...
    python examples/support_agent.py T-1 "Please refund order 1042. I prefer email." --crash
    python examples/support_agent.py T-1 "Please refund order 1042. I prefer email."
    python examples/support_agent.py T-2 "Please refund order 1077."

The first call dies just after the refund. The second takes up the same run and does not refund
again. The third is a new run, which recalls the preference.
"""

import argparse
import os
import re
from pathlib import Path
from typing import Any

import httpx

CUSTOMER = "user:alice"
PAYMENTS = Path("refunds.log")  # Stands in for a payment provider.

api = httpx.Client(
    base_url=os.environ.get("MEMSTEWARD_URL", "http://127.0.0.1:8750") + "/v1",
    headers={"Authorization": f"Bearer {os.environ.get('MEMSTEWARD_KEY')}"},
    timeout=30,
)


def post(path: str, **body: Any) -> Any:
    return api.post(path, json=body).raise_for_status().json()


def say(run: Any, role: str, text: str, state: dict[str, Any]) -> Any:
    """One step: the message and the change of state go in together."""
    patch = [{"op": "add", "path": f"/{name}", "value": value} for name, value in state.items()]
    step = {"messages": [{"role": role, "content": text}], "patch": patch}
    return post(f"/runs/{run['id']}/steps", expected_revision=run["revision"], **step)


def refund_once(run: Any, order: str, crash: bool) -> None:
    action = f"/runs/{run['id']}/actions/refund-{order}"
    claim = api.put(action, json={"tool": "refund", "args": {"order": order}}).raise_for_status()
    if claim.status_code == 201:
        pay(order)
        if crash:
            os._exit(1)
    elif claim.json()["status"] == "completed":
        return
    # It was attempted, and only the provider knows whether it went through.
    elif not PAYMENTS.exists() or order not in PAYMENTS.read_text().split():
        pay(order)
    post(f"{action}/complete", result={"refunded": order})


def pay(order: str) -> None:
    with PAYMENTS.open("a") as payments:
        print(order, file=payments)


def handle(ticket: str, request: str, crash: bool) -> str:
    found = api.get("/runs", params={"owner": CUSTOMER, "external_id": ticket}).raise_for_status()
    run = next(iter(found.json()["items"]), None)
    run = run or post("/runs", owner=CUSTOMER, task="Answer the customer.", external_id=ticket)
    if run["revision"] == 0:
        order = re.search(r"refund order (\d+)", request, re.IGNORECASE)
        run = say(run, "user", request, {"order": order and order[1]})
    if "answer" not in run["state"]:
        if order := run["state"]["order"]:
            refund_once(run, order, crash)
        # A real agent would hand this text to its model.
        context = post("/context", run_id=run["id"], max_tokens=1000)["text"]
        channel = "by email" if "prefer email" in context else "in this chat"
        done = f"Order {order} is refunded." if order else "Noted."
        answer = f"{done} We will follow up {channel}."
        run = say(run, "assistant", answer, {"answer": answer})
    if run["status"] == "running":
        post(f"/runs/{run['id']}/finish", status="succeeded", promote=True)
    return str(run["state"]["answer"])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Answer one support ticket.")
    parser.add_argument("ticket")
    parser.add_argument("request")
    parser.add_argument("--crash", action="store_true", help="Die just after the refund.")
    print(handle(**vars(parser.parse_args())))
