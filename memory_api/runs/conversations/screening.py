"""Take out of a conversation's log whatever the write policy redacts or rejects."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

from memory_api.core.chat_messages import Message, parts_of, role_of
from memory_api.core.errors import Invalid
from memory_api.memory.screen import Screened
from memory_api.runs.conversations.wording import masked, said_by, said_without, unmasked
from memory_api.runs.promotion.episodes import own_text
from memory_api.store.caller import Caller
from policies.access import Source
from policies.detectors import SECRETS, detect, redact
from policies.rules import WritePolicy
from policies.screening import redact_field, screen
from policies.write import Decision, Proposal, decide
from retention.quotes import MARKER, Quotes, apply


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
    fields = {"message": masked(message, "message")}
    if not (
        writes
        and message.keys() == {"role", "content"}
        and isinstance(message["content"], str)
        and message["content"] == writes[0].proposal.fields["content"]
    ):
        source = writes[0].draft.source if writes else None
        decisions.append(decide(policy, _whole(proposal, message, fields, source)))
        if decisions[-1].verdict == "reject":
            return placeholder(message)
    if targets := _targets(policy, decisions):
        message = unmasked(redact_field(fields, "message", targets))
        # A secret may show only where two blocks of text meet.
        if writes and len(parts) > 1 and own_text(message) != writes[0].draft.fields["content"]:
            message = placeholder(message, writes[0].draft.fields["content"])
    refused = [w.draft.fields["content"] for w in writes if w.decision.verdict == "reject"]
    if refused:
        message = apply(message, Quotes(refused).find(message, "message", forced=True))
    return message


def without_secrets(
    caller: Caller, proposal: Proposal, message: Message, source: Source | None
) -> tuple[str, str]:
    """What it says, less what the policy would not keep, and less all secrets."""
    fields, said = {"message": masked(message, "message")}, said_by(message)
    is_plain = message.keys() == {"role", "content"} and message["content"] == said
    if not (detect(said) or (not is_plain and screen(fields))):
        return said, said

    policy = caller.tenant.write_policy
    decision = decide(policy, _whole(proposal, message, fields, source))
    targets = _targets(policy, [decision]) if decision.verdict != "reject" else SECRETS
    strictest = said_without(message, SECRETS)
    return strictest if targets == SECRETS else said_without(message, targets), strictest


def _whole(
    proposal: Proposal, message: Message, fields: dict[str, Any], source: Source | None
) -> Proposal:
    """`source` is that of the message's episode, if it has one."""
    parts = parts_of(message)
    sources = {part.source for part in parts}
    source = "tool" if "tool" in sources else source or ("user" if "user" in sources else "model")
    said = {"content": "\n".join(part.text for part in parts), "speaker": role_of(message)}
    fields = {**proposal.fields, **said, **fields}
    return replace(proposal, source=source, promoted=source == "user", fields=fields)


def _targets(policy: WritePolicy, decisions: Sequence[Decision]) -> Collection[str]:
    rules = {r.rule for decision in decisions for r in decision.reasons if r.action == "redact"}
    return {target for rule in policy.rules if rule.name in rules for target in rule.targets}
