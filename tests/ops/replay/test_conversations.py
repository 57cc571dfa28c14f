"""A history that is sent again after a restore brings back nothing that was erased."""

import pytest

from tests.harness.api import ALICE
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
