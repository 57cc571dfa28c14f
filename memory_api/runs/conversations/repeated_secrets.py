"""Take a secret out of the messages that have it with nothing beside it to say what it is.

An assistant repeats the password that it was told, and a user answers its question with one word.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from memory_api.core.chat_messages import Message, parts_of, role_of, tool_calls_of, user_text
from memory_api.runs.conversations.told_secrets import ToldSecrets
from policies.detectors import PLACEHOLDER, SECRETS, detect
from policies.rules import WritePolicy
from policies.screening import redact_field
from policies.write import Proposal, decide
from retention.json_text import Range
from retention.quotes import apply, spans_of
from retention.shapes import string_values

_SHORTEST = 4
_MOST = 200
_ASKS = re.compile(
    r"\b(?:what(?:['’]s| is| was)|enter|type|give|tell|send|share|provide|confirm)(?: me| us)?"
    r" (?:your|the)(?: [\w-]+){0,2} (password|passcode|passphrase|pin)\b",
    re.IGNORECASE,
)


def find(
    policy: WritePolicy, proposal: Proposal, messages: Sequence[Message], answers: Sequence[Message]
) -> list[str]:
    """The secrets that the policy would not keep of these messages. Each of `answers` is one."""
    words = (user_text(answer).strip() for answer in answers if may_be_one(answer))
    found = dict.fromkeys(word for word in words if len(word) >= _SHORTEST)
    for text in _texts(messages):
        if secrets := [text[f.start : f.end] for f in detect(text) if f.category in SECRETS]:
            decision = decide(
                policy, replace(proposal, fields={**proposal.fields, "content": text})
            )
            kept = "" if decision.verdict == "reject" else decision.fields["content"]
            lost = (secret for secret in secrets if kept.count(secret) < text.count(secret))
            # A last mark may have been the sentence's, and then a reply leaves it out.
            forms = (form for secret in lost for form in (secret, secret.rstrip("!?.")))
            found |= {form: None for form in forms if len(form) >= _SHORTEST}
    return [*found][-_MOST:]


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
        yield from (call.arguments for call in tool_calls_of(message))
        asked = _ASKS.search(text) if role_of(message) == "assistant" else None


def without(message: Message, secrets: Sequence[str], earlier: ToldSecrets) -> Message:
    if not (secrets or earlier):
        return message
    is_users = bool(user_text(message))

    def unrecognized(text: str) -> Iterator[Range]:
        places = [*_places(text, secrets), *earlier.found_in(text)]
        # A plain word may mean something else in the user's other sentences.
        if places := [(a, b) for a, b in places if not (is_users and text[a:b].isalpha())]:
            # The policy decides on those that it sees, and may reject their message.
            found = (each for each in detect(text) if each.category in SECRETS)
            seen = {at for each in found for at in range(each.start, each.end)}
            yield from (place for place in places if place[0] not in seen)

    if not (spans := spans_of([unrecognized], message, "message")):
        return message
    # It sees those too that a member's name gives away, as in a tool's input.
    screened = redact_field({"message": message}, "message", SECRETS)
    named = {value.path for value in string_values(screened) if value.text == PLACEHOLDER}
    paths = [value.path for value in string_values(message)]
    spans = [span for span in spans if paths[span.string] not in named]
    return apply(message, spans, PLACEHOLDER) if spans else message


def _places(text: str, secrets: Sequence[str]) -> Iterator[Range]:
    """In any case, since a reply may begin a sentence with one."""
    lower = text.lower()
    for secret in (secret for secret in secrets if secret.lower() in lower):
        word = rf"(?<![0-9A-Za-z])(?i:{re.escape(secret)})(?![0-9A-Za-z])"
        yield from (place.span() for place in re.finditer(word, text))
