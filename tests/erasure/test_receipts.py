import json
import string

import httpx
import jwt
import pytest

from memory_api.core.crypto import primitives
from memory_api.core.errors import Invalid
from memory_api.erasure import receipts
from memory_api.erasure.receipts import RECEIPT_TYPE
from memory_api.store.deployment import SigningKeys
from tests.harness.api import ALICE, BOB, ok
from tests.harness.retention import hold, sweep
from tests.harness.service import Command

BASE64URL = string.ascii_letters + string.digits + "-_"


@pytest.fixture
def published(service):
    return httpx.get(f"{service.url}/.well-known/jwks.json", trust_env=False).content


@pytest.fixture
def keys(published):
    return receipts.public_keys(published)


@pytest.fixture
def erasure(admin):
    admin.remember("Keeps a tortoise called Pemberton.")
    return admin.erase(owner=ALICE)


def test_any_jose_library_checks_a_receipt_against_the_published_key(admin, erasure, published):
    key = jwt.PyJWKSet.from_json(published.decode())[
        jwt.get_unverified_header(erasure["receipt"])["kid"]
    ]
    claims = jwt.decode(erasure["receipt"], key, algorithms=["EdDSA"])
    assert (claims["erasure"], claims["target"]) == (erasure["id"], "owner")
    assert claims["removed"] == erasure["counts"]
    assert claims["removed"]["memories"] == 1
    limits = {"paraphrases_in_runs", "earlier_dumps", "dead_rows", "host_copies"}
    assert limits < set(claims["not_covered"])
    assert not any(word in json.dumps(claims) for word in ("Pemberton", "alice", admin.tenant.name))
    assert ok(admin.get(f"/v1/erasures/{erasure['id']}"))["receipt"] == erasure["receipt"]


def test_a_receipt_says_whether_a_hold_deferred_the_erasure(service, admin, erasure, keys):
    admin.remember("Lives in Porto.")
    release = hold(admin)
    held = admin.erase(owner=ALICE)
    assert (held["status"], held["receipt"]) == ("held", None)
    release()
    sweep(service, admin)
    both = (erasure, ok(admin.get(f"/v1/erasures/{held['id']}")))
    told = [receipts.verify(each["receipt"].encode(), keys) for each in both]
    assert [claims["deferred_by_hold"] for claims in told] == [False, True]


def test_a_dry_run_has_no_receipt(admin, keys):
    planned = admin.erase(owner=ALICE, dry_run=True)
    assert planned["receipt"] is None
    with pytest.raises(receipts.BadReceipt, match="no receipt"):
        receipts.verify(json.dumps(planned).encode(), keys)


def test_a_requester_is_told_only_of_what_it_could_read(admin, alice, keys):
    source = alice.remember("Lives in Porto.")
    admin.remember("A friend lives in Porto.", BOB, provenance={"derived_from": [source["id"]]})
    own = ok(alice.delete(f"/v1/memories/{source['id']}"))
    whole = ok(admin.get(f"/v1/erasures/{own['id']}"))
    told = [receipts.verify(e["receipt"].encode(), keys) for e in (own, whole)]
    assert [(claims["removed"]["memories"], claims["counted"]) for claims in told] == [
        (1, "what_the_requester_could_read"),
        (2, "everything"),
    ]


def test_a_receipt_holds_however_it_was_saved(erasure, keys):
    receipt = erasure["receipt"]
    for text in (receipt, f"{receipt}\r\n", f'"{receipt}"\n', f"'{receipt}'", json.dumps(erasure)):
        for encoding in ("utf-8", "utf-8-sig", "utf-16"):
            assert receipts.verify(text.encode(encoding), keys)["erasure"] == erasure["id"]


def test_any_changed_character_fails(erasure, keys):
    receipt = erasure["receipt"]
    changed = {
        receipt[:at] + BASE64URL[(BASE64URL.find(old) + 1) % 64] + receipt[at + 1 :]
        for at, old in enumerate(receipt)
    }
    changed |= {receipt[:-1] + last for last in f"{BASE64URL}+/=é"} - {receipt}
    changed |= {receipt + "==", receipt[:-1], f"{receipt[:-9]}\n{receipt[-9:]}", "", "[]", "7"}
    for text in changed:
        with pytest.raises(receipts.BadReceipt):
            receipts.verify(text.encode(), keys)


@pytest.mark.parametrize(
    "change", [{"counts": {"memories": 9}}, {"id": "other"}, {"completed_at": "2020-01-01T00:00Z"}]
)
def test_an_erasure_that_disagrees_with_its_receipt_fails(erasure, keys, change):
    with pytest.raises(receipts.BadReceipt, match=next(iter(change))):
        receipts.verify(json.dumps({**erasure, **change}).encode(), keys)


def test_only_the_given_key_is_trusted_and_only_for_receipts(service, erasure, keys):
    claims = receipts.verify(erasure["receipt"].encode(), keys)
    other = primitives.Signer(primitives.new_key())
    signed_by_other = other.sign(claims, RECEIPT_TYPE)
    assert receipts.verify(signed_by_other.encode(), [other.public]) == claims
    for text in (
        json.dumps({"receipt": signed_by_other, "keys": [other.public.jwk]}),
        jwt.encode(claims, None, "none", {"typ": RECEIPT_TYPE, "jwk": other.public.jwk}),
        service.services.signing_keys.receipts.sign(claims, "JWT"),
    ):
        with pytest.raises(receipts.BadReceipt):
            receipts.verify(text.encode(), keys)


def test_a_public_key_is_taken_in_three_forms_and_nothing_else(service, published):
    with service.services.database.connection() as connection:
        jwk = SigningKeys(connection, service.services.master_key).receipts.public.jwk
    for form in (published, json.dumps(jwk).encode(), jwk["x"].encode()):
        assert [key.jwk for key in receipts.public_keys(form)] == [jwk]
    for form in (b"missing.json", b"{}", b'{"keys": 3}', b"[1]", b""):
        with pytest.raises(Invalid, match="--public-key"):
            receipts.public_keys(form)


def test_the_command_checks_at_home_and_offline(service, erasure, published, tmp_path):
    receipt, key, nowhere = tmp_path / "receipt", tmp_path / "jwks.json", tmp_path / "no-home"
    receipt.write_text(erasure["receipt"] + "\n")
    key.write_bytes(published)
    at_home = Command(service.services.settings.home, service.services.database.url)
    assert json.loads(at_home.run("receipt", "verify", receipt).stdout)["erasure"] == erasure["id"]
    offline = ("receipt", "verify", receipt, "--public-key", key)
    assert Command(nowhere).run(*offline).returncode == 0
    receipt.write_text(erasure["receipt"].replace("e", "f", 1))
    refused = Command(nowhere).run(*offline)
    assert (refused.returncode, refused.stdout) == (1, "")
    assert "does not hold" in refused.stderr
    assert not nowhere.exists()
