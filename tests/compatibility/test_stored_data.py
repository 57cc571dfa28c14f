"""What each release stored opens whole in this one."""

import json
import re
from contextlib import closing

import psycopg
import pytest

from memory_api.erasure import receipts
from memory_api.governance.audit.verification import verify_all
from memory_api.ops import conversion, worker
from memory_api.ops.imports.formats import read_items
from memory_api.ops.imports.service import Importer
from memory_api.ops.reindex.service import reindex
from memory_api.store.caller import Caller
from tests.compatibility import frameworks
from tests.compatibility.listing import Asker, differences
from tests.compatibility.places import STORED
from tests.compatibility.releases import releases_in, this_release
from tests.compatibility.scene import ERASED_WORDS, GONE, HELD, LATER
from tests.compatibility.stored_data import StoredData, key_of, stopped_clock
from tests.harness.api import ALICE, Api
from tests.harness.service import serving

pytestmark = pytest.mark.slow

RELEASES = releases_in(STORED)
OPENINGS = [
    *((release, source, False) for release in RELEASES for source in ("backup", "dump")),
    *(("0.1.0", source, True) for source in ("backup", "dump")),
    *((release, "bucket", False) for release in RELEASES[1:]),
]
DUMPED_BY = 18  # A dump does not load into an older Postgres.
IMPORTED = [
    *("content", "kind", "key", "namespace", "value", "index", "tags", "metadata", "subjects"),
    *("readers", "purposes", "sensitivity", "observed_at", "expires_at"),
]


def test_this_release_has_recorded_its_data():
    assert this_release() in RELEASES, "See docs/reference/compatibility.md."


@pytest.mark.parametrize(("release", "source", "is_converted"), OPENINGS)
def test_it_shows_all_that_it_showed_and_can_be_worked_on(
    release, source, is_converted, tmp_path, empty_database
):
    stored = StoredData(STORED / release)
    with psycopg.connect(empty_database) as connection:
        if source != "backup" and connection.info.server_version < DUMPED_BY * 10_000:
            pytest.skip(f"the dump needs PostgreSQL {DUMPED_BY}")
    listing = stored.expected()
    expected = listing["original"] | listing["backup" if source == "backup" else "dump"]
    with (
        stored.opened(source, tmp_path / "home", empty_database) as service,
        closing(Asker(service.url)) as asker,
        closing(Api(service.url, key_of("agent"))) as agent,
    ):
        if is_converted:
            assert conversion.convert(service.services)
        if is_converted or release != "0.1.0":
            assert not re.search(rb'\{health\}|\{old\}|"a,b"', service.dump("--data-only"))
        for question in expected:
            before = expected[question]["shown"]
            drop_new_default_rules(question, asker.ask(question), before)
            allow_another_order(asker, question, before)
        assert list(differences(expected, asker.answers)) == []
        assert not re.search(ERASED_WORDS, json.dumps([a["shown"] for a in asker.answers.values()]))
        frameworks.assert_readable(agent)
        if release != "0.1.0":
            frameworks.assert_later_adapters_read(agent)
        assert_receipts_hold(expected, agent)
        with closing(Api(service.url, key_of("admin"))) as admin:
            for owner, count in ((GONE, 1), (HELD, 1), (LATER, 1), (ALICE, 0)):
                assert len(admin.items("/v1/erasures", owner=owner)) == count, owner

        reindex(service.services)
        worker.run_jobs(service.services)
        assert agent.remember("Prefers the back row.", key="seat")["revision"] == 3
        assert agent.search("the back row")[0]["key"] == "seat"
        assert [fault for report in verify_all(service.services) for fault in report.faults] == []


def drop_new_default_rules(question, shown, before):
    """A tenant that never put a policy has the release's own, which may gain rules."""
    if "|/v1/policies/write|" in question and shown.get("version") == 0:
        names = {rule["name"] for rule in before["rules"]}
        shown["rules"] = [rule for rule in shown["rules"] if rule["name"] in names]


def allow_another_order(asker, question, before):
    """Ranking may change, but what came first must still be near the top."""
    wider = question.replace('"limit": 1}', '"limit": 3}')
    if "|/v1/search|" in question and wider != question and isinstance(before, list) and before:
        found = [memory for memory in asker.ask(wider) if memory["id"] == before[0]["id"]]
        asker.answers[question]["shown"] = found


def assert_receipts_hold(expected, api):
    keys = receipts.public_keys(api.get("/.well-known/jwks.json").content)
    erasures = [answer["shown"] for q, answer in expected.items() if "/v1/erasures/" in q]
    signed = [erasure for erasure in erasures if erasure.get("receipt")]
    assert signed
    for erasure in signed:
        assert receipts.verify(json.dumps(erasure).encode(), keys)["erasure"] == erasure["id"]


@pytest.mark.parametrize("release", RELEASES)
def test_its_export_is_imported_whole(release, tmp_path, own_database):
    stored = StoredData(STORED / release)
    lines = [json.loads(line) for line in stored.export.read_bytes().splitlines()]
    exported = [line for line in lines if line["type"] == "memory" and line["status"] == "active"]
    with (
        serving(tmp_path, own_database, clock=stopped_clock) as service,
        service.new_tenant() as admin,
    ):
        importer = Importer(
            service.services, Caller.service(admin.tenant), ALICE, dry_run=False, report=print
        )
        assert importer.run(read_items(stored.export)).outcomes["broken"] == 0
        imported = admin.items("/v1/memories")

    def comparable(memories):
        return sorted(json.dumps([memory[name] for name in IMPORTED]) for memory in memories)

    assert exported
    assert comparable(imported) == comparable(exported)


@pytest.mark.parametrize(
    ("found", "is_whole"),
    [
        ({"items": [{"id": 1, "added": 2}], "added": 3}, True),
        ({"items": [{"id": 2}]}, False),
        ({"items": [{}]}, False),
        ({"items": []}, False),
        ({"items": [{"id": 1}, {"id": 2}]}, False),
        ({"items": None}, False),
    ],
)
def test_a_listing_may_gain_fields_and_nothing_else(found, is_whole):
    assert (list(differences({"items": [{"id": 1}]}, found)) == []) == is_whole
