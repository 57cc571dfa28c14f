"""A replayed rejection takes no more than the rejection did."""

import pytest

from tests.harness.api import ok
from tests.harness.checks import contents, decide, derived_from, history

pytestmark = pytest.mark.slow


def test_a_persons_earlier_words_stay_whenever_the_dump_was_made(deployment):
    alice = deployment.service.new_tenant().user()
    source = alice.remember("Moved north.")
    alice.remember("Lives in Porto.", key="city")
    memory = alice.remember("Lives in Oslo.", key="city", **derived_from(source))
    dumps = [deployment.dump()]
    ok(alice.change(source, content="Moved south."))
    dumps.append(deployment.dump())
    ok(decide(alice, "reject", memory))

    for dump in dumps:
        deployment.restore(dump)
        alice = deployment.client(alice)
        assert ok(alice.read(memory))["status"] == "pending"
        assert contents(history(alice, memory)) == ["Lives in Porto."]
