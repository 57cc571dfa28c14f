import inspect
import re

import pytest

from memsteward.operations import Operations
from tests.harness.examples import code_blocks, run_example
from tests.harness.service import CHECKOUT


@pytest.mark.parametrize(
    "page",
    [
        "how-to/python-client.md",
        *(
            pytest.param(f"how-to/{name}.md", marks=pytest.mark.slow)
            for name in ("langgraph", "langgraph-chat", "adk")
        ),
    ],
)
def test_the_examples_print_what_their_page_says(agent, page):
    output = run_example(page, MEMSTEWARD_URL=agent.url, MEMSTEWARD_KEY=agent.key, no_proxy="*")
    promised = re.findall(r"^# (.*)", "".join(code_blocks(page, "python")), re.MULTILINE)
    assert output.splitlines() == promised != []


def test_every_method_is_on_the_page():
    page = (CHECKOUT / "docs/reference/python-client.md").read_text()
    names = [name for name, _ in inspect.getmembers(Operations) if not name.startswith("_")]
    assert [name for name in names if f"`{name}`" not in page] == []


def test_the_owner_function_of_the_langgraph_page_finds_the_user_in_langmems_namespaces():
    (example, *_) = code_blocks("how-to/langgraph.md", "python")
    exec(re.search(r"def owner_of.*?\n\n", example, re.DOTALL)[0], defined := {})
    for namespace in (("memories", "alice"), ("memories", "alice", "diet"), ("alice", "notes")):
        assert defined["owner_of"](namespace) == "user:alice"
    with pytest.raises(IndexError):
        defined["owner_of"](("memories",))
