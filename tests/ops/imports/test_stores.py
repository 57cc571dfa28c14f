"""Qdrant and Chroma run in their local modes, and Pinecone's client against a stand-in."""

import json
import shlex
import sqlite3
import sys
from contextlib import closing
from uuid import UUID

import pytest

from memory_api.interfaces.cli import imports as cli
from memory_api.ops.imports.items import ImportOptions
from memory_api.ops.imports.stores import service as stores
from tests.harness.api import ALICE, BOB
from tests.harness.examples import code_blocks
from tests.harness.pinecone import INDEX, pinecone_index
from tests.ops.imports.conftest import Outcome
from tests.ops.imports.test_chats import kept

STORES = [
    "sqlite",
    *(pytest.param(s, marks=pytest.mark.slow) for s in ("qdrant", "chroma", "pinecone")),
]
VECTOR = [1.0, 0.0]


def uuid(number):
    return str(UUID(int=number + 1))


@pytest.fixture
def pinecone(monkeypatch):
    with pinecone_index() as index:
        for name, value in index.environment.items():
            monkeypatch.setenv(name, value)
        yield index


@pytest.fixture
def fill(request, tmp_path):
    """Put payloads in a store, and give its address. Chroma's documents are their `text`."""
    path = tmp_path / "my store?"

    def sqlite(payloads, name):
        columns = list({column: None for payload in payloads for column in payload})
        with closing(sqlite3.connect(path)) as database, database:
            database.execute(f"CREATE TABLE [{name}] ({', '.join(columns)})")
            insert = f"INSERT INTO [{name}] VALUES ({', '.join('?' * len(columns))})"
            database.executemany(insert, [[*map(payload.get, columns)] for payload in payloads])

    def qdrant(payloads, name):
        from qdrant_client import QdrantClient, models

        with closing(QdrantClient(path=str(path))) as client:
            client.create_collection(name, models.VectorParams(size=2, distance="Cosine"))
            ids = [uuid(number) for number in range(len(payloads))]
            client.upsert(
                name, models.Batch(ids=ids, vectors=[VECTOR] * len(ids), payloads=payloads)
            )

    def chroma(payloads, name):
        import chromadb

        settings = chromadb.Settings(anonymized_telemetry=False)
        with closing(chromadb.PersistentClient(path, settings)) as client:
            client.create_collection(name, embedding_function=None).add(
                ids=[f"id{number}" for number in range(len(payloads))],
                embeddings=[VECTOR] * len(payloads),
                documents=[payload.get("text") for payload in payloads],
                metadatas=[{k: v for k, v in p.items() if k != "text"} or None for p in payloads],
            )

    def pinecone(payloads, name):
        vectors = [(f"{number:04}#{'x' * 300}", VECTOR, p) for number, p in enumerate(payloads)]
        with closing(request.getfixturevalue("pinecone").client()) as index:
            index.upsert(vectors=vectors, namespace=name)

    def fill(store, payloads, name="memories"):
        {f.__name__: f for f in (sqlite, qdrant, chroma, pinecone)}[store](payloads, name)
        return f"{store}:{INDEX if store == 'pinecone' else path}"

    return fill


def entries(source, **options):
    return Outcome(list(stores.read_items(*stores.named_by(source), ImportOptions(**options))))


@pytest.mark.parametrize("store", STORES)
def test_every_page_is_read_with_its_progress(fill, store):
    texts, reports = [f"Note {number}." for number in range(230)], []
    source = fill(store, [{"text": text} for text in texts])
    outcome = entries(source, progress=lambda *report: reports.append(report))
    assert sorted(outcome.contents) == sorted(texts)
    assert reports == [(number, 230) for number in range(1, 231)]


@pytest.mark.parametrize("store", STORES)
def test_the_documented_command_moves_each_record_to_its_owner_once(fill, command, admin, store):
    shared = {"key": "same", "kind": "article", "source": "user", "date": "Q3", "page": 3}
    payloads = [
        {"text": "Is allergic to peanuts.", "user_id": ALICE, **shared},
        {"text": "Plays the cello.", "user_id": ALICE, **shared},
        {"text": "Likes tea.", "user_id": BOB, "created_at": 1772359200},
        {"text": "Is nobody's."},
        {"user_id": BOB},
    ]
    lines = "".join(code_blocks("how-to/import.md", "sh")).splitlines()
    line = next(line for line in lines if f"import {store}:" in line)
    arguments = (fill(store, payloads), *shlex.split(line, comments=True)[3:])
    result = command(*arguments)
    assert (result.returncode, result.counts) == (1, {"stored": 3, "broken": 2}), result.stderr
    found = admin.search("What food must she avoid?")[0]
    assert (found["content"], found["provenance"]["source"]) == (payloads[0]["text"], "import")
    assert found["metadata"].items() >= shared.items()
    assert kept(admin, BOB)["Likes tea."]["observed_at"] == "2026-03-01T10:00:00Z"

    admin.erase(memory_ids=[found["id"]])
    assert command(*arguments).counts == {"duplicate": 2, "rejected": 1, "broken": 2}


@pytest.mark.parametrize("store", STORES[:3])
def test_one_of_several_tables_must_be_named(fill, command, admin, store):
    fill(store, [{"text": "Likes tea."}], "first")
    source = fill(store, [{"text": "Likes jazz."}], "second")
    for options in ((), ("--table", "third")):
        result = command(source, "--owner", ALICE, *options)
        assert (result.returncode, "first, second" in result.stderr) == (1, True)
    assert command(source, "--owner", ALICE, "--table", "second").counts == {"stored": 1}
    assert [*kept(admin)] == ["Likes jazz."]


@pytest.mark.parametrize("store", STORES[:3])
def test_a_mistyped_path_makes_no_store(command, tmp_path, store):
    result = command(f"{store}:{tmp_path / 'typo'}", "--owner", ALICE)
    assert (result.returncode, (tmp_path / "typo").exists()) == (1, False)


NODE = {"id_": "n", "text": "Likes tea.", "metadata": {"user_id": "ann"}}
LLAMA_INDEX = {"user_id": "ann", "_node_type": "TextNode", "doc_id": "None", "ref_doc_id": "None"}
LAYOUTS = {
    "LangChain": {"page_content": "Likes tea.", "metadata": {"user_id": "ann"}},
    "LlamaIndex": {**LLAMA_INDEX, "_node_content": json.dumps(NODE)},
    "LlamaIndex, with the text apart": {**LLAMA_INDEX, "_node_content": "{}", "text": "Likes tea."},
    "mem0": {"data": "Likes tea.", "hash": "0f", "text_lemmatized": "like tea", "user_id": "ann"},
}


@pytest.mark.slow
def test_each_frameworks_layout_gives_its_text_and_owner_and_no_copy_of_the_text(fill):
    items = entries(fill("qdrant", [*LAYOUTS.values()]), owner_field="user_id").items
    found = [(item.body["content"], item.owner, item.body.get("metadata")) for item in items]
    assert found == [("Likes tea.", "ann", None)] * len(LAYOUTS)
    # As in mem0's listing, so that an erasure holds against both.
    assert items[-1].body["provenance"]["origin"] == f"record/{uuid(3)}"


@pytest.mark.slow
def test_a_break_keeps_what_was_read_and_the_next_run_embeds_only_the_rest(
    fill, pinecone, command, admin, monkeypatch
):
    monkeypatch.setattr("memory_api.ops.imports.stores.pinecone.PAGE", 2)
    monkeypatch.setattr(cli, "_SECONDS_BETWEEN_LINES", 0)
    fill("pinecone", [{"text": f"Note {number}."} for number in range(3)], ALICE)
    source = fill("pinecone", [{"text": "Likes tea."}], BOB)
    pinecone.fails = lambda _: pinecone.requests.count("/vectors/list") > 1 and 403
    result = command(source, "--owner-field", "namespace")
    assert (result.returncode, len(kept(admin))) == (1, 2)
    assert "HTTP 403" in result.stderr and "50% read" in result.stderr
    pinecone.fails = lambda _: None
    assert command(source, "--owner-field", "namespace").counts == {"duplicate": 2, "stored": 2}
    by_host = (f"pinecone:{pinecone.url}", "--namespace", BOB)
    assert command(*by_host, "--owner", BOB).counts == {"duplicate": 1}


def test_a_missing_client_is_named(command, monkeypatch):
    monkeypatch.delitem(sys.modules, "memory_api.ops.imports.stores.qdrant", raising=False)
    monkeypatch.setitem(sys.modules, "qdrant_client", None)
    assert "memsteward[qdrant]" in command("qdrant:data", "--owner", ALICE).stderr


def test_sqlite_is_read_unchanged_past_its_vectors_indexes_and_damage(tmp_path):
    with closing(sqlite3.connect(file := tmp_path / "agent.db")) as database, database:
        database.executescript("""
            CREATE TABLE "my ""notes" (id INTEGER PRIMARY KEY AUTOINCREMENT, value, vec, embedding);
            CREATE VIRTUAL TABLE search USING fts5(value);
            INSERT INTO "my ""notes" (value, vec, embedding) VALUES
                ('{"fact": "Likes tea.", "by": "ann"}', x'00ff', '[0.1]'),
                (CAST(x'7b2266616374223a2022ff227d' AS TEXT), NULL, NULL);
        """)
    before = file.read_bytes()
    outcome = entries(str(file), text_field="value.fact", owner_field="value.by")
    (item,) = outcome.items
    assert (item.body["content"], item.owner) == ("Likes tea.", "ann")
    assert item.body["metadata"] == {"value": {"by": "ann"}}
    assert outcome.broken[0].startswith("record 2: the text holds a damaged character")
    assert file.read_bytes() == before
