"""The admin's settings for single sign-on. Saving calls no provider."""

import secrets
from uuid import uuid4

import pytest

from tests.harness.admin_pages import ADMIN, Markup, words
from tests.harness.api import ok

PAGE, FORM = f"{ADMIN}/sign-on", f"{ADMIN}/sign-on/settings"
ISSUER = "https://id.example.com/staff"


def as_shown(page):
    """The one-line fields, as a browser would send them."""
    inputs = (a for _, a in Markup(page).elements if a.get("type") == "text")
    return {attributes["name"]: attributes["value"] for attributes in inputs}


def test_entra_needs_only_what_its_portal_shows(admin, as_admin):
    directory, blank = str(uuid4()), as_shown(as_admin.read(FORM, provider="entra"))
    wrong = as_admin.submit(FORM, **blank | {"directory": "common", "client_id": "app"})
    assert "not a directory’s ID" in words(wrong) and as_shown(wrong)["client_id"] == "app"
    as_admin.submit(FORM, **blank | {"directory": directory.upper(), "client_id": "app"})
    saved = ok(admin.get("/v1/oidc"))
    assert saved["issuer"] == f"https://login.microsoftonline.com/{directory}/v2.0"
    assert (saved["owner_claim"], saved["subject_claim"]) == ("oid", "oid")
    assert as_shown(as_admin.read(FORM))["directory"] == directory


@pytest.mark.parametrize(
    ("field", "typed", "mend"),
    [
        ("issuer", "http://id.example.com", "must use https"),
        ("issuer", "https://login.microsoftonline.com/common/v2.0", "by its ID"),
        ("client_id", "", "Fill this in"),
        ("shared_owners", "team:a, team:b", "its own line"),
        ("scopes", 'e"mail', "one word"),
        ("owner_claim", "", "Fill this in"),
    ],
)
def test_a_mistake_keeps_all_but_the_secret(admin, as_admin, field, typed, mend):
    secret = secrets.token_urlsafe()
    fields = {"issuer": ISSUER, "client_id": "app", "admin_roles": "stewards", field: typed}
    page = as_admin.submit(FORM, **fields, client_secret=secret)
    assert (page.request.method, page.status_code) == ("GET", 422)
    assert mend in page.text.partition(f'id="{field}-error"')[2].partition("</p>")[0]
    assert "stewards" in words(page) and secret not in page.text and "type it again" in page.text
    assert admin.get("/v1/oidc").status_code == 404


def test_a_change_keeps_the_secret_and_asks_before_it_renames_people(admin, as_admin):
    secret = secrets.token_urlsafe()
    ok(admin.put("/v1/oidc", json={"issuer": ISSUER, "client_id": "app", "client_secret": secret}))
    form = as_admin.read(FORM)
    assert secret not in form + as_admin.read(PAGE)
    fields = as_shown(form) | {"admin_roles": "cn=stewards,dc=example"}
    assert "cn=stewards,dc=example in roles is an admin" in words(as_admin.submit(FORM, **fields))
    assert ok(admin.get("/v1/oidc"))["has_client_secret"]

    fields["owner_claim"] = "email"
    assert "stay under the old ones" in words(as_admin.submit(FORM, **fields))
    assert ok(admin.get("/v1/oidc"))["owner_claim"] == "sub"
    as_admin.submit(FORM, **fields, rename="on", forget_secret="on")
    saved = ok(admin.get("/v1/oidc"))
    assert (saved["owner_claim"], saved["has_client_secret"]) == ("email", False)

    assert "It is not set up" in words(as_admin.submit(f"{PAGE}/remove"))
    assert admin.get("/v1/oidc").status_code == 404
