import pytest

from memory_api.erasure import completion, destroy
from memory_api.erasure.kept_records import rewrites
from memory_api.erasure.redaction import edits, late_writes, restatements
from memory_api.interfaces.server import serving_privately
from memory_api.memory.search import index as search_index
from memory_api.ops.drill import service as drill
from memory_api.ops.drill.service import run_drill
from memory_api.ops.imports.erased import ErasedSince
from memory_api.runs.conversations.resent import History
from memory_api.store.index.versions import Changes
from memory_api.store.maintenance import partitions, wal
from memory_api.store.queries import conversations, deletion, index, origins
from memory_api.store.sql import Delete
from memory_api.store.tables.index import Chunk
from memory_api.store.tables.keys import RecordKey
from retention import cascade, sentences
from tests.harness.postgres import throwaway_server
from tests.harness.service import Command, serving

VECTOR, KEY = "database files: vector", "database files: key"


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    home = tmp_path_factory.mktemp("drilled")
    # One file of the log must hold a whole drill.
    with throwaway_server(home, wal_megabytes=8), serving(home, None) as service:
        yield service


def test_the_command_finds_the_marker_everywhere_before_and_nowhere_after(own):
    done = Command(own.services.settings.home).run("drill")
    assert done.returncode == 0, done.stdout + done.stderr
    rows = [line.rsplit(maxsplit=2) for line in done.stdout.split("\n\n")[0].splitlines()[1:]]
    places = ["memory", "summary", "episode", "cache entry", "context", "run"]
    places += [
        "conversation",
        "message",
        "search index",
        "short quote",
        "restatement",
        "index in memory",
    ]
    assert rows == [[place, "found", "gone"] for place in (*places, "backup", VECTOR, KEY)]
    assert own.services.all_tenants() == []


@pytest.mark.slow
def test_on_an_external_database_it_says_what_it_could_not_search(tmp_path, own_database):
    with serving(tmp_path, own_database) as external:
        report = run_drill(external.services, serving_privately)
    assert (report.failures, report.unchecked) == ([], [VECTOR, KEY])


def sparing(node_type):
    """The cascade passes over this type of record."""
    real = cascade.effect

    def effect(event, source, target):
        return cascade.Effect.NONE if target == node_type else real(event, source, target)

    return cascade, "effect", effect


def keeping(kept):
    """Nothing is deleted from this table."""
    real = Delete.apply

    def apply(statement, tx, /, **params):
        return 0 if statement.table is kept and "space" in params else real(statement, tx, **params)

    return Delete, "apply", apply


@pytest.mark.parametrize(
    ("patch", "failure"),
    [
        (sparing("summary"), "summary"),
        (sparing("cache"), "cache entry"),
        (sparing("context"), "context"),
        (keeping(Chunk), "search index"),
        ((Changes, "note_statement", lambda *_: None), "index in memory"),
        ((search_index, "sweep", lambda _: None), "A sweep took it out of the index in memory"),
        (keeping(RecordKey), "backup"),
        ((completion, "_destroy_batch", lambda *_: False), "memory"),
        ((deletion, "delete_keys", lambda *_: None), "backup"),
        ((edits, "find", lambda *_: []), "run"),
        ((rewrites, "rewrite_all", lambda *_: None), "episode"),
        ((index, "drop_revision", lambda *_: None), "episode"),
        ((completion, "embed_again", lambda *_: None), "The rest of the episode is still recalled"),
        ((sentences, "_is_long_enough", lambda core: len(core) >= 20), "short quote"),
        ((History, "_known_turns", lambda *_: {}), "A conversation sent again adds nothing"),
        ((conversations, "note_askers", lambda *_: None), "restatement"),
        ((restatements, "CLOSE", 2), "restatement"),
        ((late_writes, "set_up", lambda *_: None), "A late write is redacted"),
        ((destroy, "hide", lambda *_: []), "The memory and its copies were hidden at once"),
        ((origins, "block", lambda *_: None), "The erased memory cannot be written again"),
        (
            (ErasedSince, "among", lambda _self, _tx, items: [False] * len(items)),
            "An earlier export does not bring it back",
        ),
        ((partitions, "rewrite", lambda *_: None), VECTOR),
        ((wal, "remove", lambda _: wal.Removal()), KEY),
    ],
    ids=lambda value: value if isinstance(value, str) else value[1],
)
@pytest.mark.slow
def test_with_any_one_step_disabled_the_drill_fails(own, monkeypatch, patch, failure):
    # If the log moved on to another file meanwhile, any checkpoint would remove the old one.
    own.sql("SELECT pg_switch_wal()")
    monkeypatch.setattr(*patch)
    assert failure in run_drill(own.services, serving_privately).failures


@pytest.mark.slow
def test_a_search_that_could_never_find_the_marker_fails_the_drill(own, monkeypatch):
    monkeypatch.setattr(drill.searches, "found_in_files", lambda *_: set())
    assert run_drill(own.services, serving_privately).failures == [VECTOR, KEY]
