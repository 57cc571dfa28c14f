"""Each framework's messages: from the library itself where it is installed, else from its types."""

import json

import pytest
from google.genai import types as gemini
from hypothesis import given
from hypothesis import strategies as st
from langchain_core import messages as langchain
from langchain_core.load import dumpd

from memory_api.core import chat_messages as chat
from memory_api.core.errors import Invalid
from retention import quotes
from retention.speakers import said_in
from tests.harness import runs
from tests.harness.api import ALICE, ok

SAID, REPLY, RESULT = "I am allergic to peanuts.", "That is noted for dinner.", "Table 12 is free."
ARGS = {"day": "Friday"}
TEXT = {"type": "text", "text": SAID}
LANGCHAIN = [
    langchain.SystemMessage("Be brief."),
    langchain.HumanMessage([SAID, {"type": "image", "url": "u"}], id="m1", name="Ada"),
    langchain.AIMessage(
        [{"type": "tool_use", "id": "c", "name": "book", "input": ARGS}],
        tool_calls=[{"id": "c", "name": "book", "args": ARGS}],
    ),
    langchain.ToolMessage(RESULT, tool_call_id="c"),
    langchain.AIMessageChunk([{"type": "reasoning", "reasoning": "Hm."}, REPLY]),
    langchain.RemoveMessage("m0"),
]
GEMINI = [
    gemini.Content(
        parts=[gemini.Part(text=SAID), gemini.Part.from_bytes(data=b"1", mime_type="a")]
    ),
    gemini.ModelContent(gemini.Part.from_function_call(name="book", args=ARGS)),
    gemini.UserContent(gemini.Part.from_function_response(name="book", response={"r": RESULT})),
    gemini.ModelContent([gemini.Part(text="Hm.", thought=True), gemini.Part(text=REPLY)]),
    gemini.Content(role="model"),
]
CALLED = {"toolCallId": "c", "toolName": "book"}
INVOKED = {**CALLED, "state": "result", "args": ARGS, "result": RESULT}
ANSWER = {"type": "text", "text": REPLY}


def _model_messages(call, result):
    return [
        {"role": "user", "content": [TEXT, {"type": "image", "image": "u"}]},
        {"role": "assistant", "content": [{"type": "tool-call", **CALLED, **call}]},
        {"role": "tool", "content": [{"type": "tool-result", **CALLED, **result}]},
        {"role": "assistant", "content": [{"type": "reasoning", "text": "Hm."}, ANSWER]},
    ]


FORMS = {
    "responses": [
        {"role": "developer", "content": "Be brief."},
        {"type": "message", "role": "user", "content": [{"type": "input_text", "text": SAID}]},
        {"type": "reasoning", "id": "r", "summary": [{"type": "summary_text", "text": "Hm."}]},
        {"type": "function_call", "call_id": "c", "name": "book", "arguments": json.dumps(ARGS)},
        {"type": "function_call_output", "call_id": "c", "output": RESULT},
        {"type": "item_reference", "id": "i"},
        {"role": "assistant", "content": [{"type": "output_text", "text": REPLY}]},
    ],
    "anthropic": [
        {"role": "user", "content": [TEXT]},
        {"role": "assistant", "content": [{"type": "tool_use", "name": "book", "input": ARGS}]},
        {"role": "user", "content": [{"type": "tool_result", "content": RESULT}]},
        {"role": "assistant", "content": [{"type": "thinking", "thinking": "Hm."}, ANSWER]},
    ],
    "gemini snake": [content.model_dump(mode="json") for content in GEMINI],
    "gemini camel": [c.model_dump(mode="json", by_alias=True, exclude_none=True) for c in GEMINI],
    "model_dump": [message.model_dump() for message in LANGCHAIN],
    "message_to_dict": langchain.messages_to_dict(LANGCHAIN),
    "dumpd": dumpd(LANGCHAIN),
    "ui 4": [
        {"id": "m1", "role": "user", "content": SAID, "parts": [TEXT]},
        {"id": "d", "role": "data", "content": "", "data": {}},
        {
            "role": "assistant",
            "content": REPLY,
            "toolInvocations": [INVOKED],
            "parts": [{"type": "tool-invocation", "toolInvocation": INVOKED}, ANSWER],
        },
    ],
    "ui 5": [
        {"id": "m1", "role": "user", "parts": [TEXT, {"type": "file", "url": "u"}]},
        {
            "role": "assistant",
            "parts": [
                {"type": "step-start"},
                {"type": "reasoning", "text": "Hm."},
                {"type": "tool-book", "state": "output-available", "input": ARGS, "output": RESULT},
                ANSWER,
            ],
        },
    ],
    "model 4": _model_messages({"args": ARGS}, {"result": RESULT}),
    "model 5": _model_messages({"input": ARGS}, {"output": {"type": "text", "value": RESULT}}),
}


def _texts(messages, source):
    spoken = [message for message in messages if chat.role_of(message) not in chat.ROLES[:2]]
    return [part.text for m in spoken for part in chat.parts_of(m) if part.source == source]


@pytest.mark.parametrize("form", FORMS)
def test_each_form_is_read_and_stays_readable_when_all_its_words_are_erased(form):
    messages = FORMS[form]
    chat.validate_messages(messages, strict=True)
    assert (_texts(messages, "user"), _texts(messages, "model")) == ([SAID], [REPLY])
    assert _texts(messages, "tool") in ([RESULT], [json.dumps({"r": RESULT})])
    calls = [call for message in messages for call in chat.tool_calls_of(message)]
    assert calls == [chat.ToolCall("book", json.dumps(ARGS))]
    speakers = {said.text: said.speaker for said in said_in(messages, "message")}
    assert [speakers.get(text) for text in (SAID, REPLY, RESULT)] == ["user", "assistant", None]

    blanked = quotes.apply(messages, quotes.blank(messages, "message"))
    chat.validate_messages(blanked, strict=True)
    assert not any(text in str(blanked) for text in (SAID, REPLY, RESULT, "Friday"))
    assert list(map(chat.role_of, blanked)) == list(map(chat.role_of, messages))
    assert [call.name for message in blanked for call in chat.tool_calls_of(message)] == ["book"]


@pytest.mark.parametrize("form", ["model_dump", "message_to_dict", "dumpd"])
def test_ids_and_names_are_found_in_their_envelopes(form):
    assert (chat.id_of(FORMS[form][1]), chat.name_of(FORMS[form][1])) == ("m1", "Ada")


@pytest.mark.parametrize(
    ("message", "field"),
    [
        ({"text": "hush"}, "role"),
        ({"type": "hush", "content": "hush"}, "role"),
        ({"parts": [TEXT]}, "role"),
        ({"type": "human"}, "content"),
        ({"type": "human", "data": {"content": 5}}, "data.content"),
        ({"role": "user", "parts": "hush"}, "parts"),
        ({"role": "model", "parts": [{"txt": "hush"}]}, "parts.0"),
        ({"role": "user", "parts": [{"text": 5}]}, "parts.0"),
        ({"role": "user", "parts": [{"type": "text"}]}, "parts.0.text"),
    ],
)
def test_a_form_that_cannot_be_read_is_named(message, field):
    with pytest.raises(Invalid) as caught:
        chat.validate_messages([{"type": "human", "content": SAID}, message])
    assert caught.value.extra["errors"][0]["field"] == f"messages.1.{field}"


def test_only_a_conversation_refuses_a_message_whose_words_it_would_miss():
    odd = [{"role": "user", "content": [{"type": "txt", "text": SAID}], "parts": 5}]
    chat.validate_messages(odd)
    with pytest.raises(Invalid):
        chat.validate_messages(odd, strict=True)


_KEYS = "role type content parts text data kwargs id output toolInvocation state tool_calls name"
_WORDS = "user assistant tool human constructor text tool-result tool-invocation mcp_call x"
_JSON = st.recursive(
    st.sampled_from([None, 1, *_WORDS.split()]),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(_KEYS.split()), inner, max_size=4)
    ),
    max_leaves=8,
)


@given(
    st.sampled_from([m for form in FORMS.values() for m in form]),
    st.sampled_from(_KEYS.split()),
    _JSON,
)
def test_whatever_is_accepted_can_be_read(message, key, value):
    if chat.is_message(changed := {**message, key: value}):
        assert all(isinstance(part.text, str) for part in chat.parts_of(changed))
        assert all(isinstance(call.name, str) for call in chat.tool_calls_of(changed))


@pytest.mark.parametrize("form", ["responses", "gemini camel", "dumpd", "ui 4"])
def test_a_run_promotes_shows_exports_and_redacts_it(form, agent, alice):
    run = runs.step(agent, runs.start(agent), messages=FORMS[form])
    [result] = runs.promote(agent, run)
    assert (result["memory"]["content"], result["memory"]["provenance"]["source"]) == (SAID, "user")
    shown = runs.context(agent, run)["text"]
    assert all(text in shown for text in (REPLY, RESULT, "calls book"))
    exported = alice.get("/v1/export", params={"owner": ALICE}).text
    assert REPLY in exported and RESULT not in exported

    ok(alice.delete(f"/v1/memories/{result['memory']['id']}"), 200, 202, 204)
    assert "peanuts" not in runs.shown(agent, run) + runs.context(agent, run)["text"]
