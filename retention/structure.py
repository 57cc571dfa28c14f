"""Tell the names that a format needs from those that may be anyone's words."""

import re
from typing import Any, Literal

from retention.shapes import Path, Shape, field_shapes

# A pointer does not say what kind of object it passes through, so these stay wherever they are.
_RESERVED = frozenset(
    " ".join(
        (
            # Chat messages, which a state or a record may hold too.
            "messages role content parts name type id text status tool_calls tool_call_id",
            "tool_use_id call_id function function_call function_response arguments args input",
            "response is_error image_url url detail source media_type mime_type cache_control",
            "thinking signature refusal citations artifact additional_kwargs response_metadata",
            "usage_metadata input_tokens output_tokens total_tokens",
            # JSON Patch, snapshots, and the adapters' own forms.
            "op path from value state $fixed data pairs bytes bytearray float values metadata",
            "last_update_time step parents run_id writes seed seed_name",
        )
    ).split()
)
_MAY_BE_AN_INDEX = re.compile(r"-|0|[1-9][0-9]{0,5}")
# The fields of an ADK event that hold an application's own dictionaries.
_OPEN_IN_ADK = frozenset(
    {"args", "response", "output", "payload", "state_delta", "artifact_delta", "agent_state"}
    | {"custom_metadata", "part_metadata"}
)


def is_reserved(name: str) -> bool:
    return name in _RESERVED or bool(_MAY_BE_AN_INDEX.fullmatch(name))


def is_pointer(path: Path) -> bool:
    return len(path) == 3 and path[0] == "patch" and path[2] in ("path", "from")


def in_schema(path: Path) -> Literal["name", "reference"] | None:
    """What a string of a state schema is, if it must follow a member's name or holds words."""
    match path:
        case ("state_schema", *_, "$ref"):
            return "reference"
        case ("state_schema", *_, "pattern") | ("state_schema", *_, "required", int()):
            return "name"
        case ("state_schema", *_, "dependentRequired", str(), int()):
            return "name"
    return None


def names_are_data(value: Any, shape: Shape, path: Path) -> bool:
    """Of the object at `path`, or those inside the string there."""
    in_event = is_declared = False
    for step in path:
        if isinstance(step, str) and shape != "fixed":
            is_declared = shape == "marked" and _declares(value.get("$fixed"), step)
            shape = field_shapes(value, shape).get(step, "data")
            if step == "original" and shape == "marked":
                in_event = str(value.get("origin")).startswith("adk/")
            in_event = in_event and step not in _OPEN_IN_ADK
        else:
            is_declared = False
        value = value[step]
    if isinstance(value, str):
        return shape != "fixed" or is_pointer(path) or bool(in_schema(path))
    if shape == "named schemas" or path[-1:] == ("dependentRequired",):
        return True
    if shape == "block":
        return not isinstance(value.get("type"), str)
    return shape in ("data", "marked", "arguments") and not (in_event or is_declared)


def _declares(mark: Any, member: str) -> bool:
    """Whether LangGraph's codec keeps the fields of a class there, or the channels of a graph."""
    needed = {"data": "class", "values": "checkpoint"}.get(member)
    return isinstance(mark, dict) and needed in mark
