"""A support agent that survives a crash and remembers its customer. It uses no LLM.

    pip install ./client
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

from memsteward import ActionInDoubt, Client, Run

CUSTOMER = "user:alice"
PAYMENTS = Path("refunds.log")  # Stands in for a payment provider.

client = Client(
    os.environ.get("MEMSTEWARD_URL", "http://127.0.0.1:8750"), os.environ.get("MEMSTEWARD_KEY", "")
)


def say(run: Run, role: str, text: str, state: dict[str, Any]) -> None:
    """One step: the message and the change of state go in together."""
    patch = [{"op": "add", "path": f"/{name}", "value": value} for name, value in state.items()]
    run.step(messages=[{"role": role, "content": text}], patch=patch)


def refund_once(run: Run, order: str, crash: bool) -> None:
    def refund(order: str) -> dict[str, str]:
        with PAYMENTS.open("a") as payments:
            print(order, file=payments)
        if crash:
            os._exit(1)
        return {"refunded": order}

    try:
        run.act(f"refund-{order}", refund, {"order": order})
    except ActionInDoubt as doubt:
        # It was attempted, and only the provider knows whether it went through.
        if not PAYMENTS.exists() or order not in PAYMENTS.read_text().split():
            refund(order)
        client.complete_action(run.id, doubt.action.key, result={"refunded": order})


def handle(ticket: str, request: str, crash: bool) -> str:
    with client.run(CUSTOMER, "Answer the customer.", external_id=ticket) as run:
        if run.view.revision == 0:
            order = re.search(r"refund order (\d+)", request, re.IGNORECASE)
            say(run, "user", request, {"order": order and order[1]})
        if "answer" not in run.state:
            if order := run.state["order"]:
                refund_once(run, order, crash)
            # A real agent would hand this text to its model.
            context = run.context(max_tokens=1000).text
            channel = "by email" if "prefer email" in context else "in this chat"
            done = f"Order {order} is refunded." if order else "Noted."
            answer = f"{done} We will follow up {channel}."
            say(run, "assistant", answer, {"answer": answer})
        if run.view.status == "running":
            run.finish(promote=True)
    return str(run.state["answer"])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Answer one support ticket.")
    parser.add_argument("ticket")
    parser.add_argument("request")
    parser.add_argument("--crash", action="store_true", help="Die just after the refund.")
    print(handle(**vars(parser.parse_args())))
