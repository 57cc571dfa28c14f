"""Make a write rule from its form, and fill the form from a rule."""

from typing import Any

from memory_api.interfaces.console.admin import typed_names
from memory_api.interfaces.console.admin.policies import terms, wording, write_words
from memory_api.interfaces.console.admin.policies.terms import Term
from memory_api.interfaces.console.forms import Fields
from memory_api.interfaces.console.mistakes import Mistake
from policies.conditions import MAX_LENGTH
from policies.detectors.names import DETECTORS
from policies.expressions import UnknownSyntax
from policies.rules import MAX_DESCRIPTION, NAME, REDACTABLE

_ACTIONS = {
    "redact": "remove the ticked details",
    "review": "hold it for review",
    "reject": "refuse it",
    "personal": "mark it as personal",
    "restricted": "mark it as restricted",
}
_LABELS = ("personal", "restricted")
_BOXES = {"source": wording.SOURCES, "kind": wording.KINDS, "findings": write_words.FINDINGS}
_LISTS = ("words", "tags", "prefixes")
_FLAGS = ("promoted", "from_other_owner")

OPTIONS = {name: wording.options(words) for name, words in {"action": _ACTIONS, **_BOXES}.items()}
STARTERS = {
    "emails": ("Remove e-mail addresses", {"action": "redact", "findings": "email"}),
    "phones": ("Remove phone numbers", {"action": "redact", "findings": "phone"}),
    "health": ("Restrict diagnoses", {"action": "restricted", "findings": "diagnosis"}),
    "tools": ("Review what tools return", {"action": "review", "source": "tool"}),
    "topic": ("Refuse a topic", {"action": "reject", "words": "salary"}),
}


def rule_from(form: Fields) -> dict[str, Any]:
    """Without a name, which depends on the policy that it joins."""
    action = wording.chosen(form, "action", _ACTIONS)
    given = {name: wording.ticked(form, name, offered) for name, offered in _BOXES.items()}
    given |= {name: _list(form, name) for name in _LISTS}
    if form.get("longer_than", "").strip():
        given["longer_than"] = [wording.whole_number(form, "longer_than")]
    effect = _effect(action, given.pop("findings") if action == "redact" else [])
    parts = [Term(name, tuple(values)) for name, values in given.items() if values]
    parts += (Term(flag) for flag in _FLAGS if flag in form)
    if not parts and action == "reject":
        raise Mistake("findings", "This would refuse every write. Tick or fill in a condition.")
    when = " && ".join(map(terms.written, parts)) or "true"
    if len(when) > MAX_LENGTH:
        longest = max(_LISTS, key=lambda name: len(form.get(name, "")))
        raise Mistake(longest, "These are too many for one rule. Move some to a second rule.")
    return {**_description(form), "when": when, **effect}


def check_name(name: str) -> None:
    if not NAME.fullmatch(name):
        raise Mistake("name", "Use up to 64 letters, digits, spaces and dashes, or leave it empty.")


def suggested_name(form: Fields) -> str:
    about = [*form.getlist("findings"), *form.getlist("source"), *form.getlist("kind")]
    about += (name for name in (*_LISTS, *_FLAGS, "longer_than") if form.get(name))
    return "-".join([form["action"], *filter(None, about)][:3])


def fields_of(rule: dict[str, Any]) -> Fields | None:
    """None if the form cannot say all that the rule does."""
    action = rule["sensitivity"] if rule["action"] == "label" else rule["action"]
    try:
        found = [terms.read(part) for part in write_words.conditions(rule)]
    except (UnknownSyntax, RecursionError):
        return None
    if action == "redact":
        found.append(Term("findings", tuple(write_words.targets(rule))))
    plain = [term for term in found if term and _fits(term)]
    if action not in _ACTIONS or len({term.subject for term in plain}) < len(found):
        return None
    pairs = [("action", action), ("description", rule.get("description", ""))]
    for term in plain:
        values = term.values if term.subject in _BOXES else ["\n".join(term.values) or "on"]
        pairs += ((term.subject, value) for value in values)
    return Fields(pairs)


def _fits(term: Term) -> bool:
    if term.subject in _BOXES:
        return not term.is_negated and set(term.values) <= _BOXES[term.subject].keys()
    is_offered = term.subject in (*_LISTS, *_FLAGS, "longer_than")
    return is_offered and not term.is_negated and all(map(typed_names.is_plain, term.values))


def _list(form: Fields, field: str) -> list[str]:
    mend = {
        "words": "Write each form of the word in full.",
        "tags": "Write each tag in full.",
        "prefixes": "Leave it out: whatever follows the beginning is covered.",
    }
    return typed_names.names(form, field, mend[field])


def _effect(action: str, redacted: list[str]) -> dict[str, Any]:
    if action in _LABELS:
        return {"action": "label", "sensitivity": action}
    if action != "redact":
        return {"action": action}
    if not redacted:
        raise Mistake("findings", "Tick the details to remove.")
    for name in redacted:
        if DETECTORS.get(name, name) not in REDACTABLE:
            mend = "Untick it, or choose to hold, refuse or mark such a write."
            words = wording.capital(write_words.FINDINGS[name])
            raise Mistake("findings", f"“{words}” cannot be cut out of a text. {mend}")
    lists = {
        "categories": [name for name in redacted if name not in DETECTORS],
        "detectors": [name for name in redacted if name in DETECTORS],
    }
    return {"action": action} | {field: names for field, names in lists.items() if names}


def _description(form: Fields) -> dict[str, str]:
    text = " ".join(form.get("description", "").split())
    if len(text) > MAX_DESCRIPTION or not text.isprintable():
        raise Mistake("description", f"Write plain text of at most {MAX_DESCRIPTION} characters.")
    return {"description": text} if text else {}
