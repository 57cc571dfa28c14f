import random
from urllib.parse import quote

import pytest

from memory_api.interfaces.console import cookies
from tests.harness.admin_pages import ADMIN, Markup, words
from tests.harness.api import ALICE
from tests.harness.console import link_for

HOLD = f"{ADMIN}/holds/new"


def test_a_refused_form_comes_back_by_a_redirect_with_what_was_typed(admin, as_admin, visitor):
    page = as_admin.submit(HOLD, owner="", reason="A dispute with <Zoë>.")
    assert (page.request.method, page.status_code) == ("GET", 422)
    assert 'id="owner-error" role="alert">Fill this in.' in page.text
    assert "A dispute with <Zoë>." in words(page) and "dispute" not in str(page.url)
    assert as_admin.get(page.url).text == page.text

    other = visitor()
    other.sign_in(admin.key)
    assert "dispute with" not in other.read(str(page.url))
    assert "-error" not in as_admin.read(f"{ADMIN}/keys/new?{page.url.query.decode()}")
    assert "-error" not in as_admin.read(HOLD, form="é")


def test_a_form_too_long_for_an_address_is_kept_too(as_admin):
    reason = random.Random(0).randbytes(6000).hex()
    page = as_admin.submit(HOLD, owner=ALICE, reason=reason)
    assert page.status_code == 422 and reason in page.text
    assert Markup(page).values("id", **{"aria-invalid": "true"}) == ["reason"]
    assert "default-src 'none'" in page.headers["content-security-policy"]


def test_an_error_page_does_not_speak_as_the_validator_does(as_admin):
    page = as_admin.get(f"{ADMIN}/requests", params={"status": "lost"})
    assert "Status: Choose one of those offered." in words(page)


def test_a_deep_link_survives_signing_in_once(admin, visitor):
    browser, wanted = visitor(), f"{ADMIN}/holds?released=true"
    browser.get(wanted)
    assert browser.sign_in("wrong").status_code == 401
    assert browser.sign_in(admin.key).url.raw_path.decode() == wanted
    assert browser.sign_in(admin.key).url.path == ADMIN


def test_a_deep_link_for_another_role_leads_to_the_first_page(admin, visitor):
    browser = visitor()
    browser.get(f"{ADMIN}/holds")
    assert browser.open_link(link_for(admin)).url.path == "/console"


@pytest.mark.parametrize("wanted", ["//host.invalid/console/x", "/console/../docs", "/v1/keys"])
def test_signing_in_leads_only_to_the_console(alice, visitor, wanted):
    browser = visitor()
    browser.follow_redirects = False
    browser.cookies[cookies.WANTED] = quote(wanted, safe="")
    assert browser.sign_in(alice.key).headers["location"] == "/console"
