"""The memory tool, in the SDK's own runner against a scripted endpoint on loopback."""

import asyncio
import json
import re
from contextlib import ExitStack, closing, contextmanager

import pytest

from memsteward import Forbidden
from tests.harness.adk import connected
from tests.harness.api import ALICE, BOB, ok, problem
from tests.harness.examples import code_blocks, run_example
from tests.harness.llm import chat_server

pytestmark = pytest.mark.slow
NOTES = "/memories/notes.md"
ASK = {"model": "scripted", "max_tokens": 99, "messages": [{"role": "user", "content": "Hi"}]}


def create(text, path=NOTES):
    return {"command": "create", "path": path, "file_text": text}


def view(path=NOTES, **more):
    return {"command": "view", "path": path, **more}


def replace(old, new, path=NOTES):
    return {"command": "str_replace", "path": path, "old_str": old, "new_str": new}


def insert(line, text, path=NOTES):
    return {"command": "insert", "path": path, "insert_line": line, "insert_text": text}


def rename(old, new):
    return {"command": "rename", "old_path": old, "new_path": new}


def delete(path=NOTES):
    return {"command": "delete", "path": path}


@contextmanager
def claude(*commands):
    """An endpoint whose model gives these commands, one a turn."""

    def answer():
        turn = len(server.requests) - 1
        uses = [
            {"type": "tool_use", "id": f"use{turn}", "name": "memory", "input": command}
            for command in commands[turn : turn + 1]
        ]
        message = {"id": "msg", "type": "message", "role": "assistant", "model": "scripted"}
        message |= {"content": uses or [{"type": "text", "text": "Done."}]}
        message |= {"stop_reason": "tool_use" if uses else "end_turn"}
        server.reply = 200, json.dumps(message | {"usage": {"input_tokens": 1, "output_tokens": 1}})

    with chat_server() as server:
        server.meanwhile = answer
        yield server


@pytest.fixture
def tool_for():
    from memsteward.anthropic import MemoryTool

    with ExitStack() as stack:
        yield lambda api, owner=ALICE, **options: stack.enter_context(
            closing(connected(MemoryTool, api, owner=owner, **options))
        )


@pytest.fixture
def tool(tool_for, agent):
    return tool_for(agent)


def refused(tool, command):
    from anthropic.lib.tools import ToolError

    with pytest.raises(ToolError) as raised:
        tool.call(command)
    return str(raised.value)


def files(admin, owner=ALICE):
    return {m["key"]: m["content"] or m["value"] for m in admin.items("/v1/memories", owner=owner)}


@pytest.mark.parametrize("is_async", [False, True])
def test_the_runner_carries_out_all_six_commands(admin, agent, tool, is_async):
    from anthropic import Anthropic, AsyncAnthropic

    from memsteward.anthropic import AsyncMemoryTool

    async def awaited(options):
        tool = connected(AsyncMemoryTool, agent, owner=ALICE)
        async with AsyncAnthropic(**options) as client:
            await client.beta.messages.tool_runner(**ASK, tools=[tool]).until_done()
        await tool.close()

    with claude(
        create("Likes tea.\nFlies often.\n"),
        create("Scratch.", "/memories/tmp/a"),
        replace("tea", "coffee"),
        insert(1, "Has a cat."),
        rename(NOTES, "/memories/people/alice.md"),
        delete("/memories/tmp"),
        view("/memories/../keys"),
        view("/memories/people/alice.md", view_range=[2, -1]),
    ) as server:
        options = {"base_url": server.url, "api_key": "dummy"}
        if is_async:
            asyncio.run(awaited(options))
        else:
            with Anthropic(**options) as client:
                client.beta.messages.tool_runner(**ASK, tools=[tool]).until_done()
    results = [body["messages"][-1]["content"][0] for *_, body in server.requests[1:]]
    assert [each.get("is_error", False) for each in results] == [*[False] * 6, True, False]
    assert "     2\tHas a cat.\n     3\tFlies often." in results[-1]["content"]
    assert files(admin) == {
        "/memories/people/alice.md": "Likes coffee.\nHas a cat.\nFlies often.\n"
    }


def test_the_example_prints_what_its_page_says(agent):
    page = "how-to/anthropic.md"
    with claude(create("Likes aisle seats.", "/memories/travel.md")) as server:
        model = {"ANTHROPIC_BASE_URL": server.url, "ANTHROPIC_API_KEY": "dummy", "MODEL": "any"}
        access = {"MEMSTEWARD_URL": agent.url, "MEMSTEWARD_KEY": agent.key, "no_proxy": "*"}
        output = run_example(page, **model, **access)
    assert output.splitlines() == re.findall(r"^# (.*)", code_blocks(page, "python")[0], re.M)


@pytest.mark.parametrize("text", ["", " \n", "---", "  Indented\r\n\ttabs \u2028 é 🍜\n\n"])
def test_a_file_keeps_its_text_exactly(tool, admin, text):
    tool.call(create(text))
    assert files(admin) == {NOTES: text}


def test_small_edits_count_and_a_file_can_be_emptied_and_filled(tool, admin):
    tool.call(create("likes tea"))
    tool.call(create("likes tea", "/memories/copy"))
    tool.call(replace("likes tea", "Likes  tea."))
    assert files(admin) == {NOTES: "Likes  tea.", "/memories/copy": "likes tea"}
    tool.call(replace("Likes  tea.", ""))
    assert files(admin)[NOTES] == ""
    tool.call(insert(0, "Likes milk."))
    assert tool.call(view()).endswith("1\tLikes milk.\n     2\t")


def test_a_directory_is_listed_moved_and_deleted_without_its_neighbours(tool, admin):
    admin.remember("No file.", key="/memories/other")
    for path in ("a/x", "a/b/c/y", "ab"):
        tool.call(create("Hi.", f"/memories/{path}"))
    assert tool.call(view("/memories/")).splitlines()[1:] == [
        "9B\t/memories/",
        "6B\t/memories/a/",
        "3B\t/memories/a/b/",
        "3B\t/memories/a/x",
        "3B\t/memories/ab",
    ]
    tool.call(rename("/memories/a/", "/memories//z"))
    assert {"/memories/z/x", "/memories/z/b/c/y", "/memories/ab"} < set(files(admin))
    tool.call(delete("/memories/z"))
    assert set(files(admin)) == {"/memories/ab", "/memories/other"}
    tool.clear_all_memory()
    assert set(files(admin)) == {"/memories/other"}


def test_no_path_leads_out(tool, tool_for, admin, agent):
    tool.call(create("Mine."))
    for path in (
        *("", "/", "/etc/x", "memories/x", "/memoriesx", "/memories/..", "/memories/a/../../x"),
        *("/memories/%2e%2e/x", "/memories/%252e%252e%252fx", "/memories/..\\x", "/memories/a\0"),
        *("/memories/a\nb", "/memories/．．/x", "/memories/" + "a" * 2000),
    ):
        for command in (
            *(view(path), create("Hi.", path), replace("a", "b", path), insert(0, "Hi.", path)),
            *(delete(path), rename(NOTES, path), rename(path, "/memories/new")),
        ):
            assert refused(tool, command).startswith("A path"), command
    assert "does not exist" in refused(tool_for(agent, BOB), view())
    assert files(admin) == {NOTES: "Mine."}


def test_a_bad_command_is_explained_and_changes_nothing(tool, admin):
    tool.call(create("aaa\nb"))
    tool.call(create("Other.", "/memories/d/e"))
    for command, words in [
        (create("New."), "already exists"),
        (create("New.", "/memories/d"), "already exists"),
        (create("New.", "/memories"), "already exists"),
        (create("New.", f"{NOTES}/x"), "is a file"),
        (create("x" * 600_000, "/memories/big"), "too_large"),
        (create(None, "/memories/new"), "file_text"),
        ({"command": "str_replace", "path": NOTES, "old_str": "b"}, "new_str"),
        (replace("z", "y"), "not in the file"),
        (replace("aa", "y"), "unique"),
        (replace("", "y"), "unique"),
        (insert(3, "y"), "from 0 to 2"),
        (insert(-1, "y"), "from 0 to 2"),
        (view(view_range=[5, 9]), "2 lines"),
        (rename(NOTES, "/memories/d/e"), "already exists"),
        (rename("/memories/d", "/memories/d/f"), "into itself"),
        (delete("/memories/"), "cannot be deleted"),
        (delete("/memories/none"), "does not exist"),
    ]:
        assert words in refused(tool, command), command
    assert files(admin) == {NOTES: "aaa\nb", "/memories/d/e": "Other."}


def test_an_edit_that_meets_another_loses_neither(tool, tool_for, admin, agent):
    others = [insert(0, "First.")]

    def meanwhile(request):
        if request.method == "PATCH" and others:
            tool.call(others.pop())

    tool.call(create("Likes tea.\n"))
    tool_for(agent, event_hooks={"request": [meanwhile]}).call(replace("tea", "milk"))
    assert files(admin) == {NOTES: "First.\nLikes milk.\n"}


@pytest.mark.parametrize("role", ["admin", "agent", "alice"])
def test_it_acts_as_a_token_whatever_its_key(tool_for, admin, role, request):
    tool = tool_for(request.getfixturevalue(role))
    tool.call(create("Likes tea."))
    (memory,) = admin.items("/v1/memories", owner=ALICE)
    assert (memory["provenance"]["source"], memory["trust"]) == ("model", "unconfirmed")
    ok(admin.post(f"/v1/memories/{memory['id']}/confirm"))
    assert "review" in refused(tool, replace("tea", "rum"))
    assert "review" in refused(tool, rename(NOTES, "/memories/moved"))
    assert files(admin) == {NOTES: "Likes tea."}
    assert "hidden" in tool.call(delete())
    assert "does not exist" in refused(tool, view())
    assert ok(admin.read(memory))["status"] == "pending"


def test_a_key_that_a_model_uses_approves_nothing(agent, alice):
    confirm = f"/v1/memories/{agent.remember('Likes tea.')['id']}/confirm"
    problem(alice.post(confirm, headers={"Memsteward-Used-By-Model": "true"}), 403)
    ok(alice.post(confirm))


def test_a_key_that_only_reads_the_owner_views_files(tool, tool_for, admin):
    tool.call(create("Likes tea."))
    reader = tool_for(admin.agent(owners=[BOB], read_owners=[ALICE]))
    assert "Likes tea." in reader.call(view())
    with pytest.raises(Forbidden):
        reader.call(delete())


def test_the_token_is_renewed(tool, clock):
    tool.call(create("Likes tea."))
    clock.advance(hours=2)
    assert "Likes tea." in tool.call(view())


def test_the_model_hears_of_a_redaction(tool):
    assert "redacted" in tool.call(create("Her card is " + " ".join(["4111", *["1111"] * 3])))


def test_an_erasure_reaches_a_file_and_its_earlier_text(tool, admin):
    tool.call(create("Sees Dr Quist."))
    tool.call(replace("Dr Quist", "a doctor"))
    admin.erase(mentions={"owner": ALICE, "text": "Quist"})
    assert "does not exist" in refused(tool, view())
    assert "Quist" not in admin.get("/v1/export", params={"owner": ALICE}).text
    tool.call(create("A fresh start."))


def test_the_tool_goes_on_after_its_owner_was_erased(tool, admin):
    tool.call(create("Sees Dr Quist."))
    admin.erase(owner=ALICE)
    assert "does not exist" in refused(tool, view())
    tool.call(create("A fresh start."))
    assert "A fresh start." in tool.call(view())
