"""Sign-ins in a real browser, over https, with npm's oidc-provider as the provider."""

import re
import subprocess
from urllib.parse import urlsplit

import httpx
import pytest
from playwright.sync_api import expect

from memory_api.interfaces.console import cookies
from tests.harness import node
from tests.harness.admin_pages import ADMIN
from tests.harness.api import BOB, ok
from tests.harness.console import WIDE, assert_accessible, link_for
from tests.harness.service import CHECKOUT
from tests.harness.tls import https_in_front_of

expect.set_options(timeout=30_000)

SIGN_IN_PAGE = re.compile(r"/console/sign-in$")


@pytest.fixture(scope="module")
def provider():
    """It requires PKCE, and checks a client's secret and redirect URI."""
    folder = CHECKOUT / "tests/harness/openid_provider"
    node.install(folder)
    with subprocess.Popen(["node", "server.js"], cwd=folder, stdout=subprocess.PIPE) as process:
        try:
            issuer = next(line for line in process.stdout if b"http" in line).decode().strip()
            with httpx.Client(base_url=issuer, timeout=60, trust_env=False) as client:
                client.issuer = issuer
                yield client
        finally:
            process.kill()


@pytest.fixture
def site(service, monkeypatch):
    """The service's public address. To a browser it is another site than the provider's."""
    with https_in_front_of(service.url) as port:
        url = f"https://127.0.0.1:{port}"
        settings = service.services.settings.model_copy(update={"public_url": url})
        monkeypatch.setattr(service.services, "settings", settings)
        yield url


@pytest.fixture
def new_tab(chromium, site):
    """Opens pages, each with cookies of its own."""
    contexts = []

    def opened():
        context = chromium.new_context(base_url=site, viewport=WIDE, ignore_https_errors=True)
        contexts.append(context)
        # The provider's page asks for a font from the internet.
        context.route(
            lambda url: urlsplit(url).hostname not in ("127.0.0.1", "localhost"),
            lambda route: route.abort(),
        )
        return context.new_page()

    yield opened
    for context in contexts:
        context.close()


def press(page, name):
    page.get_by_role("button", name=name, exact=True).first.click()


def with_key(page, key):
    page.goto("/console/sign-in")
    page.get_by_label("Key").fill(key)
    press(page, "Sign in")
    page.wait_for_url(f"**{ADMIN}")


def to_provider(page, admin):
    page.get_by_label("Organisation").fill(admin.tenant.name)
    press(page, "Use single sign-on")
    page.get_by_role("link", name="Continue").click()


def through_provider(page, admin, subject, start="/console"):
    page.goto(start)
    to_provider(page, admin)
    page.locator("[name=login]").fill(subject)
    page.locator("[name=password]").fill("any")
    press(page, "Sign-in")
    press(page, "Continue")


def register(provider, **metadata):
    client = ok(provider.post("/reg", json=metadata))
    return {name: client[name] for name in ("client_id", "client_secret")}


def connect(admin, provider, site, **changed):
    client = register(provider, redirect_uris=[f"{site}/console/sso/{admin.tenant.name}/callback"])
    settings = {"issuer": provider.issuer, "admin_roles": ["stewards"], **client, **changed}
    ok(admin.put("/v1/oidc", json=settings))


def test_an_admin_connects_a_provider_and_people_sign_in_through_it(admin, provider, new_tab):
    admin.remember("Prefers aisle seats.")
    admin.remember("Keeps bees.", BOB)
    page = new_tab()
    with_key(page, admin.key)
    page.get_by_role("link", name="Single sign-on").click()
    page.get_by_role("link", name="Another OpenID Connect provider").click()
    client = register(provider, redirect_uris=[page.locator("pre").inner_text()])
    page.get_by_label("Issuer").fill(provider.issuer)
    page.get_by_label("Client ID").fill(client["client_id"])
    page.get_by_label("Client secret").fill(client["client_secret"])
    page.get_by_label("Roles that make an admin").fill("stewards")
    assert_accessible(page)
    press(page, "Save the settings")
    expect(page.get_by_text("Single sign-on is saved.")).to_be_visible()
    assert_accessible(page)

    alice, dana = new_tab(), new_tab()
    through_provider(alice, admin, "alice")
    expect(alice.get_by_text("Prefers aisle seats.")).to_be_visible()
    assert "bees" not in alice.content() and alice.goto(f"{ADMIN}/keys").status == 403
    through_provider(dana, admin, "dana", start=f"{ADMIN}/keys")
    expect(dana.get_by_role("heading", name="Keys", exact=True)).to_be_visible()

    page.get_by_text("Turn it off", exact=True).click()
    press(page, "Yes, turn it off")
    expect(page.get_by_text("Single sign-on is off.")).to_be_visible()
    for signed_out in (alice, dana):
        signed_out.goto("/console")
        expect(signed_out).to_have_url(SIGN_IN_PAGE)


@pytest.mark.slow
def test_a_services_access_token_is_an_agents_key_for_its_audience_only(admin, provider):
    def as_agent(audience):
        asked = {"grant_type": "client_credentials", "resource": audience}
        token = ok(provider.post("/token", data=asked, auth=tuple(client.values())))
        return admin.with_key(token["access_token"])

    client = register(
        provider, grant_types=["client_credentials"], response_types=[], redirect_uris=[]
    )
    audience = f"urn:memsteward:{admin.tenant.name}"
    settings = {"issuer": provider.issuer, "audience": audience, "agent_roles": ["bots"]}
    ok(admin.put("/v1/oidc", json=settings))
    agent = as_agent(audience)
    assert ok(agent.get("/v1/whoami"))["principal"] == f"agent:{client['client_id']}"
    assert [agent.write("Tea.", owner).status_code for owner in (BOB, "team:ops")] == [201, 403]
    assert (
        as_agent(f"urn:other:memsteward:{admin.tenant.name}").get("/v1/whoami").status_code == 401
    )


def test_a_refusal_or_a_wrong_secret_signs_nobody_in(admin, provider, site, new_tab):
    connect(admin, provider, site, client_secret="not-the-secret")
    page = new_tab()
    page.goto("/console")
    to_provider(page, admin)
    page.get_by_role("link", name="Cancel").click()
    expect(page.get_by_text("Your organisation did not sign you in.")).to_be_visible()
    through_provider(page, admin, "dana")
    expect(page.get_by_text("Your organisation refused this sign-in.")).to_be_visible()
    page.goto("/console")
    expect(page).to_have_url(SIGN_IN_PAGE)


def test_a_sign_in_ends_on_time_however_busy_and_its_form_then_changes_nothing(
    service, admin, provider, site, new_tab, clock
):
    connect(admin, provider, site)
    page = new_tab()
    through_provider(page, admin, "dana")
    page.wait_for_url(f"**{ADMIN}")
    clock.advance(seconds=service.services.settings.console_sign_in_seconds - 600)
    page.goto(f"{ADMIN}/keys/new")
    page.get_by_label("Who it is for").fill("agent:late")
    clock.advance(seconds=601)
    press(page, "Make the key")
    expect(page.get_by_role("heading", name="You are signed out")).to_be_visible()
    assert "agent:late" not in [key["principal"] for key in admin.items("/v1/keys")]
    page.goto(f"{ADMIN}/keys")
    expect(page).to_have_url(SIGN_IN_PAGE)


def test_under_https_the_cookies_are_bound_to_the_host_and_hidden_from_scripts(
    admin, site, new_tab
):
    def jar():
        return {cookie["name"]: cookie for cookie in page.context.cookies()}

    page, name = new_tab(), f"__Host-{cookies.SIGN_IN}"
    link = link_for(admin)
    assert link.startswith(site)
    page.goto(link)
    page.get_by_role("button").click()
    expect(page.get_by_role("button", name="Sign out")).to_be_visible()
    assert page.evaluate("document.cookie") == "" and jar()[name]["expires"] == -1
    for cookie in jar().values():
        assert cookie["name"].startswith("__Host-") and cookie["secure"] and cookie["httpOnly"]
        assert (cookie["sameSite"], cookie["path"]) == ("Lax", "/")

    secret = jar()[name]["value"]
    for cookie_name, gets_in in ((cookies.SIGN_IN, False), (name, True)):
        other = new_tab()
        other.context.add_cookies([{"name": cookie_name, "value": secret, "url": site}])
        other.goto("/console")
        assert (not SIGN_IN_PAGE.search(other.url)) == gets_in

    press(page, "Sign out")
    expect(page.get_by_text("You are signed out.")).to_be_visible()
    assert name not in jar()
    other.reload()
    expect(other).to_have_url(SIGN_IN_PAGE)
