import os
import subprocess
import sys

import pytest

from tests.harness.examples import WITH_CLIENT
from tests.harness.llm import chat_server, completion
from tests.harness.service import CHECKOUT

pytestmark = pytest.mark.slow


def chat(agent, *lines, owner="user:alice", **settings):
    """One start of the program."""
    given = {"MEMSTEWARD_URL": agent.url, "MEMSTEWARD_KEY": agent.key, "no_proxy": "*"}
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("CHAT_")}
    return subprocess.check_output(
        [sys.executable, CHECKOUT / "examples/chat.py", owner],
        env=inherited | WITH_CLIENT | given | settings,
        input="\n".join(lines),
        text=True,
    )


def test_the_chat_remembers_changes_and_forgets_across_restarts(agent):
    chat(agent, "I live in Berlin.", "", "I earn 90k a year.", "I moved to Lisbon last week.")
    shown = chat(agent, "Where do I live now?")
    assert "Lisbon" in shown and "90k" in shown and "Berlin" not in shown
    assert "Lisbon" not in chat(agent, "Where do I live now?", owner="user:bob")
    assert "(memories forgotten: 1)" in chat(agent, "Forget what I told you about my salary.")
    assert "90k" not in chat(agent, "How much do I earn?")


def test_a_model_gets_the_context_and_no_forgotten_turn(agent):
    chat(agent, "I'm vegetarian.")
    with chat_server() as model:
        model.reply = 200, completion("Certainly.")
        said = ("I earn 90k a year.", "Forget my salary.", "What shall I cook?")
        assert "> Certainly." in chat(agent, *said, CHAT_URL=model.url, CHAT_MODEL="small")
    path, _, body = model.requests[-1]
    system, asked = (message["content"] for message in body["messages"])
    assert (path, asked) == ("/v1/chat/completions", said[-1])
    assert "I'm vegetarian." in system and "90k" not in system
