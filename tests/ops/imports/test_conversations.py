import pytest


def node(parent, role, *parts, time=1772359200.0):
    message = {"author": {"role": role}, "create_time": time, "content": {"parts": list(parts)}}
    return {"parent": parent, "message": message}


def chatgpt(current="end", **more):
    mapping = {
        "end": node("edit", "assistant", "Noted."),
        "root": {"parent": None, "message": None},
        "edit": node("reply", "user", {"text": "I live in Köln."}, "Since May.", time=1772359300),
        "hello": node("root", "user", "Hello", {"asset_pointer": "file-1"}),
        "reply": node("hello", "assistant", "Hi"),
        "typo": node("reply", "user", "I live in Bonn.", time=1772359100),
        **more,
    }
    return {"id": "c1", "title": "Home", "current_node": current, "mapping": mapping}


def turn(uuid, sender, text, parent=None):
    message = {"uuid": uuid, "sender": sender, "text": text, "created_at": "2026-03-01T10:00:00Z"}
    return message | ({"parent_message_uuid": parent} if parent else {})


def test_chatgpt_gives_the_users_turns_on_the_current_branch_in_order(read):
    outcome = read([chatgpt()])
    assert outcome.contents == ["Hello", "I live in Köln.\nSince May."]
    assert outcome.skipped == ["not a user's turn"] * 2 + ["not on the current branch"]
    assert outcome.bodies[0] == {
        "content": "Hello",
        "kind": "episode",
        "observed_at": "2026-03-01T10:00:00Z",
        "provenance": {
            "source": "import",
            "speaker": "user",
            "ref": "chatgpt/c1",
            "episode": "chatgpt/c1",
            "origin": "chatgpt/c1/hello",
        },
    }


@pytest.mark.parametrize(("current", "last"), [("typo", "Bonn"), (None, "Köln")])
def test_the_branch_last_shown_is_followed_or_else_the_newest(read, current, last):
    assert last in read(chatgpt(current)).contents[-1]


def test_a_later_export_repeats_the_earlier_items_exactly(read):
    later = chatgpt("new", new=node("end", "user", "Bye")) | {"title": "Renamed"}
    assert read([later]).bodies[:2] == read(chatgpt()).bodies


def test_a_turn_with_only_a_picture_is_counted(read):
    outcome = read(chatgpt("new", new=node("end", "user", {"asset_pointer": "file-2"})))
    assert "a turn without text" in outcome.skipped


def test_a_broken_conversation_or_message_does_not_cost_the_others(read):
    looped = chatgpt(root={"parent": "end", "message": None})
    undated = chatgpt(hello=node("root", "user", "Hello", time="soon"))
    outcome = read([looped, {"mapping": []}, undated, chatgpt()])
    assert len(outcome.items) == 3
    assert outcome.broken[0] == "line 2, record 1: the messages of the conversation form a loop"
    assert "record 2: mapping must be" in outcome.broken[1]
    assert "record 3, message 1: the message's time" in outcome.broken[2]


def test_claude_without_parents_is_one_branch(read):
    blocks = turn("m3", "Human ", "") | {"content": [{"type": "text", "text": "Second"}]}
    messages = [turn("m1", "human", "First"), turn("m2", "assistant", "Yes"), blocks, "junk"]
    outcome = read([{"uuid": "c", "chat_messages": messages}, {"uuid": "d", "chat_messages": []}])
    assert outcome.contents == ["First", "Second"]
    assert outcome.origins == ["claude/c/m1", "claude/c/m3"]
    assert outcome.skipped == ["not a user's turn", "an empty conversation"]
    assert len(outcome.broken) == 1


@pytest.mark.parametrize(("leaf", "contents"), [(None, ["Edited"]), ("m2", ["Original"])])
def test_claude_follows_the_current_branch(read, leaf, contents):
    messages = [
        turn("m1", "human", "Original", "root"),
        turn("m2", "assistant", "Yes", "m1"),
        turn("m3", "human", "Edited", "root"),
    ]
    outcome = read({"uuid": "c", "current_leaf_message_uuid": leaf, "chat_messages": messages})
    assert outcome.contents == contents
    assert len(outcome.entries) == len(messages)


@pytest.mark.parametrize(
    ("pattern", "count"),
    [("chatgpt/*.json", 1), ("claude/*.json", 1), ("mem0/platform*", 2), ("mcp-memory/*", 4)],
)
def test_the_public_samples_are_read(read, public_data, pattern, count):
    [sample] = (public_data / "import-formats").glob(pattern)
    outcome = read(sample.read_bytes())
    assert (len(set(outcome.origins)), outcome.broken) == (count, [])


def test_a_conversation_without_an_id_is_named_once_and_not_at_each_turn(read, monkeypatch):
    named = []
    monkeypatch.setattr("memory_api.ops.imports.conversations.digest", lambda *p: named.append(p))
    turns = [{"uuid": f"m{n}", "sender": "human", "text": "Tea."} for n in range(20)]
    assert len(read([{"chat_messages": turns}]).items) == 20
    assert len(named) == 1


def test_a_log_of_messages_gives_the_users_turns_and_keeps_its_chats_apart(read):
    messages = [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": [{"type": "text", "text": "I swim."}]},
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "1", "content": "4"}]},
        {"type": "human", "content": "I ski."},
    ]
    outcome = read([{"id": 1, "messages": messages}, {"id": 1, "messages": [messages[3], 5]}])
    assert outcome.contents == ["I swim.", "I ski.", "I ski."]
    assert all(item.is_turn for item in outcome.items)
    assert (len(set(outcome.origins)), len(outcome.broken)) == (3, 1)
    assert read([{"id": 1, "messages": messages[:2]}]).origins == outcome.origins[:1]


def test_the_runs_in_our_own_export_are_no_chat_log(read):
    outcome = read([{"type": "run", "messages": [{"role": "user", "content": "I swim."}]}])
    assert (outcome.items, len(outcome.skipped)) == ([], 1)
