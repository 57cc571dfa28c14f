"""A history that is sent again after a restore brings back nothing that was erased."""

import pytest

from tests.harness.api import ALICE, ok
from tests.harness.chats import ASKED, BOTH, DIET, HOME, reply
from tests.harness.checks import contents

pytestmark = pytest.mark.slow

HISTORY = ["Hello?", reply("Hi."), BOTH, reply("Your home is in Berlin, as you told me."), ASKED]


@pytest.mark.parametrize("in_backup", [1, len(HISTORY)])
@pytest.mark.parametrize("erased", [HOME, BOTH, None], ids=["statement", "episode", "owner"])
def test_erased_messages_stay_known(deployment, in_backup, erased):
    with deployment.service.new_tenant() as admin:
        made = admin.say(*HISTORY[:in_backup])
        dump = deployment.dump()
        named = [m["id"] for m in made + admin.say(*HISTORY) if m["content"] == erased]
        admin.erase(**({"memory_ids": named} if erased else {"owner": ALICE}))
    deployment.restore(dump)
    admin = deployment.client(admin)
    assert contents(admin.say(*HISTORY, "Bye?"))[-1] == "Bye?"
    exported = admin.get("/v1/export", params={"owner": ALICE}).text
    assert "Berlin" not in exported and ("Hello?" in exported) == bool(erased)
    assert (DIET in exported) == (erased == HOME and in_backup > 1)


@pytest.mark.parametrize("is_kept_first", [False, True])
def test_an_erased_secret_stays_known_under_another_policy(deployment, is_kept_first):
    policies = [{"shipped": "default"}, {"rules": []}][:: -1 if is_kept_first else 1]
    history = ["Hello?", "My PIN is 7731.", HOME]
    with deployment.service.new_tenant() as admin:
        ok(admin.put("/v1/policies/write", json=policies[0]))
        dump = deployment.dump()
        admin.say(*history)
        admin.erase(owner=ALICE)
        ok(admin.put("/v1/policies/write", json=policies[1]))
    deployment.restore(dump)
    assert deployment.client(admin).say(*history) == []


def test_an_erased_message_stays_erased_whether_or_not_it_made_a_memory(deployment):
    answer = reply("How about a risotto?")
    with deployment.service.new_tenant() as admin:
        run_id = ok(admin.chat("I have asthma.", answer, "I keep bees."))["run_id"]
        dump = deployment.dump()
        for number in (1, 2):
            admin.erase(message={"run_id": run_id, "number": number})

    deployment.restore(dump)
    kept = deployment.client(admin).get("/v1/export", params={"owner": ALICE}).text
    assert "bees" in kept and "asthma" not in kept and "risotto" not in kept


def test_clearing_one_of_mem0_s_runs_spares_another_after_a_restore_too(deployment):
    with deployment.service.new_tenant() as admin:
        for run_id in ("r1", "r2"):
            body = {"messages": [{"role": "user", "content": BOTH}], "run_id": run_id}
            earlier = admin.items("/v1/memories")
            ok(admin.post("/mem0/v3/memories/add/", json={"user_id": ALICE, **body}))
        of_r2 = {m["id"]: m["content"] for m in admin.items("/v1/memories") if m not in earlier}
        dump = deployment.dump()
        ok(admin.delete("/mem0/v1/memories/", params={"user_id": ALICE, "run_id": "r1"}))
    deployment.restore(dump)
    admin = deployment.client(admin)
    kept = {memory["id"]: memory["content"] for memory in admin.items("/v1/memories")}
    assert kept == of_r2 and len(kept) == 3
    assert len(admin.items("/v1/runs")) == 1
