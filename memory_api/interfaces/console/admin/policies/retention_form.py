"""Make a retention rule from its form, and fill the form from a rule."""

import re
from typing import Any

from memory_api.interfaces.console.admin import typed_names
from memory_api.interfaces.console.admin.policies import wording
from memory_api.interfaces.console.admin.policies.retention_words import CHOICES, RECORDS
from memory_api.interfaces.console.forms import Fields
from memory_api.interfaces.console.mistakes import Mistake
from retention.durations import LONGEST_YEARS, DurationError, parse_duration
from retention.rules import APPLIES_ONLY_TO, LONGEST_NAME, LONGEST_OWNER, is_name

_EFFECTS = {
    "max_age": "delete after",
    "max_idle": "delete if unused for",
    "archive_after": "take out of search after",
    "review_after": "ask for a second look after",
}
_UNITS = {"hours": "PT{}H", "days": "P{}D", "weeks": "P{}W", "months": "P{}M", "years": "P{}Y"}
_LISTS = ("tags", "owners")

OPTIONS = {
    "unit": [(unit, unit) for unit in _UNITS],
    **{
        name: wording.options(words)
        for name, words in {"records": RECORDS, "effect": _EFFECTS, **CHOICES}.items()
    },
}
_YEAR = {"amount": "1", "unit": "years"}
STARTERS = {
    "episodes": ("Delete old chat messages", {"kinds": "episode", "amount": "90"}),
    "unused": ("Delete what goes unused", {"effect": "max_idle", **_YEAR}),
    "guesses": (
        "Archive unconfirmed memories",
        {"effect": "archive_after", "trust": "unconfirmed", **_YEAR},
    ),
    "versions": ("Delete earlier versions", {"records": "old_revision", **_YEAR}),
}


def rule_from(form: Fields) -> dict[str, Any]:
    """Without a name, which depends on the policy that it joins."""
    records = wording.chosen(form, "records", RECORDS)
    effect = wording.chosen(form, "effect", _EFFECTS)
    given = {name: wording.ticked(form, name, offered) for name, offered in CHOICES.items()}
    given |= {name: typed_names.names(form, name) for name in _LISTS}
    match = {name: values for name, values in given.items() if values}
    if records not in APPLIES_ONLY_TO.get(effect, RECORDS):
        mend = "Choose “Delete after”, or other records."
        raise Mistake("effect", f"This cannot be done to {RECORDS[records]}. {mend}")
    for name, values in match.items():
        if records not in APPLIES_ONLY_TO.get(name, RECORDS):
            raise Mistake(name, "Only memories have this. Clear it, or apply the rule to memories.")
        if max(map(len, values)) > LONGEST_OWNER:
            raise Mistake(name, f"A line is too long. Use at most {LONGEST_OWNER} characters.")
    if match.get("trust") == ["stated"] and "user" not in match.get("sources", ["user"]):
        raise Mistake(
            "trust", "Only a user’s own words are stated. Tick that source, or clear this."
        )
    return {"match": {"records": [records], **match}, effect: _duration(form)}


def check_name(name: str) -> None:
    if not is_name(name):
        raise Mistake("name", f"Write plain text of at most {LONGEST_NAME} characters.")


def suggested_name(form: Fields) -> str:
    verb = {"archive_after": "archive", "review_after": "review"}.get(form["effect"], "expire")
    about = [value for name in CHOICES for value in form.getlist(name) if value]
    return "-".join([verb, *(about[:2] or [form["records"].replace("_", "-")])])


def fields_of(rule: dict[str, Any]) -> Fields | None:
    """None if the form cannot say all that the rule does."""
    match = {"records": ["memory"], **rule.get("match", {})}
    effect, *further = (name for name in _EFFECTS if rule.get(name))
    names = [name for field in _LISTS for name in match.get(field, ())]
    if further or match["records"][1:] or not all(map(typed_names.is_plain, names)):
        return None
    pairs = [(name, value) for name in ("records", *CHOICES) for value in match.get(name, ())]
    pairs += ((name, "\n".join(match.get(name, ()))) for name in _LISTS)
    for unit, shape in _UNITS.items():
        if amount := re.fullmatch(shape.format("([1-9][0-9]{0,5})"), rule[effect]):
            return Fields([*pairs, ("effect", effect), ("amount", amount[1]), ("unit", unit)])
    return None


def _duration(form: Fields) -> str:
    amount = wording.whole_number(form, "amount")
    text = _UNITS[wording.chosen(form, "unit", _UNITS)].format(amount)
    try:
        parse_duration(text)
    except DurationError:
        raise Mistake("amount", f"This is too long. Give at most {LONGEST_YEARS} years.") from None
    return text
