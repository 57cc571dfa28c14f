"""A server leaves large runs to a child process, which cannot hold up its other requests."""

import sys

import pytest

from memory_api.erasure.large_runs import LARGE_BYTES
from memory_api.erasure.redaction import edits
from memory_api.erasure.schemas import ErasureRequest
from memory_api.governance import erasure_preview
from memory_api.ops.redaction_process import RedactionProcesses
from retention.quotes import MARKER
from tests.harness import runs
from tests.harness.api import ALICE, ok
from tests.harness.checks import caller_of
from tests.harness.runs import said, url

FACT = "My locker is behind the blue door."
FILLER = "The train left at noon. "
LARGE = FILLER * (LARGE_BYTES // len(FILLER) + 1)


@pytest.fixture
def searched_here(service, monkeypatch):
    """The runs that this process searches."""
    found, find = [], edits.find
    monkeypatch.setattr(service.services, "apart", RedactionProcesses(service.services))
    monkeypatch.setattr(edits, "find", lambda *given: found.append(given[1]) or find(*given))
    return found


def erase_from(admin, filler):
    memory = admin.remember(FACT)
    run = runs.step(admin, runs.start(admin), messages=[said(filler + FACT)])
    erasure = admin.erase(memory_ids=[memory["id"]])
    assert (erasure["status"], erasure["counts"]["runs_redacted"]) == ("completed", 1)
    (logged,) = ok(admin.get(url(run, "messages")))["items"]
    assert logged["message"]["content"] == filler + MARKER


@pytest.mark.slow
def test_a_large_run_is_redacted_before_the_reply_but_not_by_the_server(admin, searched_here):
    erase_from(admin, LARGE)
    assert not searched_here


def test_a_small_run_starts_no_process(admin, searched_here):
    erase_from(admin, FILLER)
    assert searched_here


@pytest.mark.slow
@pytest.mark.parametrize("program", ["/bin/false", "/no/such/python"])
def test_the_server_redacts_a_large_run_if_its_child_fails(
    admin, searched_here, monkeypatch, caplog, program
):
    monkeypatch.setattr(sys, "executable", program)
    erase_from(admin, LARGE)
    assert searched_here
    assert "A redaction's process failed" in caplog.text


MENTION = {"mentions": {"owner": ALICE, "text": "blue door"}}


def only_message(admin, run):
    (logged,) = ok(admin.get(url(run, "messages")))["items"]
    return logged["message"]["content"]


@pytest.mark.slow
def test_a_dry_run_and_a_mention_are_not_searched_by_the_server(service, admin, searched_here):
    admin.remember(FACT)
    run = runs.step(admin, runs.start(admin), messages=[said(LARGE + FACT)])
    planned = ok(admin.post("/v1/erasures", json={**MENTION, "dry_run": True}))
    assert (planned["status"], planned["counts"]["runs_redacted"]) == ("planned", 1)
    assert only_message(admin, run) == LARGE + FACT
    erasure = admin.erase(**MENTION)
    assert (erasure["status"], erasure["counts"]) == ("completed", planned["counts"])
    assert only_message(admin, run) == LARGE + MARKER
    assert not searched_here
    actions = service.sql(
        "SELECT action FROM audit_entries WHERE tenant_id = %s AND action = ANY(%s) ORDER BY 1",
        [admin.tenant.id, ["erasure.plan", "erasure.accept"]],
    )
    assert actions == [("erasure.accept",), ("erasure.plan",)]


@pytest.mark.slow
@pytest.mark.parametrize("child_fails", [False, True])
def test_a_user_erases_from_a_large_run_what_the_preview_showed(
    service, admin, alice, searched_here, monkeypatch, caplog, child_fails
):
    run = runs.step(admin, runs.start(admin), messages=[said(LARGE + FACT)])
    if child_fails:
        monkeypatch.setattr(sys, "executable", "/bin/false")
    asked = service.services, caller_of(service, alice), ErasureRequest(**MENTION)
    shown = erasure_preview.preview(*asked)
    assert erasure_preview.erase_as_seen(*asked, shown.seen).counts.runs_redacted == 1
    assert "blue door" not in only_message(admin, run)
    assert bool(searched_here) == ("process failed" in caplog.text) == child_fails
