"""Reading chat messages, and telling who really wrote each part.

The forms are those of OpenAI (chat and Responses), Anthropic, Gemini, LangChain and the Vercel AI
SDK. Messages are stored exactly as given, so nothing here changes one. Every function but
`validate_messages` expects messages that have passed it. That checks only what a form requires, so
the readers skip any other member that they cannot use.
"""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from memory_api.core.errors import Invalid

Message = Mapping[str, Any]
Source = Literal["user", "tool", "model"]
_Fault = tuple[str, str]

ROLES = ("system", "developer", "user", "assistant", "tool", "function")
_ROLE_NAMES = {role: role for role in ROLES} | {
    "human": "user",
    "ai": "assistant",
    "model": "assistant",
    "data": "system",
}
_LANGCHAIN_TYPE = re.compile(r"(?i)(human|ai|system|tool|function|chat|remove)(?:Message(Chunk)?)?")
# The items of OpenAI's Responses that have no role.
_RESULT_ITEM = re.compile(r"\w+_output|mcp_list_tools")
_MODELS_ITEM = re.compile(r"\w+_call|mcp_approval_request|program|reasoning|compaction")
_OTHER_ITEM = re.compile(
    r"item_reference|mcp_approval_response|compaction_trigger|configuration_update"
    r"|reasoning_deadline|current_time_reminder"
)
_TEXT_BLOCKS = ("text", "input_text", "output_text")
_CALL_BLOCKS = ("tool_use", "server_tool_use", "mcp_tool_use")
_OTHER_CALL_BLOCKS = ("tool_call", "server_tool_call", "function_call", "tool-call")
_MEDIA = re.compile(r"image|audio|video|file|document|media|screenshot")
_KNOWN_BLOCK = re.compile(
    rf"{_MEDIA.pattern}|tool|result|upload|reasoning|thinking|refusal|source|^data-"
    r"|^(?:text-plain|non_standard|step-start|custom)$"
)
_GEMINI_CALLS = ("functionCall", "function_call", "toolCall", "tool_call")
_GEMINI_RESULTS = ("functionResponse", "function_response", "toolResponse", "tool_response")
_GEMINI_RESULTS_OF_CODE = ("codeExecutionResult", "code_execution_result")
_GEMINI_PART = re.compile(
    r"text|thought\w*|(?:inline|file)_?[dD]ata|(?:function|tool)_?(?:[cC]all|[rR]esponse)"
    r"|executable_?[cC]ode|code_?[eE]xecution_?[rR]esult|audio_?[tT]ranscription"
)
_LONGEST_ORIGIN = 2048
_LONGEST_NAME = 256


@dataclass(frozen=True)
class Part:
    """A piece of text in a message."""

    source: Source
    text: str


@dataclass(frozen=True)
class ToolCall:
    """`arguments` is text, as the model wrote it: usually JSON, but not always valid."""

    name: str
    arguments: str


def validate_messages(
    messages: Sequence[Any], field: str = "messages", *, strict: bool = False
) -> None:
    """Raise `Invalid`, naming the index and cause, unless all are chat messages.

    `strict` also refuses a user's message that has only blocks of unknown types, since whatever
    they say would silently become no memory.
    """
    for index, message in enumerate(messages):
        if fault := _fault(message) or (_unread(message) if strict else None):
            raise Invalid.field(f"{field}.{index}{fault[0]}", fault[1])


def is_message(value: Any) -> bool:
    return _fault(value) is None


def role_of(message: Message) -> str:
    """One of `ROLES`, whatever the form calls it. A `user` may still bring only a tool's result."""
    return _role(message) or "system"


def id_of(message: Message) -> str | None:
    """The id that its framework gave it."""
    found = _body(message).get("id")
    return str(found) if type(found) in (str, int) and found != "" else None


def name_of(message: Message) -> str | None:
    """Its speaker's name, or on a result its tool's."""
    name = _body(message).get("name")
    is_call = "role" not in message and _MODELS_ITEM.fullmatch(_type(message))
    return (
        name if isinstance(name, str) and 0 < len(name) <= _LONGEST_NAME and not is_call else None
    )


def origin_of(message: Message) -> str | None:
    """The message's own name, which it keeps in whichever run it is logged."""
    named = message.get("memsteward")
    origin = named.get("origin") if isinstance(named, dict) else None
    return origin if isinstance(origin, str) else None


def parts_of(message: Message) -> list[Part]:
    """The message's text by true source. Images, files and hidden reasoning are not text."""
    role, body = role_of(message), _body(message)
    if _is_item(message):
        result = _first(body, "output", "results", "outputs", "tools")
        result = body.get("result") if _type(body) == "program_output" else result
        return [Part("tool", _result_text(result))] if role == "tool" or result else []
    if role in ("tool", "function"):
        return [Part("tool", _result_text(_first(body, "content", "parts")))]
    author: Source = "user" if role == "user" else "model"
    content, others = _listed(body.get("content")), _other_blocks(body)
    said = [part for block in content if (part := _part(block, author))]
    # The AI SDK's version 4 has the same text in `content` and in `parts`.
    has_text = any(part.source == author for part in said)
    more = (part for block in others if (part := _part(block, author)))
    return said + [part for part in more if part.source == "tool" or not has_text]


def user_text(message: Message) -> str:
    """The user's own words in a message; empty if it has none."""
    return "\n".join(part.text for part in parts_of(message) if part.source == "user")


def tool_calls_of(message: Message) -> list[ToolCall]:
    body = _body(message)
    if _is_item(message):
        is_call = _type(body).endswith(("_call", "_request"))
        return list(_calls([{**body, "name": body.get("name") or _type(body)}] * is_call))
    listed = [_call_body(call) for call in _listed(body.get("tool_calls"))]
    calls = list(_calls([*listed, body.get("function_call")]))
    if calls and "role" not in message:
        return calls  # LangChain repeats them in the provider's own blocks.
    blocks = [*_listed(body.get("content")), *_other_blocks(body)]
    return calls + list(_calls(map(_call_in, blocks)))


def _body(message: Message) -> Message:
    """The message, out of the envelope of LangChain's `dumpd` or `message_to_dict`."""
    inner = message.get(_envelope(message))
    return inner if isinstance(inner, dict) else message


def _envelope(message: Message) -> str:
    if message.keys() & {"role", "content"} or not _langchain_type(message):
        return ""
    return "kwargs" if _type(message) == "constructor" else "data"


def _langchain_type(message: Message) -> str | None:
    kind, path = _type(message), message.get("id")
    if kind == "constructor" and isinstance(path, list) and path:
        kind = str(path[-1])
    found = _LANGCHAIN_TYPE.fullmatch(kind)
    return found[1].lower() if found else None


def _role(message: Message) -> str | None:
    role, kind = _body(message).get("role"), _langchain_type(message)
    if isinstance(role, str) and role in _ROLE_NAMES and (kind == "chat" or "role" in message):
        return _ROLE_NAMES[role]
    if kind and (kind == "chat" or message.get("role") is None):
        return _ROLE_NAMES.get(kind, "system")
    if role is not None:
        return None
    for item, author in (
        (_RESULT_ITEM, "tool"),
        (_MODELS_ITEM, "assistant"),
        (_OTHER_ITEM, "system"),
    ):
        if item.fullmatch(_type(message)):
            return author
    # Gemini takes content without a role for the user's.
    parts = message.get("parts")
    return "user" if isinstance(parts, list) and not any(map(_type, [message, *parts])) else None


def _is_item(message: Message) -> bool:
    return message.get("role") is None and bool(_type(message)) and not _langchain_type(message)


def _other_blocks(body: Message) -> list[Any]:
    if parts := body.get("parts"):
        return parts if isinstance(parts, list) else []
    invocations = _listed(body.get("toolInvocations"))
    return [{"type": "tool-invocation", "toolInvocation": each} for each in invocations]


def _part(block: Any, author: Source) -> Part | None:
    if isinstance(block, dict):
        if (result := _result_in(block)) is not None:
            return Part("tool", result)
        is_text = _type(block) in _TEXT_BLOCKS or not (_type(block) or block.get("thought"))
        block = block.get("text") if is_text else None
    return Part(author, block) if isinstance(block, str) and block else None


def _result_in(block: Message) -> str | None:
    """The text of the tool's result that a block holds, or None if it holds none."""
    kind = _type(block)
    if kind.endswith("tool_result"):
        return _result_text(_first(block, "content", "output"))
    if kind == "tool-result":
        output = _first(block, "output", "result")
        is_wrapped = "output" in block and _type(output) and "value" in output
        return _result_text(output["value"] if is_wrapped else output)
    if _is_ui_tool(block):
        inner = block.get("toolInvocation", block)
        result = _first(inner, "result", "output", "errorText")
        return None if result is None else _result_text(result)
    response = None if kind else _first(block, *_GEMINI_RESULTS, *_GEMINI_RESULTS_OF_CODE)
    return None if response is None else _as_text(_first(response, "response", "output"))


def _call_in(block: Any) -> Any:
    if _type(block) in _CALL_BLOCKS + _OTHER_CALL_BLOCKS:
        return block
    if _is_ui_tool(block):
        return block.get("toolInvocation") or {"name": block["type"].removeprefix("tool-"), **block}
    return None if _type(block) else _first(block, *_GEMINI_CALLS)


def _is_ui_tool(block: Any) -> bool:
    """The AI SDK's part for a call and, once there is one, its result."""
    kind = _type(block)
    return kind == "tool-invocation" or (
        kind.startswith(("tool-", "dynamic-tool")) and "state" in block
    )


def _calls(bodies: Any) -> Iterator[ToolCall]:
    for body in bodies:
        if isinstance(name := _first(body, "toolName", "name"), str):
            arguments = _first(body, "arguments", "input", "args", "action", "queries", "code")
            yield ToolCall(name, _as_text(arguments))


def _fault(message: Any) -> _Fault | None:
    if not isinstance(message, dict):
        return "", "must be an object"
    role, body = _role(message), _body(message)
    if role is None:
        return ".role", f"must be one of {', '.join(ROLES)}, or the message of a form that has none"
    if not _is_item(message) and (fault := _body_fault(body, role, _langchain_type(message))):
        return fault if body is message else (f".{_envelope(message)}{fault[0]}", fault[1])
    if not isinstance(named := message.get("memsteward", {}), dict):
        return ".memsteward", "must be an object"
    if "origin" in named and not 0 < len(origin_of(message) or "") <= _LONGEST_ORIGIN:
        return ".memsteward.origin", f"must be a string of 1 to {_LONGEST_ORIGIN} characters"
    return None


def _body_fault(body: Message, role: str, langchain_type: str | None) -> _Fault | None:
    content = body.get("content")
    if not isinstance(content, str | list | None):
        return ".content", "must be a string or a list of blocks"
    if content is None and body.get("role") not in ("assistant", "function"):
        is_empty = role in ("assistant", "tool") or langchain_type == "remove" or "tools" in body
        if "parts" not in body and not is_empty:
            return ".content", "is required for this role"
        if not isinstance(body.get("parts"), list | None):
            return ".parts", "must be a list"
        for index, part in enumerate(body.get("parts") or ()):
            if not _is_gemini_part(part) and (fault := _block_fault(part)):
                return f".parts.{index}{fault[0]}", fault[1]
    for index, block in enumerate(content if isinstance(content, list) else ()):
        is_langchains = langchain_type and isinstance(block, str | dict) and not _type(block)
        if not is_langchains and (fault := _block_fault(block)):
            return f".content.{index}{fault[0]}", fault[1]
    calls = body.get("tool_calls")
    if not isinstance(calls, list | None):
        return ".tool_calls", "must be a list"
    for index, call in enumerate(calls or ()):
        if not _has_string(_call_body(call), "name"):
            return f".tool_calls.{index}", "must name a function"
    legacy = body.get("function_call")
    if legacy is not None and not _has_string(legacy, "name"):
        return ".function_call", "must name a function"
    return None


def _block_fault(block: Any) -> _Fault | None:
    if not _has_string(block, "type"):
        return "", "must be an object with a type, or a part of Gemini's"
    if block["type"] in _TEXT_BLOCKS and not _has_string(block, "text"):
        return ".text", "must be a string"
    if block["type"] in _CALL_BLOCKS and not _has_string(block, "name"):
        return ".name", "must be a string"
    return None


def _is_gemini_part(part: Any) -> bool:
    if not isinstance(part, dict) or "type" in part:
        return isinstance(part, str)
    return isinstance(part.get("text"), str | None) and any(map(_GEMINI_PART.fullmatch, part))


def _unread(message: Message) -> _Fault | None:
    body = _body(message)
    kinds = [_type(block) for block in (*_listed(body.get("content")), *_other_blocks(body))]
    is_known = (kind in ("", *_TEXT_BLOCKS) or _KNOWN_BLOCK.search(kind) for kind in kinds)
    if role_of(message) == "user" and kinds and not any(is_known):
        return "", "has no block of a known type"
    return None


def _type(value: Any) -> str:
    return value["type"] if _has_string(value, "type") else ""


def _has_string(value: Any, key: str) -> bool:
    return isinstance(value, dict) and isinstance(value.get(key), str)


def _first(value: Any, *keys: str) -> Any:
    """The first of these members that is set."""
    members = map(value.get, keys) if isinstance(value, dict) else ()
    return next((member for member in members if member is not None), None)


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value] if value else []


def _call_body(call: Any) -> Any:
    return (call.get("function") or call.get("custom") or call) if isinstance(call, dict) else None


def _as_text(value: Any) -> str:
    if value is None:
        return ""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _result_text(content: Any) -> str:
    if isinstance(content, list):
        return "\n".join(map(_block_text, content))
    return f"({_type(content)})" if _type(content) == "computer_screenshot" else _as_text(content)


def _block_text(block: Any) -> str:
    if _has_string(block, "text"):
        return str(block["text"])
    if isinstance(block, dict) and (result := _result_in(block)):
        return result
    is_media = _MEDIA.fullmatch(re.sub(r"^input_|[-_](?:url|data|id)$", "", _type(block)))
    return f"({block['type']})" if is_media else _as_text(block)
