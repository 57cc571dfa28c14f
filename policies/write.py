"""Decide what becomes of a write: stored, held for review or rejected, and in what form.

Every rule is evaluated against the write as it was sent. Redactions and labels add up, and the
sternest verdict wins, so the order of rules cannot open a gap.
"""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, Literal

from policies.conditions import bind
from policies.detectors import Finding
from policies.rules import FALLBACK_RULE, SENSITIVITIES, Rule, WritePolicy
from policies.screening import has_substance, redact_field, screen

Verdict = Literal["store", "review", "reject"]

# Redacted, these would stop telling one slot, source, person or purpose from another.
_IDENTIFYING_FIELDS = ("key", "namespace", "origin", "subjects", "readers", "purposes")
_BODY_FIELDS = ("content", "value")
# What a rule sees of a field that is left out, so that it need not test for null.
_EMPTY_FIELDS: dict[str, Any] = {
    **dict.fromkeys(("content", "key", "ref", "speaker", "episode", "origin"), ""),
    **{"tags": [], "subjects": [], "metadata": {}, "value": None},
}


@dataclass(frozen=True)
class Proposal:
    """A write that waits for a decision. `fields` holds all that the caller set, as JSON values."""

    owner: str
    role: str
    kind: str
    source: str
    sensitivity: str
    fields: dict[str, Any]
    promoted: bool = False
    rewords_user: bool = False
    from_other_owner: bool = False


@dataclass(frozen=True)
class Reason:
    """What one rule did. `detail` names detectors, counts and fields, and never content."""

    rule: str
    action: str
    detail: str


@dataclass(frozen=True)
class Decision:
    verdict: Verdict
    reasons: tuple[Reason, ...]
    fields: dict[str, Any]
    sensitivity: str


def decide(policy: WritePolicy, proposal: Proposal) -> Decision:
    found = screen(proposal.fields)
    facts = bind({name: _fact(name, proposal, found) for name in policy.variables})
    reasons: list[Reason] = []
    redactions: list[Rule] = []
    sensitivity = proposal.sensitivity

    for rule in policy.rules:
        holds = rule.when.holds(facts)
        if holds is False:
            continue
        if holds is None:
            reasons.append(Reason(rule.name, "review", "The rule could not be evaluated."))
        # A rule that failed still redacts or labels: what waits for review is kept too.
        if rule.action == "redact":
            redactions.append(rule)
        elif rule.action == "label":
            sensitivity = max(sensitivity, rule.sensitivity, key=SENSITIVITIES.index)
            reasons.append(_reason(rule, f"Labelled at least {rule.sensitivity}.", found))
        elif holds:
            reasons.append(_reason(rule, "The rule's condition holds.", found))

    fields = dict(proposal.fields)
    if redactions:
        targets = {target for rule in redactions for target in rule.targets}
        for field in _fields_with(found, targets):
            fields[field] = redact_field(proposal.fields, field, targets)
        reasons[:0] = filter(None, (_redaction(rule, found, fields) for rule in redactions))

    verdict, reasons = _conclude(reasons)
    return Decision(verdict, tuple(reasons), fields, sensitivity)


def _fact(name: str, proposal: Proposal, found: dict[str, list[Finding]]) -> Any:
    if name == "detected":
        return sorted({finding.category for findings in found.values() for finding in findings})
    if name == "detectors":
        return sorted({finding.detector for findings in found.values() for finding in findings})
    if name == "key_namespace":  # CEL reserves the word `namespace`.
        return proposal.fields.get("namespace") or []
    if name in _EMPTY_FIELDS:
        value = proposal.fields.get(name)
        return _EMPTY_FIELDS[name] if value is None else value
    return getattr(proposal, name)


def _reason(rule: Rule, default: str, found: dict[str, list[Finding]]) -> Reason:
    detail = rule.description or default
    if found and rule.when.variables & {"detected", "detectors"}:
        detail += f" Found {_tally(found)}."
    return Reason(rule.name, rule.action, detail)


def _redaction(
    rule: Rule, found: dict[str, list[Finding]], redacted: dict[str, Any]
) -> Reason | None:
    """Report a redaction, or reject the write if it is of no use once redacted."""
    touched = _fields_with(found, rule.targets)
    if not touched:
        return None
    if identifying := {field: touched[field] for field in _IDENTIFYING_FIELDS if field in touched}:
        detail = f"Found {_tally(identifying)}, which would identify nothing once redacted."
        return Reason(rule.name, "reject", detail)
    body = [redacted.get(field) for field in _BODY_FIELDS]
    if any(field in touched for field in _BODY_FIELDS) and not has_substance(body):
        return Reason(rule.name, "reject", f"Found {_tally(touched)}, and nothing else to keep.")
    return Reason(rule.name, "redact", f"Redacted {_tally(touched)}.")


def _fields_with(
    found: dict[str, list[Finding]], targets: Collection[str]
) -> dict[str, list[Finding]]:
    return {
        field: chosen
        for field, findings in found.items()
        if (chosen := [finding for finding in findings if finding.is_among(targets)])
    }


def _tally(found: dict[str, list[Finding]]) -> str:
    counts = Counter((finding.detector, field) for field in found for finding in found[field])
    return ", ".join(f"{count} {name} in {field}" for (name, field), count in counts.items())


def _conclude(reasons: list[Reason]) -> tuple[Verdict, list[Reason]]:
    """Pick the strictest verdict, and keep the reasons that apply under it."""
    actions = {reason.action for reason in reasons}
    if "reject" in actions:
        return "reject", [reason for reason in reasons if reason.action == "reject"]
    if "review" in actions:
        return "review", [reason for reason in reasons if reason.action != "store"]
    if "store" in actions:
        return "store", reasons
    return "store", [*reasons, Reason(FALLBACK_RULE, "store", "No rule holds or rejects it.")]
