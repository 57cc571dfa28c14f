"""Each check of `benchmarks.faults` passes on a sound service, and fails on its own sabotage."""

import itertools
import json
import subprocess
from contextlib import closing
from uuid import uuid4

import pytest

from benchmarks.faults.__main__ import conclude
from benchmarks.faults.calling import Caller, Unanswered
from benchmarks.faults.checks import Inspection
from benchmarks.faults.journal import Journal
from benchmarks.faults.load import MixedClient, start_run
from memory_api.core.crypto.primitives import Signer, new_key
from memory_api.core.ids import Ref
from memory_api.erasure import completion
from memory_api.erasure.redaction import edits
from memory_api.store.queries import grants
from tests.harness.postgres import create_database
from tests.harness.service import Command, serving

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def service(postgres, tmp_path_factory):
    with serving(tmp_path_factory.mktemp("home"), create_database(postgres)) as running:
        yield running


class Trial:
    def __init__(self, service, caller, journal):
        self.service, self.caller, self.journal = service, caller, journal
        self.receipt_keys = caller.send("GET", "/.well-known/jwks.json").content
        run = start_run(caller, "team:refunds")
        self.client = client = MixedClient(caller, journal, "seed", run, itertools.count())
        for act in (client.write_batch, client.correct, client.step, client.claim, client.claim):
            act()
        client.erase_owner()
        self.quote_next_memory()
        client.erase_memory()

    def quote_next_memory(self):
        self.client.step()
        while not self.journal.steps[-1].quotes:
            self.client.step()

    def failing(self, verify_audit_log=lambda: subprocess.CompletedProcess((), 0, "")):
        """The names of the checks that fail. The audit's command is slow, so few tests run it."""
        url, ledger = self.service.services.database.url, self.service.services.ledger.folder
        found = Inspection(
            self.caller, self.journal, url, ledger, self.receipt_keys, verify_audit_log
        ).violations()
        failing = {check for check, faults in found.items() if faults}
        assert conclude(found) == bool(failing)
        return failing

    def delete(self, table, public_id, condition="true"):
        where = f"space = %(space)s AND record_id = %(id)s AND {condition}"
        ref = Ref.parse(public_id, public_id.partition("_")[0])
        assert self.service.sql(f"DELETE FROM {table} WHERE {where} RETURNING 1", ref._asdict())


@pytest.fixture
def trial(service, admin):
    service.sql("DELETE FROM erasures")  # The command has one tenant, and so checks them all.
    journal = Journal()
    with closing(Caller(lambda: service.url, admin.key, journal)) as caller:
        yield Trial(service, caller, journal)


def test_a_sound_service_passes_until_it_loses_an_audit_entry(service, admin, trial):
    def verify():
        home = service.services.settings.home
        return Command(home, service.services.database.url).run("audit", "verify")

    assert trial.failing(verify) == set()
    service.sql(
        "DELETE FROM audit_entries WHERE tenant_id = %s AND sequence = 3", [admin.tenant.id]
    )
    assert trial.failing(verify) == {"audit"}


def test_a_lost_memory_is_found(trial):
    trial.journal.erased.pop()  # It is gone, and no request explains that.
    assert trial.failing() == {"writes"}


def test_an_unanswered_write_must_outlive_a_restore_unless_its_owner_was_erased():
    stays, went = uuid4(), uuid4()
    unanswered, erased, with_owner = (
        ref.public("mem") for ref in (Ref(stays, 1), Ref(stays, 2), Ref(went, 1))
    )
    journal = Journal(erased={erased}, erased_spaces={went})
    assert journal.never_erased({unanswered, erased, with_owner}) == {unanswered}


def test_a_lost_revision_is_found(trial):
    trial.client.correct()
    trial.delete("revisions", trial.journal.writes[-1].memory, "number = 1")
    assert trial.failing() == {"writes"}


def test_a_lost_step_is_found(service, admin, trial):
    service.sql("UPDATE runs SET message_count = 0 WHERE tenant_id = %s", [admin.tenant.id])
    assert trial.failing() == {"writes"}


def test_half_of_an_unanswered_batch_is_found(trial):
    trial.journal.all_or_none.append({trial.journal.writes[0].content, "Was never stored."})
    assert trial.failing() == {"wholeness"}


def test_an_erasure_that_never_finishes_or_is_undone_is_found(service, admin, trial, monkeypatch):
    monkeypatch.setattr(completion, "_destroy_all", lambda *_: None)
    trial.client.erase_memory()
    assert trial.failing() == {"erasures", "receipts"}
    settle = "UPDATE erasures SET status = 'completed', completed_at = now() WHERE tenant_id = %s"
    service.sql(settle, [admin.tenant.id])
    service.sql("UPDATE memories SET hidden_at = NULL WHERE tenant_id = %s", [admin.tenant.id])
    assert trial.failing() == {"erasures"}


def test_a_key_that_outlives_its_memory_is_found(service, admin, trial):
    ref = Ref.parse(min(trial.journal.erased), "mem")
    service.sql(
        "INSERT INTO memsteward_keys.record_keys (tenant_id, space, record_id, id, wrapped, "
        "is_replacement) VALUES (%s, %s, %s, 1, '', false)",
        [admin.tenant.id, *ref],
    )
    assert trial.failing() == {"erasures"}


def test_a_quote_that_outlives_its_memory_is_found(trial, monkeypatch):
    monkeypatch.setattr(edits, "find", lambda *_: [])
    trial.quote_next_memory()
    trial.client.erase_memory()
    assert [check for check, _ in trial.journal.seen_under_load] == ["erasures"]
    trial.journal.seen_under_load.clear()
    assert trial.failing() == {"erasures"}


def test_a_receipt_of_another_key_or_a_forgotten_erasure_is_found(service, admin, trial):
    right = trial.receipt_keys
    trial.receipt_keys = json.dumps(Signer(new_key()).public.jwk).encode()
    assert trial.failing() == {"receipts"}
    trial.receipt_keys = right
    service.sql("DELETE FROM erasures WHERE tenant_id = %s", [admin.tenant.id])
    assert trial.failing() == {"receipts"}


def test_a_forgotten_grant_is_found(trial):
    trial.delete("run_actions", trial.journal.grants[0][0])
    assert trial.failing() == {"actions"}


def test_a_grant_that_the_ledger_lacks_is_found(trial, monkeypatch):
    monkeypatch.setattr(grants, "spend", lambda *_: None)
    for _ in range(4):
        trial.client.claim()
    assert trial.failing() == {"ledger"}


def test_an_unexpected_reply_is_found(trial):
    with pytest.raises(Unanswered):
        trial.caller.send("GET", "/v1/memories/mem_0")
    assert trial.failing() == {"replies"}
