"""A retention rule as a sentence."""

from typing import Any

from memory_api.interfaces.console.admin.policies.wording import (
    KINDS,
    SOURCES,
    capital,
    listed,
    quoted,
)
from retention.durations import parse_duration

RECORDS = {
    "memory": "memories",
    "pending": "memories that wait for review",
    "old_revision": "earlier versions of memories",
    "run": "runs and chats, finished or not",
    "finished_run": "finished runs and chats",
    "context": "contexts shown to a model",
    "cache": "cached copies",
}
CHOICES = {
    "kinds": KINDS,
    "sources": SOURCES,
    "trust": {
        "confirmed": "confirmed by a person",
        "stated": "stated by the user",
        "unconfirmed": "unconfirmed",
    },
    "sensitivities": {name: f"marked {name}" for name in ("normal", "personal", "restricted")},
}
_NAMES = {"tags": "tagged", "owners": "owned by"}
_EFFECTS = {
    "review_after": "ask for a second look after {}",
    "archive_after": "take out of search after {}",
    "max_idle": "delete after {} without use",
    "max_age": "delete after {}",
}


def sentence(rule: dict[str, Any]) -> str:
    """For a rule that has been checked."""
    match = rule.get("match", {})
    subject = listed((RECORDS[record] for record in match.get("records", ["memory"])), "and")
    conditions = [
        *(
            listed(words[v] for v in match[name])
            for name, words in CHOICES.items()
            if name in match
        ),
        *(f"{words} {quoted(match[name])}" for name, words in _NAMES.items() if name in match),
    ]
    where = f", if {' and '.join(conditions)}" if conditions else ""
    effects = [
        words.format(parse_duration(rule[name]).in_words())
        for name, words in _EFFECTS.items()
        if rule.get(name)
    ]
    return f"{capital(subject)}{where}: {'; '.join(effects)}."
