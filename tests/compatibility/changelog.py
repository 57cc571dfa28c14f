"""Which breaking changes CHANGELOG.md declares for a release."""

import re

from tests.compatibility.places import CHANGELOG


def undeclared(breaks, changelog=None, release="Unreleased"):
    """The breaks that no item of that release quotes together with an upgrade step.

    Other releases' items do not count, or they would excuse the same break a second time.
    """
    text = CHANGELOG.read_text() if changelog is None else changelog
    section = _section(_section(text, f"## {release}"), "### Breaking changes")
    declared = set()
    for item in re.findall(r"^- .*(?:\n+ .*)*", section, re.MULTILINE):
        description, _, step = " ".join(item.split()).partition("Upgrade:")
        if re.search(r"\w", step):
            declared.update(re.findall(r"`([^`]+)`", description))
    return [change for change in breaks if change not in declared]


def _section(text, heading):
    """The text under a heading, up to the next one of the same level."""
    level = heading.split()[0]
    found = re.search(
        rf"^{re.escape(heading)}$(.*?)(?=^{level} |\Z)", text, re.MULTILINE | re.DOTALL
    )
    return found[1] if found else ""
