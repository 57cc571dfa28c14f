"""Find credentials, identifiers, contacts, sensitive traits and orders, in linear time."""

from collections.abc import Collection
from dataclasses import replace

from policies.detectors.assignments import find_assignments, find_secret_member
from policies.detectors.bank_accounts import find_bank_accounts
from policies.detectors.contacts import find_emails, find_phones
from policies.detectors.finding import Category, Finding
from policies.detectors.identifiers import find_identifiers, has_long_number
from policies.detectors.key_formats import find_keys
from policies.detectors.keyword_gate import find_by_keyword
from policies.detectors.members import NAME_LENGTH, find_in_members, lead_of
from policies.detectors.orders import find_orders
from policies.detectors.reading import Reading
from policies.detectors.secret_values import PLACEHOLDER
from policies.detectors.seed_phrases import find_bare_seed_phrases

__all__ = [
    "OF_MEANING",
    "PLACEHOLDER",
    "SECRETS",
    "Category",
    "Finding",
    "detect",
    "redact",
    "redact_credentials",
]

SECRETS: frozenset[Category] = frozenset({"credential", "identifier"})
# These mark what a text says, where the others mark a value that could be cut out of it.
OF_MEANING: frozenset[Category] = frozenset({"order", "sensitive"})

_SHORTEST_FINDING = 6
_MOST_PASSES = 8


def detect(text: str, name: str = "") -> list[Finding]:
    """All findings, in the order of the text. Only orders and traits overlap others.

    `name` is the key under which the text stands in an object. It is read as the words before it.
    """
    if not name:
        return _detect(text)
    name = name[-NAME_LENGTH:]
    lead = lead_of(name)
    findings = [
        replace(finding, start=max(0, finding.start - len(lead)), end=finding.end - len(lead))
        for finding in _detect(lead + text)
        if finding.end > len(lead)
    ]
    if whole := find_secret_member(name, text):
        return [whole, *(finding for finding in findings if finding.category in OF_MEANING)]
    return findings


def redact(text: str, targets: Collection[str], name: str = "") -> str:
    """Replace the findings of these categories and detectors with the placeholder."""
    # A replacement can bring a number within reach of the word that names it, so look again.
    for _ in range(_MOST_PASSES):
        kept, position = [], 0
        for finding in detect(text, name):
            if finding.is_among(targets):
                kept.append(text[position : finding.start])
                position = max(position, finding.end)
        if not kept:
            break
        text = PLACEHOLDER.join([*kept, text[position:]])
    return text


def redact_credentials(text: str) -> str:
    """Replace credentials and identifiers, and leave every other character as it is."""
    return redact(text, SECRETS)


def _detect(text: str) -> list[Finding]:
    if len(text) < _SHORTEST_FINDING:
        return []
    reading = Reading(text)
    found = _values_and_traits(reading)
    traits = [finding for finding in found if finding.category == "sensitive"]
    values = [finding for finding in found if finding.category != "sensitive"]
    values += (f for f in find_in_members(reading, _values_and_traits) if f.category in SECRETS)
    findings = [*_without_overlaps(values), *find_orders(reading), *traits]
    return sorted(map(reading.in_original, findings), key=lambda finding: finding.start)


def _values_and_traits(reading: Reading) -> list[Finding]:
    found = [*find_keys(reading), *find_assignments(reading), *find_by_keyword(reading)]
    found += find_bare_seed_phrases(reading)
    contacts = [*find_emails(reading)]
    if has_long_number(reading):
        found += [*find_identifiers(reading), *find_bank_accounts(reading)]
        contacts += find_phones(reading)
    return found + contacts


def _without_overlaps(findings: list[Finding]) -> list[Finding]:
    """Join overlapping secrets, so that no part of one is left. A contact gives way to a secret."""
    kept: list[Finding] = []
    for finding in sorted(findings, key=lambda finding: finding.start):
        if not kept or finding.start >= kept[-1].end:
            kept.append(finding)
        elif finding.category in SECRETS and kept[-1].category not in SECRETS:
            kept[-1] = finding
        elif finding.category in SECRETS:
            kept[-1] = replace(kept[-1], end=max(kept[-1].end, finding.end))
    return kept
