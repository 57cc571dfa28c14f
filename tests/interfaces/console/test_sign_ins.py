from datetime import timedelta

import pytest

from memory_api.governance import sign_ins
from memory_api.interfaces.console import cookies
from memory_api.ops import worker
from policies.access import Grant
from tests.harness.admin_pages import words
from tests.harness.api import ALICE, ok
from tests.harness.console import link_for


def is_signed_in(browser):
    reply = browser.get("/console", follow_redirects=False)
    return reply.headers.get("location") != "/console/sign-in"


def rows(service, admin):
    return service.sql("SELECT * FROM sign_ins WHERE tenant_id = %s", [admin.tenant.id])


def test_people_sign_in_with_a_key_but_agents_and_tokens_do_not(admin, agent, alice, visitor):
    for key, status in ((agent.key, 403), (admin.token().key, 403), ("wrong", 401), ("", 401)):
        browser = visitor()
        reply = browser.sign_in(key)
        assert reply.status_code == status
        assert not key or key not in reply.text
        assert not is_signed_in(browser)
    for key in (admin.key, f" {alice.key}\n"):
        browser = visitor()
        browser.sign_in(key)
        assert is_signed_in(browser)


@pytest.mark.parametrize("ending", ["revoked", "expired"])
def test_sign_ins_and_links_end_with_the_key_that_made_them(admin, visitor, clock, ending):
    expiry = (clock() + timedelta(minutes=5)).isoformat()
    maker = admin.agent("admin:second", role="admin", expires_at=expiry)
    by_key, by_link, unrelated = visitor(), visitor(), visitor()
    by_key.sign_in(maker.key)
    by_link.open_link(link_for(maker))
    unrelated.open_link(link_for(admin))
    unspent = link_for(maker)
    assert is_signed_in(by_key) and is_signed_in(by_link)

    if ending == "revoked":
        ok(admin.delete(f"/v1/keys/{ok(maker.get('/v1/whoami'))['id']}"), 204)
    else:
        clock.advance(minutes=6)

    assert not is_signed_in(by_key) and not is_signed_in(by_link)
    assert visitor().get(unspent).status_code == 410
    assert is_signed_in(unrelated)


def test_a_sign_in_outlasts_its_link_then_ends_and_is_pruned(service, admin, as_alice, clock):
    clock.advance(hours=7)
    worker.run_jobs(service.services)
    assert is_signed_in(as_alice)
    clock.advance(hours=2)
    assert not is_signed_in(as_alice)
    worker.run_jobs(service.services)
    assert rows(service, admin) == []


def test_a_copied_cookie_is_useless_after_signing_out(as_alice, visitor):
    copy = visitor()
    copy.cookies.update(as_alice.cookies)
    assert is_signed_in(copy)
    assert "You are signed out" in as_alice.submit("/console/sign-out").text
    assert not is_signed_in(copy)


def test_the_database_holds_neither_the_secret_nor_the_name(service, admin, as_alice):
    (row,) = rows(service, admin)
    assert as_alice.cookies[cookies.SIGN_IN] not in repr(row)
    assert "alice" not in repr(row)


def test_a_sign_in_can_start_from_a_grant_without_a_key(service, admin, visitor, clock):
    until = clock() + timedelta(minutes=1)
    ticket = sign_ins.start(service.services, admin.tenant, Grant("user", ALICE), until=until)
    browser = visitor()
    browser.cookies[cookies.SIGN_IN] = ticket.secret
    assert "Signed in as alice" in words(browser.read("/console"))
    assert not sign_ins.resume(service.services, ticket.secret).is_service
    clock.advance(minutes=2)
    assert not is_signed_in(browser)


def test_the_audit_log_tells_a_sign_in_from_the_key_that_made_its_link(admin, visitor):
    maker = admin.agent(console_links=True)
    maker.remember("Likes tea.")
    visitor().open_link(link_for(maker))
    entries = {entry["action"]: entry for entry in admin.items("/v1/audit")}
    made, listed = entries["console.link"], entries["memory.list"]
    assert made["key_id"] == listed["key_id"] == ok(maker.get("/v1/whoami"))["id"]
    assert (made["token_id"], made["principal"], made["via"]) == (None, "agent:helper", None)
    for entry in (listed, entries["console.link_spent"], entries["console.sign_in"]):
        assert (entry["principal"], entry["via"]) == (ALICE, "agent:helper")
    assert listed["token_id"] == entries["console.sign_in"]["record_ids"][0]
