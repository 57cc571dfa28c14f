import html
import re

import httpx
import pytest

from tests.harness.admin_pages import words
from tests.harness.api import ok
from tests.harness.console import Visitor
from tests.harness.oidc import CLIENT_ID, DISCOVERY


def callback(browser, admin=None):
    """Go to the provider, and stop at the address to which it sends the browser back."""
    page = browser.read("/console/sso", tenant=admin.tenant.name if admin else "")
    onward = html.unescape(re.search(r'href="([^"]+)">Continue', page)[1])
    return httpx.URL(browser.get(onward, follow_redirects=False).headers["location"])


def is_signed_in(browser):
    return browser.get("/console").url.path != "/console/sign-in"


def assert_refused(browser, url, status=401):
    reply = browser.get(url)
    assert (reply.status_code, 'role="alert"' in reply.text) == (status, True)
    assert not is_signed_in(browser)


def test_a_user_signs_in_as_their_owner(admin, provider, browser):
    landing = browser.get(callback(browser, admin))
    assert (landing.url.path, "Signed in as alice" in words(landing.text)) == ("/console", True)
    (entry,) = admin.items("/v1/audit", action="console.sign_in")
    assert entry["principal"] == "user:alice"


def test_no_organisations_name_means_the_default_tenant(provider, browser, is_default):
    assert "Signed in as alice" in words(browser.get(callback(browser)).text)


def test_an_admin_role_signs_in_as_an_admin_and_an_agent_not_at_all(admin, provider, browser):
    provider.trusted_by(admin, agent_roles=["bots"])
    provider.person = {"roles": ["bots"]}
    assert_refused(browser, callback(browser, admin), 403)
    provider.person = {"roles": ["stewards"]}
    assert browser.get(callback(browser, admin)).url.path == "/console/admin"


def test_the_cookies_survive_the_providers_redirect_and_hide_the_attempt(admin, provider, browser):
    begun = browser.get("/console/sso", params={"tenant": admin.tenant.name})
    finished = browser.get(callback(browser, admin), follow_redirects=False)
    for reply in (begun, finished):
        cookies = reply.headers.get_list("set-cookie")
        assert cookies and all("SameSite=lax" in c and "HttpOnly" in c for c in cookies)
    assert re.search(r"nonce=([\w-]+)", begun.text)[1] not in begun.headers["set-cookie"]
    assert "memsteward_sso" not in browser.cookies


@pytest.mark.parametrize("method", ["client_secret_post", "none"])
def test_other_kinds_of_client_sign_in_too(admin, provider, browser, method):
    provider.metadata = {"token_endpoint_auth_methods_supported": [method]}
    if method == "none":
        provider.client_secret = None
        provider.trusted_by(admin)
    browser.get(callback(browser, admin))
    assert is_signed_in(browser)


@pytest.mark.parametrize("is_promised", [False, True])
def test_an_answer_must_name_its_issuer_if_the_provider_says_that_it_does(
    admin, provider, browser, is_promised
):
    provider.metadata = {"authorization_response_iss_parameter_supported": is_promised}
    browser.get(callback(browser, admin).copy_remove_param("iss"))
    assert is_signed_in(browser) != is_promised
    assert provider.calls["/token"] == (0 if is_promised else 1)
    browser.get(callback(browser, admin))
    assert is_signed_in(browser)


def test_a_code_works_once_even_with_a_copy_of_the_cookie(service, admin, provider, browser):
    url = callback(browser, admin)
    with Visitor(service.url) as copy:
        copy.cookies = httpx.Cookies(browser.cookies)
        browser.get(url)
        assert is_signed_in(browser)
        assert_refused(copy, url)
    assert provider.calls["/token"] == 2


def test_a_code_is_useless_in_another_attempt(admin, provider, browser):
    code = callback(browser, admin).params["code"]
    assert_refused(browser, callback(browser, admin).copy_set_param("code", code))


def test_a_reply_that_this_browser_did_not_ask_for_is_refused(admin, provider, browser, clock):
    for name, value in (("state", "é"), ("state", ""), ("iss", "other"), ("error", "denied")):
        assert_refused(browser, callback(browser, admin).copy_set_param(name, value))
    url = callback(browser, admin)
    clock.advance(minutes=10)
    assert_refused(browser, url)
    url = callback(browser, admin)
    browser.cookies.clear()
    assert_refused(browser, url)
    assert browser.get(url, headers={"Cookie": "memsteward_sso=a"}).status_code == 401
    assert provider.calls["/token"] == 0


def test_an_id_token_for_another_attempt_or_client_is_refused(admin, provider, browser):
    for provider.person in (
        *({"nonce": wrong} for wrong in ("other", None, 1)),
        *({"aud": wrong} for wrong in ("other", [CLIENT_ID, "other"])),
        *({"azp": "other"}, {"iss": "other"}, {"exp": 1}, {"key": "rsa-2"}),
    ):
        assert_refused(browser, callback(browser, admin))
    provider.person = {"aud": [CLIENT_ID, "other"], "azp": CLIENT_ID}
    browser.get(callback(browser, admin))
    assert is_signed_in(browser)


def test_an_attempt_at_one_tenant_cannot_finish_at_another(service, admin, provider, browser):
    with service.new_tenant() as other:
        elsewhere = httpx.URL(provider.trusted_by(other)["redirect_uri"])
        assert_refused(browser, elsewhere.copy_merge_params(callback(browser, admin).params))
    assert provider.calls["/token"] == 0


def test_changing_or_removing_the_settings_ends_sign_ins(admin, provider, browser):
    for change in (
        lambda: provider.trusted_by(admin, admin_roles=[]),
        lambda: ok(admin.delete("/v1/oidc"), 204),
    ):
        browser.get(callback(browser, admin))
        assert is_signed_in(browser)
        change()
        assert not is_signed_in(browser)


def test_the_page_explains_an_unknown_name_and_a_provider_that_is_down(admin, provider, browser):
    assert_refused(browser, "/console/sso?tenant=no%00where")
    assert "<b>" not in browser.get("/console/sso", params={"tenant": '"><b>'}).text
    provider.replies[DISCOVERY] = lambda: (500, {}, {})
    assert_refused(browser, f"/console/sso?tenant={admin.tenant.name}", 503)
