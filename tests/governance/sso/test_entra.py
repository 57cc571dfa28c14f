"""Tokens in the shapes that Microsoft documents for Entra, from a provider on loopback."""

from contextlib import closing
from urllib.parse import parse_qs, urlsplit
from uuid import uuid4

import pytest

from memory_api.governance.sso.bearer import TENANT_HEADER
from tests.harness.admin_pages import Markup, words
from tests.harness.api import ok, problem
from tests.harness.oidc import DISCOVERY, Provider, public_jwk

DIRECTORY, API, CALLER, PERSON = (str(uuid4()) for _ in range(4))
OVERAGE = {"_claim_names": {"groups": "src1"}, "_claim_sources": {"src1": {"endpoint": "/graph"}}}


@pytest.fixture
def entra(admin, clock):
    with closing(Provider(clock, path=f"/{DIRECTORY}/v2.0")) as running:
        home = running.issuer.removesuffix("/v2.0")
        running.v1_issuer = f"{home.replace('127.0.0.1', 'localhost')}/"
        metadata = {"issuer": running.v1_issuer, "jwks_uri": f"{home}/keys"}
        running.replies[f"/{DIRECTORY}{DISCOVERY}"] = lambda: (200, {}, metadata)
        running.replies[f"/{DIRECTORY}/keys"] = lambda: (200, {}, {"keys": [public_jwk("rsa-2")]})
        running.trusted_by(admin, audience=API)
        yield running


@pytest.fixture
def whoami(admin, entra):
    def ask(**claims):
        token = entra.sign(**{"aud": API, "oid": PERSON, "azp": CALLER, **claims})
        return admin.with_key(token).get("/v1/whoami", headers={TENANT_HEADER: admin.tenant.name})

    return ask


def test_a_person_is_one_owner_and_one_identity_in_every_application(admin, whoami):
    first, second = ok(whoami(sub="in-one-app")), ok(whoami(sub="in-another"))
    assert first["principal"] == second["principal"] == f"user:{PERSON}"
    ok(admin.delete(f"/v1/keys/{first['id']}"), 204)
    problem(whoami(sub="in-a-third"), 401)
    ok(whoami(oid=str(uuid4())))
    problem(whoami(oid=None), 401)


def test_the_console_asks_for_the_scope_that_gives_the_oid(admin, entra, browser):
    entra.person = {"sub": "in-the-console", "oid": PERSON}
    page = browser.get("/console/sso", params={"tenant": admin.tenant.name})
    (onward,) = (href for href in Markup(page).values("href") if "authorize" in href)
    assert parse_qs(urlsplit(onward).query)["scope"] == ["openid profile"]
    assert f"Signed in as {PERSON}" in words(browser.get(onward).text)


def test_people_who_were_named_by_sub_keep_their_names(admin, entra, whoami):
    entra.trusted_by(admin, audience=API, owner_claim="sub", subject_claim="sub")
    before = ok(whoami())
    entra.trusted_by(admin, audience=API)
    assert ok(whoami())["id"] == before["id"] and before["principal"] == "user:alice"


def test_a_v1_token_is_checked_against_what_is_published_for_v1(entra, whoami):
    v1 = {"iss": entra.v1_issuer, "key": "rsa-2", "azp": None, "appid": CALLER}
    for audience in (API, f"api://{API}"):
        assert ok(whoami(**v1, aud=audience))["id"] == ok(whoami())["id"]
    for wrong in (
        {"aud": f"api://{CALLER}"},
        {"iss": entra.v1_issuer.replace(DIRECTORY, CALLER)},
        {"iss": entra.v1_issuer.replace("localhost", "127.0.0.1")},
        {"key": "rsa-1"},
        {"appid": None},
    ):
        problem(whoami(**v1 | wrong), 401)


def test_another_spelling_of_the_audience_does_not_make_an_id_token_a_key(admin, entra, whoami):
    entra.trusted_by(admin, audience=f"api://{API}")
    ok(whoami())
    problem(whoami(azp=None), 401)


def test_an_address_of_the_applications_own_can_be_listed(admin, entra, whoami):
    problem(whoami(aud="api://memories.example"), 401)
    entra.trusted_by(admin, audience=API, other_audiences=["api://memories.example"])
    ok(whoami(aud="api://memories.example"))


@pytest.mark.parametrize("overage", [OVERAGE, {"hasgroups": True}])
def test_groups_that_were_left_out_are_not_taken_for_none(admin, entra, whoami, overage):
    for settings in (
        {"role_claim": "groups"},
        {"groups_claim": "groups", "shared_owners": ["team:ops"]},
    ):
        entra.trusted_by(admin, audience=API, **settings)
        assert "too many" in problem(whoami(**overage), 401)["detail"]
        ok(whoami(groups=["stewards"]))
    entra.trusted_by(admin, audience=API, groups_claim="groups")
    assert ok(whoami(**overage, roles=["stewards"]))["role"] == "admin"
    assert ok(whoami(**overage))["role"] == "user"
    assert not entra.calls["/graph"]
