"""Take out of a conversation's log whatever the write policy redacts or rejects."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from memory_api.core.chat_messages import Message, parts_of, role_of
from memory_api.core.errors import Invalid
from memory_api.memory.screen import Screened
from memory_api.runs.promotion.episodes import own_text
from memory_api.store.caller import Caller
from policies.access import Source
from policies.detectors import SECRETS, redact
from policies.screening import redact_field
from policies.write import Proposal, decide
from retention.quotes import MARKER, Quotes, Shape, apply
from retention.shapes import field_shapes

_MEDIA_TYPES = {"media_type", "mime_type", "mimeType", "mediaType"}


@dataclass(frozen=True)
class _Unread:
    """Hides from the detectors what is not text: an id, or the bytes of an image."""

    value: Any


def placeholder(message: Message, text: str = MARKER) -> Message:
    """Stands in the log for a message that is not kept, so that the others keep their numbers."""
    return {"role": role_of(message), "content": text}


def require_kept_name(caller: Caller, proposal: Proposal) -> None:
    """A name that lost a part would find none of its memories again."""
    name = proposal.fields["episode"]
    if redact(decide(caller.tenant.write_policy, proposal).fields["episode"], SECRETS) != name:
        raise Invalid(
            "The write policy would redact an id that names the conversation. Use another.",
            code="policy_rejected",
        )


def screened(
    caller: Caller, proposal: Proposal, message: Message, writes: Sequence[Screened]
) -> Message:
    """The message as the run may keep it. `writes` are its memories, the whole message first.

    `proposal` has what the request gives every message. The policy sees each as an episode.
    """
    if writes and writes[0].decision.verdict == "reject":
        return placeholder(message)
    policy, parts = caller.tenant.write_policy, parts_of(message)
    decisions = [write.decision for write in writes]
    fields = {"message": _masked(message, "message")}
    if not (
        writes
        and message.keys() == {"role", "content"}
        and isinstance(message["content"], str)
        and message["content"] == writes[0].proposal.fields["content"]
    ):
        sources = {part.source for part in parts}
        source: Source = "tool" if "tool" in sources else "user" if "user" in sources else "model"
        source = writes[0].draft.source if writes and source != "tool" else source
        said = {"content": "\n".join(part.text for part in parts), "speaker": role_of(message)}
        whole = replace(
            proposal,
            source=source,
            promoted=source == "user",
            fields={**proposal.fields, **said, **fields},
        )
        decisions.append(decide(policy, whole))
        if decisions[-1].verdict == "reject":
            return placeholder(message)
    rules = {r.rule for decision in decisions for r in decision.reasons if r.action == "redact"}
    if targets := {t for rule in policy.rules if rule.name in rules for t in rule.targets}:
        message = _unmasked(redact_field(fields, "message", targets))
        # A secret may show only where two blocks of text meet.
        if writes and len(parts) > 1 and own_text(message) != writes[0].draft.fields["content"]:
            message = placeholder(message, writes[0].draft.fields["content"])
    refused = [w.draft.fields["content"] for w in writes if w.decision.verdict == "reject"]
    if refused:
        message = apply(message, Quotes(refused).find(message, "message", forced=True))
    return message


def _masked(value: Any, shape: Shape) -> Any:
    if shape == "fixed" or (isinstance(value, str) and _is_data_url(value)):
        return _Unread(value)
    if isinstance(value, list):
        return [_masked(item, shape) for item in value]
    if not isinstance(value, dict):
        return value
    shapes = {**field_shapes(value, shape)}
    if any(not str(value[name]).startswith("text/") for name in _MEDIA_TYPES & value.keys()):
        shapes["data"] = "fixed"
    return {name: _masked(member, shapes.get(name, "data")) for name, member in value.items()}


def _unmasked(value: Any) -> Any:
    if isinstance(value, list):
        return [_unmasked(item) for item in value]
    if isinstance(value, dict):
        return {name: _unmasked(member) for name, member in value.items()}
    return value.value if isinstance(value, _Unread) else value


def _is_data_url(text: str) -> bool:
    return text.startswith("data:") and ";base64," in text[:200] and " " not in text
