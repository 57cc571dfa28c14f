"""Shorthands for the pages of the policies."""

from collections import defaultdict

from tests.harness.admin_pages import ADMIN, Markup
from tests.harness.api import ok

WRITE, RETENTION = f"{ADMIN}/policies/write", f"{ADMIN}/policies/retention"


def propose(browser, editor, **fields):
    """Send the form of one rule."""
    usual = {"records": "memory", "effect": "max_age", "amount": "30", "unit": "days"}
    given = (usual if editor == RETENTION else {}) | fields
    return browser.submit(f"{editor}/preview", change="rule", **given)


def hidden(page):
    fields = defaultdict(list)
    for _, attributes in Markup(page).elements:
        if attributes.get("type") == "hidden" and attributes["name"] != "csrf_token":
            fields[attributes["name"]].append(attributes["value"])
    return fields


def save(browser, editor, preview, **ticked):
    return browser.submit(f"{editor}/save", **hidden(preview), **ticked)


def rules(admin, kind):
    return {rule["name"]: rule for rule in ok(admin.get(f"/v1/policies/{kind}"))["rules"]}
