"""An owner's erasure ends their keys, links and sign-ins."""

import re

import pytest

from memory_api.governance.identity.keys import grant_of
from memory_api.ops import worker
from memory_api.store import queries
from memory_api.store.caller import Caller
from tests.harness.api import ALICE, BOB, ok, problem
from tests.harness.console import Visitor, link_for

WHOAMI = "/v1/whoami"


@pytest.fixture
def visitor(service):
    with Visitor(service.url) as browser:
        yield browser


def is_signed_in(visitor):
    return visitor.get("/console/data").url.path == "/console/data"


def stored_grants(service, admin):
    with service.services.transaction(Caller.service(admin.tenant)) as tx:
        return repr([grant_of(admin.tenant, key) for key in queries.access.all_keys(tx)])


def test_an_admins_erasure_ends_access_at_once_and_names_when_no_hold_is_left(
    service, admin, alice, visitor
):
    admin.remember("Has asthma.")
    bob, only = admin.user(BOB), admin.agent(owners=[ALICE])
    both, token = admin.agent(owners=[ALICE, BOB]), only.token()
    reader = admin.agent(owner_prefixes=["user:"], read_owners=[ALICE])
    unused, bobs = link_for(admin), link_for(admin, BOB)
    visitor.open_link(link_for(admin))
    admin.erase(owner=ALICE, dry_run=True)
    assert is_signed_in(visitor)
    hold = ok(admin.post("/v1/holds", json={"owner": ALICE, "reason": "A dispute."}))

    admin.erase(owner=ALICE)
    problem(alice.get(WHOAMI), 401)
    assert not is_signed_in(visitor)
    assert (visitor.get(unused).is_error, visitor.get(bobs).is_error) == (True, False)
    assert ok(both.get(WHOAMI))["owners"] == [ALICE, BOB]

    ok(admin.delete(f"/v1/holds/{hold['id']}"), 204)
    worker.run_jobs(service.services)
    assert ALICE not in stored_grants(service, admin)
    for emptied in (only, token):
        problem(emptied.write("Likes tea.", BOB), 403)
    problem(reader.write("Likes tea."), 403)
    for client in (both, bob):
        client.remember(f"Likes {client is bob}.", BOB)
    admin.user().remember("Is back.")


def test_a_users_own_erasure_ends_their_sign_in_once_the_receipt_is_offered(admin, alice, visitor):
    admin.remember("Has asthma.")
    unused = link_for(admin)
    visitor.open_link(link_for(admin))
    page = visitor.submit("/console/data/erase", understood="on").text
    assert not is_signed_in(visitor)
    receipt = visitor.read(re.search(r'href="(/console/receipts/[^"]+)"', page)[1])
    assert "1 memory" in receipt
    assert visitor.get(unused).is_error
    ok(alice.get(WHOAMI))


def test_under_a_hold_the_user_stays_signed_in_for_the_receipt(admin, visitor):
    admin.remember("Has asthma.")
    ok(admin.post("/v1/holds", json={"owner": ALICE, "reason": "A dispute."}))
    visitor.open_link(link_for(admin))
    visitor.submit("/console/data/erase", understood="on")
    assert is_signed_in(visitor)
