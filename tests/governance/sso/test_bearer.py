import hmac
import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import datetime

import jwt
import pytest
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from jwt.utils import base64url_encode

from memory_api.interfaces.http.throttle import Throttle
from tests.harness.api import ALICE, BOB, ok, problem
from tests.harness.oidc import audience_of, private_key

WHOAMI = "/v1/whoami"


def test_a_jwt_acts_as_its_user_and_for_no_one_else(admin, bearer):
    others, alice = admin.remember("Likes coffee.", BOB), bearer()
    alice.remember("Likes tea.")
    assert [memory["content"] for memory in alice.search("drinks")] == ["Likes tea."]
    problem(alice.read(others), 404)
    problem(alice.write("Likes gin.", BOB), 403)
    problem(alice.get("/v1/keys"), 403)
    ok(bearer(roles=["stewards"]).read(others))


def test_a_jwt_works_on_mcp(admin, bearer):
    admin.remember("Likes tea.")
    call = {"name": "recall", "arguments": {"query": "drinks"}}
    request = {
        "json": {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call},
        "headers": {"Accept": "application/json, text/event-stream"},
    }
    assert "Likes tea." in bearer().post("/mcp", **request).text
    assert "Likes tea." not in bearer(sub="bob").post("/mcp", **request).text
    problem(bearer(exp=1).post("/mcp", **request), 401)


def test_a_jwt_with_a_wrong_or_missing_claim_is_refused(admin, provider, bearer, clock):
    now = clock().timestamp()
    for claims in (
        *({"exp": wrong} for wrong in (now - 1, None, "never", 1e300, float("nan"), [now + 60])),
        *({"nbf": wrong} for wrong in (now + 120, "now")),
        *({"iss": wrong} for wrong in (f"{provider.issuer}/", None, [provider.issuer])),
        *({"aud": wrong} for wrong in ("other", None, [], f"x:memsteward:{admin.tenant.name}")),
        *({"sub": wrong} for wrong in (None, "", 7, "a\0b", "\ud83d", "x" * 300)),
        {"aud": "urn:memsteward:\0"},
        {"header": {"typ": "logout+jwt"}},
    ):
        with closing(bearer(**claims)) as client:
            assert client.get(WHOAMI).status_code == 401, claims
    ok(bearer(nbf=now + 30, aud=["other", audience_of(admin)]).get(WHOAMI))


@pytest.mark.filterwarnings("ignore:The RSA key")
def test_only_a_strong_published_key_and_an_asymmetric_algorithm_count(admin, provider, bearer):
    provider.key_names = ["weak", "ec-1", "ed-1", "rsa-1"]
    claims = provider.claims(aud=audience_of(admin))
    head = b".".join(
        base64url_encode(json.dumps(part).encode())
        for part in ({"alg": "HS256", "kid": "rsa-1"}, claims)
    )
    public = private_key("rsa-1").public_key()
    pem = public.public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo)
    header, _, signature = bearer().key.split(".")
    for token in (
        jwt.encode(claims, None, "none", {"kid": "rsa-1"}),
        (head + b"." + base64url_encode(hmac.digest(pem, head, "sha256"))).decode(),
        ".".join([header, bearer(roles=["stewards"]).key.split(".")[1], signature]),
        bearer(key="rsa-2", header={"kid": "rsa-1"}).key,
        bearer(key="ec-1", header={"kid": "rsa-1"}).key,
        bearer(key="weak").key,
        *("..", "a.b", "e30.e30.", "W10.W10.W10"),
    ):
        problem(admin.with_key(token).get(WHOAMI), 401)
    for key in ("ec-1", "ed-1", "rsa-1"):
        ok(bearer(key=key).get(WHOAMI))
    ok(admin.with_key(jwt.encode(claims, private_key("ec-1"), "ES256")).get(WHOAMI))


def test_claiming_another_tenants_issuer_and_audience_neither_captures_nor_blocks(
    service, admin, provider, bearer
):
    with service.new_tenant() as rival:
        provider.trusted_by(rival, audience=audience_of(admin))
        assert ok(bearer().get(WHOAMI))["tenant"] == admin.tenant.name
        ok(admin.delete("/v1/oidc"), 204)
        problem(bearer().get(WHOAMI), 401)
        provider.trusted_by(admin)
        assert ok(bearer().get(WHOAMI))["tenant"] == admin.tenant.name


def test_tenants_that_share_a_provider_share_nothing_else(service, admin, provider, bearer):
    memory = bearer().remember("Likes tea.")
    with service.new_tenant() as other:
        provider.trusted_by(other)
        problem(bearer(aud=audience_of(other)).read(memory), 404)
        problem(bearer().get(WHOAMI, headers={"Memsteward-Tenant": other.tenant.name}), 401)
        problem(bearer(aud=[audience_of(admin), audience_of(other)]).get(WHOAMI), 401)


def test_a_jwt_that_names_no_tenant_is_for_the_default_one(admin, provider, bearer, is_default):
    provider.trusted_by(admin, audience="our-api")
    assert ok(bearer(aud="our-api").get(WHOAMI))["tenant"] == admin.tenant.name
    problem(bearer(aud="another-api").get(WHOAMI), 401)
    problem(bearer(aud="our-api", key="rsa-2", header={"kid": "rsa-1"}).get(WHOAMI), 401)
    # One that names a tenant never falls back.
    problem(bearer(aud="our-api").get(WHOAMI, headers={"Memsteward-Tenant": "nowhere"}), 401)
    for named in (["urn:memsteward:a"], ["urn:memsteward:a", "urn:memsteward:b"]):
        problem(bearer(aud=["our-api", *named]).get(WHOAMI), 401)


def test_a_header_names_the_tenant_where_the_audience_cannot(admin, provider, bearer):
    provider.trusted_by(admin, audience="fixed-by-the-provider")
    client = bearer(aud="fixed-by-the-provider")
    assert "Memsteward-Tenant" in problem(client.get(WHOAMI), 401)["detail"]
    ok(client.get(WHOAMI, headers={"Memsteward-Tenant": admin.tenant.name}))


def test_the_audit_log_names_who_acted_and_the_database_does_not(service, admin, bearer):
    name, owner = "quillon", "user:quillon"
    first, second = bearer(sub=name), bearer(sub=name, jti="another")
    with ThreadPoolExecutor(2) as pool:
        ids = set(pool.map(lambda client: ok(client.get(WHOAMI))["id"], [first, second]))
    memory = first.remember("Likes tea.", owner)
    (entry,) = admin.items("/v1/audit", record_id=memory["id"])
    assert (entry["principal"], {entry["key_id"]}) == (owner, ids)
    assert owner not in [key["principal"] for key in admin.items("/v1/keys")]
    for table in ("api_keys", "audit_entries"):
        rows = str(service.sql(f"SELECT t::text FROM {table} t"))
        assert name not in rows and name.encode().hex() not in rows


def test_idempotency_follows_the_identity_from_one_jwt_to_the_next(bearer):
    def request_key(**claims):
        body, headers = {"role": "agent", "principal": "agent:new"}, {"Idempotency-Key": "k"}
        return bearer(roles="stewards", **claims).post("/v1/keys", json=body, headers=headers)

    ok(request_key())
    problem(request_key(jti="another"), 409, "secret_already_shown")
    ok(request_key(sub="bob"))


def test_the_rate_limit_follows_the_identity(bearer, monkeypatch):
    counted = []
    monkeypatch.setattr(Throttle, "admit", lambda _, key_id: counted.append(key_id))
    for claims in ({}, {"jti": "another"}, {"sub": "bob"}):
        ok(bearer(**claims).get(WHOAMI))
    assert counted[0] == counted[1] != counted[2]


def test_a_token_ends_with_the_jwt_that_made_it(bearer, clock):
    ends = int(clock().timestamp()) + 60
    token = bearer(roles=["stewards"], exp=ends).token(ttl_seconds=3600)
    assert datetime.fromisoformat(ok(token.get(WHOAMI))["expires_at"]).timestamp() == ends
    clock.advance(seconds=61)
    problem(token.get(WHOAMI), 401)


def test_an_agent_reaches_the_prefix_and_reads_by_its_groups(admin, provider, bearer):
    provider.trusted_by(admin, agent_roles=["bots"], groups_claim="groups")
    memory = admin.remember("Owes 40 euros.", ALICE, readers=["group:billing"])
    ok(bearer(sub="bot", roles=["bots"], groups=["billing"]).read(memory))
    problem(bearer(sub="bot", roles=["bots"], groups=["sales"]).read(memory), 404)
    problem(bearer(sub="bot", roles=["bots"]).write("Ships on Fridays.", "team:ops"), 403)


def test_a_revoked_identity_stays_out_and_others_do_not(admin, bearer):
    alice = bearer(roles=["stewards"])
    token = alice.token()
    ok(admin.delete(f"/v1/keys/{ok(alice.get(WHOAMI))['id']}"), 204)
    problem(token.get(WHOAMI), 401)
    problem(bearer().get(WHOAMI), 401)
    ok(bearer(sub="bob").get(WHOAMI))


def test_an_admins_erasure_takes_the_name_out_of_an_identity(admin, bearer):
    bearer().remember("Likes tea.")
    assert ALICE in {entry["principal"] for entry in admin.items("/v1/audit")}
    admin.erase(owner=ALICE)
    assert ALICE not in {entry["principal"] for entry in admin.items("/v1/audit")}


def test_an_erased_user_needs_a_jwt_from_after_the_erasure(admin, bearer, clock):
    alice, bob = bearer(), bearer(sub="bob")
    alice.remember("Likes tea.")
    ok(bob.get(WHOAMI))
    admin.erase(owner="user:alice")
    problem(alice.get(WHOAMI), 401)
    ok(bob.get(WHOAMI))
    clock.advance(seconds=2)
    bearer().remember("Is back.")
