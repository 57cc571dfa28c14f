"""Take a secret out of the messages that have it with nothing beside it to say what it is.

An assistant repeats the password that it was told, and a user answers its question with one word.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from memory_api.core.chat_messages import Message, parts_of, role_of, user_text
from policies.detectors import PLACEHOLDER, SECRETS, detect
from policies.rules import WritePolicy
from policies.write import Proposal, decide
from retention.json_text import Range
from retention.quotes import apply, spans_of

_SHORTEST = 4
_MOST = 200
_ASKS = re.compile(
    r"\b(?:what(?:['’]s| is| was)|enter|type|give|tell|send|share|provide|confirm)(?: me| us)?"
    r" (?:your|the)(?: [\w-]+){0,2} (password|passcode|passphrase|pin)\b",
    re.IGNORECASE,
)


def redacted(
    policy: WritePolicy, proposal: Proposal, before: Sequence[Message], new: Sequence[Message]
) -> list[Message]:
    """The `new` messages, less what the policy would not keep of them or of those `before`."""
    found: dict[str, None] = {}
    for text in _texts([*before, *new]):
        if secrets := [text[f.start : f.end] for f in detect(text) if f.category in SECRETS]:
            decision = decide(
                policy, replace(proposal, fields={**proposal.fields, "content": text})
            )
            kept = "" if decision.verdict == "reject" else decision.fields["content"]
            lost = (secret for secret in secrets if kept.count(secret) < text.count(secret))
            found |= {secret: None for secret in lost if len(secret) >= _SHORTEST}
    secrets = [*found][-_MOST:]
    # A plain word may mean something else in the user's other sentences.
    odd = [secret for secret in secrets if not secret.isalpha()]
    return [_without(m, odd if user_text(m) else secrets) for m in new]


def may_be_one(message: Message) -> bool:
    """Whether a user's whole message may be the secret that they were asked for."""
    words = user_text(message).split(maxsplit=1)
    return len(words) == 1 and any(map(str.isdigit, words[0]))


def _texts(messages: Sequence[Message]) -> Iterator[str]:
    asked = None
    for message in messages:
        text = "\n".join(part.text for part in parts_of(message))
        if asked and may_be_one(message):
            yield f"{asked[1]}: {user_text(message).strip()}"
        yield text
        asked = _ASKS.search(text) if role_of(message) == "assistant" else None


def _without(message: Message, secrets: Sequence[str]) -> Message:
    def unrecognized(text: str) -> Iterator[Range]:
        if not (present := [secret for secret in secrets if secret in text]):
            return
        # The policy decides on those that it sees, and may reject their message.
        seen = {at for f in detect(text) if f.category in SECRETS for at in range(f.start, f.end)}
        for secret in present:
            for place in re.finditer(rf"(?<![0-9A-Za-z]){re.escape(secret)}(?![0-9A-Za-z])", text):
                if place.start() not in seen:
                    yield place.span()

    spans = spans_of([unrecognized], message, "message") if secrets else []
    return apply(message, spans, PLACEHOLDER) if spans else message
