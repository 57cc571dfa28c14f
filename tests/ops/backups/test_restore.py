import shutil

import pytest

from memory_api.core.errors import SetupError
from memory_api.db import migrations
from memory_api.db.pool import connect
from memory_api.governance.audit.verification import verify_all
from memory_api.governance.tenants import create_tenant, delete_tenant
from memory_api.ops import worker
from memory_api.ops.backups import orphans, rebuild
from memory_api.ops.key_rotation import rotate
from memory_api.store.maintenance import load, snapshot
from memory_api.store.tables.base import Backup, Sealed
from memory_api.store.tables.registry import TABLES
from tests.harness import runs
from tests.harness.api import ALICE, BOB, Api, ok, problem
from tests.harness.checks import ORDER, decide, derived_from
from tests.harness.logins import database_of_plain_login
from tests.harness.retention import hold
from tests.harness.service import Command, serving

pytestmark = pytest.mark.slow

ODD_TEXT = "Tab\there, a backslash \\N, a line\n\\.\nand 日本語."


def contents(admin):
    return sorted(memory["content"] for memory in admin.items("/v1/memories"))


def assert_no_leftovers(service):
    """Every sealed row has its key, every key its row, and every owner a record."""
    tables = [table.__table__.name for table in TABLES if issubclass(table, Sealed)]
    used = [row for name in tables for row in service.sql(f"SELECT space, key_id FROM {name}")]
    assert sorted(used) == sorted(service.sql("SELECT space, id FROM memsteward_keys.record_keys"))
    assert not service.sql(
        "SELECT space FROM owners EXCEPT SELECT space FROM memories "
        "EXCEPT SELECT space FROM runs EXCEPT SELECT space FROM cache_entries"
    )
    assert not service.sql("SELECT FROM memories WHERE hidden_at IS NOT NULL")


def test_a_restore_brings_back_every_row_and_rebuilds_what_was_left_out(site):
    admin = site.admin
    seat = admin.remember("Prefers aisle seats.", key="seat", tags=["a,b", 'c"d'])
    ok(admin.change(seat, content="Prefers window seats."))
    admin.remember_all([ODD_TEXT, *(f"Fact number {n}." for n in range(205))], BOB)
    admin.remember("Is not indexed.", index=False)
    ok(admin.put("/v1/cache/k", json={"owner": ALICE, "value": [1], "derived_from": [seat["id"]]}))
    run = runs.step(admin, runs.start(admin), messages=[runs.said("Hello")])
    ok(runs.claim(admin, run))
    other = site.service.new_tenant()
    other.remember("Belongs to another tenant.")
    other.close()
    site.back_up()

    def everything(service):
        changing = ("audit_entries", "ledger_marks", "remains", "idempotency_records")
        names = [t.__table__.fullname for t in TABLES if t.__table__.name not in changing]
        rows = "SELECT to_jsonb(t) - %s::text[] FROM {} t ORDER BY 1"
        # These are drawn afresh. Equal scores show that the vectors are the same.
        drawn = {"chunks": ["vector", "salt"], "index_versions": ["trail"]}
        return {name: service.sql(rows.format(name), [drawn.get(name, [])]) for name in names}

    def relevances(api):
        body = {"owners": [ALICE, BOB], "query": "numbers and seats", "limit": 200}
        return [hit["relevance"] for hit in ok(api.post("/v1/search", json=body))["results"]]

    with site.restored() as (report, service, restored):
        assert everything(service) == everything(site.service)
        assert relevances(restored) == relevances(admin) != []
        assert (report.tenants, report.keyless, report.began_ledger) == (2, {}, True)
        assert restored.search("where to sit")[0]["content"] == "Prefers window seats."
        assert ok(restored.write(ODD_TEXT, BOB))["outcome"] == "duplicate"


def test_an_erasure_since_the_data_file_is_still_listed_for_its_owners(site):
    admin = site.admin
    erased = admin.remember("Was treated for gout.")
    admin.remember("Drove her to the clinic.", BOB, **derived_from(erased))
    admin.remember("Likes tea.", "user:carol")
    site.back_up("data")
    erasure = admin.erase(memory_ids=[erased["id"]])
    site.back_up("keys")

    with site.restored() as (_, _, restored):
        for owner, listed in ((ALICE, [erasure["id"]]), (BOB, [erasure["id"]]), ("user:carol", [])):
            assert [item["id"] for item in restored.items("/v1/erasures", owner=owner)] == listed


@pytest.mark.parametrize("ledger", [True, False])
def test_an_old_data_file_with_a_new_key_file_restores_all_but_the_erased(site, ledger, caplog):
    admin = site.admin
    erased = admin.remember("Was treated for gout.", provenance={"origin": "chat/1"})
    kept, purged = admin.remember_all(["Likes tea.", "Lives at 4 Elm Road."])
    admin.summarize(erased, kept)
    admin.remember("Avoids red meat.", "user:carol", provenance={"derived_from": [erased["id"]]})
    admin.remember("Owns a boat.", BOB)
    held = admin.remember("Is in a dispute.", "user:dave")
    ok(admin.post(f"/v1/memories/{kept['id']}/confirm"))
    ok(admin.agent().change(kept, content="Likes coffee."), 202)
    revoked = ok(admin.post("/v1/keys", json={"role": "agent", "principal": "agent:old"}))
    with site.service.new_tenant() as departing:
        departing.remember("Goes with its tenant.")
    site.back_up("data")

    admin.erase(memory_ids=[erased["id"]])
    admin.erase(owner=BOB)
    admin.remember("Came back later.", BOB)
    ok(admin.change(purged, content="Lives at 9 Oak Lane.", purge_history=True))
    ok(admin.post(f"/v1/memories/{kept['id']}/reject"))
    ok(admin.post("/v1/holds?confirm=true", json={"owner": "user:dave", "reason": "Lawsuit"}))
    assert admin.erase(memory_ids=[held["id"]])["status"] == "held"
    ok(admin.delete(f"/v1/keys/{revoked['id']}"), 204)
    delete_tenant(site.service.services, departing.tenant)
    create_tenant(site.service.services, "newcomer")
    rotate(site.service.services)
    site.back_up("keys")

    with site.restored(site.new_home(ledger=ledger)) as (report, service, restored):
        assert contents(restored) == ["Likes tea."]
        assert restored.items("/v1/reviews") == []
        assert (report.keyless, report.keyless_tenants) == ({"memory": 5, "revision": 1}, 1)
        assert report.began_ledger != ledger
        assert "does not open" not in caplog.text
        again = restored.write("Was treated for gout.", provenance={"origin": "chat/1"})
        assert problem(again, 422)["reasons"][0]["rule"] == "previously_erased"
        problem(restored.with_key(revoked["key"]).get("/v1/whoami"), 401)
        assert [fault for r in verify_all(service.services) for fault in r.faults] == []

        assert service.sql("SELECT count(*) FROM memories WHERE hidden_at IS NOT NULL") == [(1,)]
        (placed,) = restored.items("/v1/holds")
        ok(restored.delete(f"/v1/holds/{placed['id']}"), 204)
        worker.run_jobs(service.services)
        assert_no_leftovers(service)


def test_a_new_data_file_with_an_old_key_file_loses_only_for_as_long_as_that_file_is_used(site):
    erased, _ = site.admin.remember_all(["Was treated for gout.", "Likes tea."])
    site.back_up("keys")
    site.admin.erase(memory_ids=[erased["id"]])
    site.admin.remember("Has a new job.", provenance={"origin": "chat/2"})
    site.back_up("data")
    first = site.new_home()
    with site.restored(first) as (report, service, restored):
        assert (report.keys_are_older, report.keyless) == (True, {"memory": 1})
        assert contents(restored) == ["Likes tea."]
        assert_no_leftovers(service)
        restored.remember("Has a new job.", provenance={"origin": "chat/2"})

    site.back_up("keys")
    second = first.model_copy(update={"database_url": site.new_home().database_url})
    with site.restored(second) as (_, _, restored):
        assert contents(restored) == ["Has a new job.", "Likes tea."]


def test_an_action_is_not_granted_again_and_a_deleted_run_leaves_what_it_promoted(site):
    admin = site.admin
    run, deleted = runs.start(admin), runs.start(admin)
    ok(runs.claim(admin, run), 201)
    deleted = runs.step(admin, deleted, messages=[runs.said("I am allergic to peanuts.")])
    ok(admin.post(runs.url(deleted, "promote"), json={"candidates": [{"message": 1}]}))
    site.back_up("data")
    ok(admin.post(runs.url(run, "actions", "refund-1", "complete"), json={"result": "paid"}))
    ok(admin.delete(runs.url(deleted)), 204)
    site.back_up("keys")
    with site.restored() as (report, service, restored):
        action = ok(runs.claim(restored, run), 200)
        assert (action["status"], action["result"]) == ("completed", "paid")
        assert (report.keyless, contents(restored)) == ({"run": 1}, ["I am allergic to peanuts."])
        assert_no_leftovers(service)


def test_an_approved_memory_outlives_a_rejected_source_but_not_an_erased_one(site):
    admin = site.admin
    rejected, erased = admin.remember(**ORDER), admin.remember("Likes tea.")
    for source, owner in ((rejected, ALICE), (erased, BOB)):
        ok(decide(admin, "confirm", admin.remember(f"Of {owner}.", owner, **derived_from(source))))
    site.back_up("data")
    hold(admin, BOB)  # So the heir of the erased one keeps its key.
    ok(decide(admin, "reject", rejected))
    admin.erase(memory_ids=[erased["id"]])
    site.back_up("keys")
    with site.restored() as (_, _, restored):
        assert contents(restored) == [f"Of {ALICE}."]


@pytest.mark.parametrize("held", [False, True])
def test_a_run_redacted_after_the_data_file_comes_back_resumable_without_the_quote(site, held):
    admin, quote = site.admin, "Was treated for gout last spring."
    memory = admin.remember(quote)
    run = runs.start(admin, task=f"Note: {quote}")
    run = runs.step(admin, run, messages=[runs.said(quote)], patch=runs.put("/note", quote))
    ok(runs.claim(admin, run, args={"note": quote}), 201)
    site.back_up("data")
    runs.step(admin, run, messages=[runs.said("Came after the data file.")])
    if held:
        ok(admin.post("/v1/holds?confirm=true", json={"owner": ALICE, "reason": "Lawsuit"}))
    admin.erase(memory_ids=[memory["id"]])
    site.back_up("keys")
    with site.restored() as (_, service, restored):
        shown = [restored.get(runs.url(run, *part)) for part in ([], ["messages"], ["actions"])]
        assert all("[erased]" in reply.text and "gout" not in reply.text for reply in shown)
        assert runs.step(restored, run, messages=[runs.said("Go on.")])["revision"] == 2
        ok(runs.claim(restored, run, args={"note": "[erased]"}), 200)
        if held:
            export = restored.get("/v1/export", params={"owner": ALICE, "held": True})
            assert f"Note: {quote}" in export.text
        else:
            assert_no_leftovers(service)


def test_archived_memories_stay_out_of_the_index_and_a_waiting_change_is_put_in(site):
    admin = site.admin
    rule = {"name": "old", "match": {"tags": ["old"]}, "archive_after": "PT1S"}
    ok(admin.put("/v1/policies/retention?confirm=true", json={"rules": [rule]}))
    archived, tea = admin.remember("Once rowed.", tags=["old"]), admin.remember("Likes tea.")
    ok(admin.post(f"/v1/memories/{tea['id']}/confirm"))
    ok(admin.agent().change(tea, content="Likes coffee."), 202)
    site.service.clock.advance(seconds=2)
    worker.run_jobs(site.service.services)
    site.back_up()
    with site.restored() as (report, _, restored):
        assert (report.indexed, ok(restored.read(archived))["content"]) == (2, "Once rowed.")
        ok(restored.post(f"/v1/memories/{tea['id']}/approve"))
        assert [memory["content"] for memory in restored.search("rowing")] == ["Likes coffee."]


def test_a_run_goes_whole_if_one_of_its_actions_has_no_key(site):
    run = runs.start(site.admin)
    site.back_up("keys")
    ok(runs.claim(site.admin, run), 201)
    site.back_up("data")
    with site.restored() as (_, service, restored):
        problem(runs.claim(restored, run), 404)
        assert_no_leftovers(service)


def test_a_login_that_is_no_superuser_gets_one_snapshot_while_writes_go_on(open_site, monkeypatch):
    with open_site(database=database_of_plain_login) as site, site.service.new_tenant() as other:
        site.admin.remember("Is restricted.", sensitivity="restricted", readers=["agent:x"])
        doomed = other.remember("Is in the second tenant.")
        read_rows = snapshot.Snapshot.rows

        def with_writes_between_tables(taken, table):
            site.admin.remember(f"Written just before {table.__name__}.")
            return read_rows(taken, table)

        monkeypatch.setattr(snapshot.Snapshot, "rows", with_writes_between_tables)
        site.back_up()
        home = site.new_home(database=database_of_plain_login)
        with site.restored(home) as (report, service, restored):
            assert (contents(restored), report.keyless) == (["Is restricted."], {})
            assert restored.with_key(other.key).search("tenant")[0]["id"] == doomed["id"]
            assert service.sql("SELECT count(*) FROM memories") == [(0,)], "row security is back"


def test_an_interrupted_restore_is_not_served_and_can_be_run_again(site, monkeypatch):
    site.admin.remember("Likes tea.")
    site.back_up()
    home = site.new_home()
    for module, step in [(load, "_match_tenants"), (orphans, "remove"), (rebuild, "rebuild")]:

        def then_crash(*arguments, real=getattr(module, step), **options):  # noqa: B008
            real(*arguments, **options)
            raise KeyboardInterrupt

        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(module, step, then_crash)
            site.restore(home)
        with connect(home.database_url) as connection:
            assert (migrations.schema_version(connection) is None) == (module is load)
    with pytest.raises(SetupError, match="not finished"), serving(home.home, home.database_url):
        pass
    with site.restored(home) as (_, _, restored):
        assert [memory["content"] for memory in restored.search("tea")] == ["Likes tea."]


def test_a_database_that_was_only_started_is_empty_but_not_while_served_or_once_used(site):
    site.admin.remember("Likes tea.")
    site.back_up()
    home = site.new_home()
    with serving(home.home, home.database_url) as started:
        create_tenant(started.services, "default")
        with pytest.raises(SetupError, match="stop it first"):
            site.restore(home)
    with site.restored(home) as (_, _, restored):
        restored.remember("Was written after the restore.")
    with pytest.raises(SetupError, match="not empty"):
        site.restore(home)
    with serving(home.home, home.database_url) as same, Api(same.url, site.admin.key) as admin:
        assert len(contents(admin)) == 2


def test_files_from_before_a_migration_are_loaded_into_their_schema_and_migrated(
    site, tmp_path, monkeypatch
):
    site.admin.remember("Likes tea.")
    site.back_up()
    config = migrations.alembic_config()
    scripts = shutil.copytree(config.get_main_option("script_location"), tmp_path / "alembic")
    (scripts / "versions" / "later.py").write_text(
        "from alembic import op\n"
        f"revision, down_revision = 'later', {migrations.versions()[-1]!r}\n"
        'def upgrade():\n    op.execute("UPDATE memories SET outcome_score = 0.5")\n'
    )
    config.set_main_option("script_location", str(scripts))
    with monkeypatch.context() as patch:
        patch.setattr(migrations, "alembic_config", lambda: config)
        with site.restored() as (_, service, _):
            assert service.sql("SELECT outcome_score FROM memories") == [(0.5,)]
            site.service = service
            site.keys.unlink()
            site.back_up("keys")
    with pytest.raises(SetupError, match="newer release"):
        site.restore(site.new_home())


def test_the_commands_back_up_while_serving_and_restore_into_a_new_home(site):
    erased, _ = site.admin.remember_all(["Was treated for gout.", "Likes tea."])
    site.back_up("data")
    site.admin.erase(memory_ids=[erased["id"]])
    services, home = site.service.services, site.new_home()
    made = Command(services.settings.home, services.database.url).run("backup", "--keys", site.keys)
    assert (made.returncode, "record_keys: 2" in made.stderr) == (0, True)
    done = Command(home.home, home.database_url).run(
        "restore", "--data", site.data, "--keys", site.keys
    )
    assert done.returncode == 0, done.stderr
    assert "had no key, and were left out: 1 (memory: 1)" in done.stdout


def test_every_column_that_hashes_content_is_declared_as_left_out():
    for table in TABLES:
        hashes = {"fingerprint", "slots", "body_hash", "terms", "vector"} & set(
            table.__table__.c.keys()
        )
        assert table.rules.backup is Backup.NONE or hashes <= set(table.rules.rebuilt), table
