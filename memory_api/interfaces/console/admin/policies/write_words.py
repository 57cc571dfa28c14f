"""A write rule as a sentence."""

from collections.abc import Iterable
from typing import Any

from memory_api.interfaces.console.admin.policies import terms
from memory_api.interfaces.console.admin.policies.terms import Term
from memory_api.interfaces.console.admin.policies.wording import (
    KINDS,
    SOURCES,
    capital,
    listed,
    quoted,
)
from policies.detectors.names import DETECTORS
from policies.expressions import Node, UnknownSyntax, parse

# In the order of the form's boxes.
FINDINGS = {
    "email": "e-mail addresses",
    "phone": "phone numbers",
    "credential": "passwords and keys",
    "identifier": "card, bank and ID numbers",
    "card": "card numbers",
    "sensitive": "health, religion, sexuality, party or union details",
    "diagnosis": "a diagnosis",
    "order": "orders to the agent",
    "contact": "contact details",
}
_VERDICTS = {
    "review": "hold {} for review",
    "reject": "refuse {}",
    "store": "store {}, unless another rule objects",
}
# What is said when a term holds, and when it does not.
_TERMS = {
    "source": ("it is {}", "it is not {}"),
    "kind": ("it is {}", "it is not {}"),
    "sensitivity": ("it is marked {}", "it is not marked {}"),
    "role": ("its writer’s role is {}", "its writer’s role is not {}"),
    "owner": ("its owner is {}", "its owner is not {}"),
    "prefixes": ("its owner’s name begins with {}", "its owner’s name does not begin with {}"),
    "findings": ("it contains {}", "it does not contain {}"),
    "tags": ("it is tagged {}", "it is not tagged {}"),
    "subjects": ("it is about {}", "it is not about {}"),
    "words": ("its text mentions {}", "its text does not mention {}"),
    "exact_text": ("its text has exactly {}", "its text does not have exactly {}"),
    "pattern": ("its text matches the pattern {}", "its text does not match the pattern {}"),
    "longer_than": ("its text is over {} characters", "its text is at most {} characters"),
    "promoted": ("it is taken from a run", "it is not taken from a run"),
    "rewords_user": ("it rewords a user’s message", "it does not reword a user’s message"),
    "from_other_owner": (
        "it is made from another owner’s memory",
        "it is not made from another owner’s memory",
    ),
}


def sentence(rule: dict[str, Any]) -> str:
    """For a rule that has been checked. A condition of no common shape is quoted as it is."""
    try:
        parts = conditions(rule)
        said = [_said(part, is_nested=len(parts) > 1) for part in parts]
    except (UnknownSyntax, RecursionError):
        said = [None]
    if not said:
        return f"{capital(_action(rule, 'every write'))}."
    plain = [words for words in said if words]
    condition = " and ".join(plain) if plain == said else f"“{rule['when'].strip()}” is true"
    return f"If {condition}, {_action(rule, 'it')}."


def targets(rule: dict[str, Any]) -> list[str]:
    return [*rule.get("categories", ()), *rule.get("detectors", ())]


def conditions(rule: dict[str, Any]) -> list[Node]:
    """What must all hold, less what goes without saying: that a redaction finds something."""
    tree = parse(rule["when"])
    return [
        part
        for part in (tree.args if tree.op == "&&" else (tree,))
        if part != Node("literal", "true") and not _is_implied(terms.read(part), targets(rule))
    ]


def _is_implied(term: Term | None, redacted: list[str]) -> bool:
    if term is None or term.subject != "findings" or term.is_negated or not redacted:
        return False
    return all({name, DETECTORS.get(name)} & set(term.values) for name in redacted)


def _action(rule: dict[str, Any], what: str) -> str:
    if rule["action"] == "redact":
        return f"remove {', and '.join(_findings(targets(rule)))} from {what}"
    if rule["action"] == "label":
        return f"mark {what} as at least {rule['sensitivity']}"
    return _VERDICTS[rule["action"]].format(what)


def _said(node: Node, *, is_nested: bool) -> str | None:
    if term := terms.read(node):
        return _TERMS[term.subject][term.is_negated].format(_values(term))
    if node.op == "!":
        inner = _said(node.args[0], is_nested=True)
        return inner and f"it is not so that {inner}"
    if node.op not in ("&&", "||"):
        return None
    parts = [words for part in node.args if (words := _said(part, is_nested=True))]
    if len(parts) < len(node.args):
        return None
    joined = (" and " if node.op == "&&" else " or ").join(parts)
    return f"({joined})" if is_nested else joined


def _values(term: Term) -> str:
    if not term.values or term.subject == "longer_than":
        return "".join(term.values)
    if term.subject == "findings":
        return ", or ".join(_findings(term.values))
    words = {"source": SOURCES, "kind": KINDS}.get(term.subject)
    return listed(words[value] for value in term.values) if words else quoted(term.values)


def _findings(names: Iterable[str]) -> list[str]:
    return [FINDINGS.get(name, f"what the detector “{name}” finds") for name in names]
