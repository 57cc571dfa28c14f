"""A write policy: named rules, read from a YAML or JSON document."""

import re
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.resources import files
from typing import Any

import yaml

from policies.conditions import Condition, ConditionError
from policies.detectors import SECRETS, Category
from policies.detectors.names import DETECTORS

SHIPPED_POLICIES = ("default", "strict", "relaxed")
ACTIONS = ("redact", "label", "review", "reject", "store")
SENSITIVITIES = ("normal", "personal", "restricted")
MAX_RULES = 100
# Named by a decision when no rule of the policy stores, holds or rejects the write.
FALLBACK_RULE = "no_rule_objects"
REDACTABLE = ("credential", "identifier", "contact")

NAME = re.compile(r"\w[\w .:-]{0,63}")
MAX_DESCRIPTION = 500
_COMMON_FIELDS = ("name", "description", "when", "action")
_ACTION_FIELDS = {"redact": ("categories", "detectors"), "label": ("sensitivity",)}


class PolicyError(ValueError):
    """A policy that is refused. `position` counts rules from 1; None means the whole document."""

    def __init__(self, cause: str, position: int | None = None, rule: str | None = None) -> None:
        place = "The policy" if position is None else f"Rule {position}"
        super().__init__(f"{place} ({rule}): {cause}" if rule else f"{place}: {cause}")
        self.cause = cause
        self.position = position
        self.rule = rule


@dataclass(frozen=True)
class Rule:
    name: str
    when: Condition
    action: str
    description: str = ""
    categories: frozenset[Category] = frozenset()
    sensitivity: str = "normal"
    detectors: frozenset[str] = frozenset()

    @property
    def targets(self) -> frozenset[str]:
        """The categories and detectors whose findings it redacts."""
        return self.detectors | self.categories

    @property
    def document(self) -> dict[str, Any]:
        document: dict[str, Any] = {"name": self.name}
        if self.description:
            document["description"] = self.description
        document |= {"when": self.when.source, "action": self.action}
        if self.categories:
            document["categories"] = sorted(self.categories)
        if self.detectors:
            document["detectors"] = sorted(self.detectors)
        if self.action == "label":
            document["sensitivity"] = self.sensitivity
        return document


@dataclass(frozen=True)
class WritePolicy:
    rules: tuple[Rule, ...]

    @property
    def document(self) -> dict[str, Any]:
        """Plain JSON that parses to the same policy."""
        return {"rules": [rule.document for rule in self.rules]}

    @cached_property
    def variables(self) -> frozenset[str]:
        """The CEL variables that any rule reads."""
        return frozenset(name for rule in self.rules for name in rule.when.variables)


def parse_policy(document: Any) -> WritePolicy:
    """Check and compile parsed YAML or JSON. Raises PolicyError at the first fault."""
    if not isinstance(document, dict) or not isinstance(document.get("rules"), list):
        raise PolicyError("must be an object with a list of `rules`")
    if unknown := _unknown_field(document, ("rules",)):
        raise PolicyError(f"`{unknown}` is not a field of a policy")
    if len(document["rules"]) > MAX_RULES:
        raise PolicyError(f"has more than {MAX_RULES} rules")
    rules: dict[str, Rule] = {}
    for position, entry in enumerate(document["rules"], start=1):
        rule = _parse_rule(entry, position)
        if rule.name in rules or rule.name == FALLBACK_RULE:
            raise PolicyError("`name` is already taken", position, rule.name)
        rules[rule.name] = rule
    return WritePolicy(tuple(rules.values()))


@cache
def shipped_policy(name: str) -> WritePolicy:
    if name not in SHIPPED_POLICIES:
        raise PolicyError(f"the shipped policies are {', '.join(SHIPPED_POLICIES)}")
    text = files("policies").joinpath(f"{name}.yaml").read_text(encoding="utf-8")
    return parse_policy(yaml.safe_load(text))


def _parse_rule(entry: Any, position: int) -> Rule:
    if not isinstance(entry, dict):
        raise PolicyError("must be an object", position)
    name = entry.get("name")
    if not isinstance(name, str) or not NAME.fullmatch(name):
        raise PolicyError("`name` must be 1 to 64 letters, digits, spaces or `_.:-`", position)

    def refusal(cause: str) -> PolicyError:
        return PolicyError(cause, position, name)

    action = entry.get("action")
    if action not in ACTIONS:
        raise refusal(f"`action` must be one of {', '.join(ACTIONS)}")
    if unknown := _unknown_field(entry, _COMMON_FIELDS + _ACTION_FIELDS.get(action, ())):
        raise refusal(f"`{unknown}` is not a field of a {action} rule")

    description = entry.get("description", "")
    if not (isinstance(description, str) and description.strip().isprintable()):
        raise refusal("`description` must be one line of text")
    if len(description) > MAX_DESCRIPTION:
        raise refusal(f"`description` is longer than {MAX_DESCRIPTION} characters")

    if cause := _fault_in_targets(entry):
        raise refusal(cause)
    categories = entry.get("categories", () if "detectors" in entry else SECRETS)

    if action == "label" and entry.get("sensitivity") not in SENSITIVITIES:
        raise refusal(f"`sensitivity` must be one of {', '.join(SENSITIVITIES)}")

    source = entry.get("when")
    if isinstance(source, bool):  # YAML reads an unquoted `true` before CEL can.
        source = str(source).lower()
    if not isinstance(source, str):
        raise refusal("`when` must be a CEL expression")
    try:
        condition = Condition(source)
    except ConditionError as error:
        raise refusal(f"`when` {error}") from None

    return Rule(
        name,
        condition,
        action,
        description.strip(),
        frozenset(categories if action == "redact" else ()),
        entry.get("sensitivity", "normal"),
        frozenset(entry.get("detectors", ())),
    )


def _fault_in_targets(entry: dict[Any, Any]) -> str | None:
    for field in ("categories", "detectors"):
        if field in entry and not (isinstance(entry[field], list) and entry[field]):
            return f"`{field}` must be a list that is not empty"
    if any(category not in REDACTABLE for category in entry.get("categories", ())):
        allowed = ", ".join(REDACTABLE)
        return f"`categories` may hold only {allowed}; one such as `email` goes in `detectors`"
    if any(DETECTORS.get(str(name)) not in REDACTABLE for name in entry.get("detectors", ())):
        return f"`detectors` may hold only those of {', '.join(REDACTABLE)}, such as `email`"
    return None


def _unknown_field(entry: dict[Any, Any], known: tuple[str, ...]) -> str | None:
    return next(
        (ascii(field).strip("'")[:64] or "''" for field in entry if field not in known), None
    )
