"""Play the scene, keep its files, and note what it showed."""

import gzip
import json
import shutil
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import quote_plus

from memory_api.db import embedded
from memory_api.governance.audit.chain import Passes
from memory_api.governance.export.exporters import EXPORTERS
from memory_api.ops.backups.write import back_up
from memory_api.ops.replay.service import PASSES
from memory_api.store.tables.registry import TABLES
from tests.compatibility import bucket, scene, stored_data
from tests.compatibility.listing import Asker, differences
from tests.compatibility.stored_data import OPENED_AT, WRITTEN_AT, StoredData
from tests.harness import runs
from tests.harness.api import ALICE, BOB, ok
from tests.harness.postgres import create_empty_database
from tests.harness.service import MovableClock, serving

_TENANT_LISTS = ("keys", "owners", "holds", "requests", "reviews", "namespaces")
_SEARCHES = [
    (ALICE, "window seats"),
    (ALICE, "杭州"),
    (ALICE, "Which food is dangerous for her?"),
    (scene.LARGE, "What is there for lunch?"),
    (scene.LARGE, "roof garden"),
    (scene.LATER, "gout"),
    (scene.TALKER, "Which city is home?"),
    *((BOB, word) for word in scene.GREETINGS),
]


class _SceneClock(MovableClock):
    """Runs from a little before `WRITTEN_AT`, until it is stopped."""

    def __init__(self):
        super().__init__()
        self.is_stopped = False
        self.advance(seconds=(WRITTEN_AT - scene.HEAD_START - self()).total_seconds())

    def __call__(self):
        return OPENED_AT if self.is_stopped else super().__call__()


def record_data(folder):
    with TemporaryDirectory() as name, embedded.running(Path(name, "server")) as server:
        scratch = Path(name)
        stored = StoredData(scratch / "stored")
        stored.folder.mkdir()
        original, replayed = _play(stored, scratch / "home", create_empty_database(server))
        listing = {}
        for source in ("backup", "dump"):
            with (
                stored.opened(source, scratch / source, create_empty_database(server)) as service,
                closing(Asker(service.url)) as asker,
            ):
                for question in original:
                    asker.ask(question)
            listing[source] = {question: asker.answers[question] for question in replayed}
            for answer in listing[source].values():
                if "receipt" in answer["shown"]:
                    del answer["shown"]["receipt"]  # Signed anew, by whichever release replays it.
            listing["original"] = {q: a for q, a in original.items() if q not in replayed}
            if lost := list(differences(listing["original"], asker.answers)):
                raise SystemExit("\n".join([f"The {source} does not open whole:", *lost]))
        stored.listing.write_bytes(gzip.compress(json.dumps(listing, indent=1).encode(), mtime=0))
        shutil.rmtree(folder, ignore_errors=True)
        shutil.copytree(stored.folder, folder)


def _play(stored, home, database_url):
    """The original's answers, and the questions whose answers a replay of the ledger changes."""
    stored_data.make_home(home)
    with serving(home, database_url, clock=_SceneClock(), **stored_data.SETTINGS) as service:
        services, played = service.services, scene.Scene(service)
        with closing(played.admin):
            played.before_the_backups()
            Passes(services).run()
            names = [table.__table__.fullname for table in TABLES]
            _require("tables", names, [n for n in names if service.sql(f"SELECT 1 FROM {n}")])
            dump = service.dump("--no-owner", "--no-privileges")
            stored.dump.write_bytes(gzip.compress(dump, mtime=0))
            back_up(services, data=stored.data)
            dumped, dumped_at = services.ledger.last_sequence(), service.clock()
            position = ok(played.admin.get("/v1/events?limit=1"))["position"]
            earlier_erasures = len(played.erasure_ids)

            played.after_the_backups()
            Passes(services).run()
            later = [entry["type"] for entry in services.ledger.entries(after=dumped)]
            _require("ledger entries", [name for types in PASSES for name in types], later)
            back_up(services, keys=stored.keys)
            shutil.make_archive(stored.ledger.with_suffix(""), "zip", services.ledger.folder)

            service.clock.is_stopped = True
            stored.export.write_bytes(played.admin.get(f"/v1/export?owner={ALICE}").content)
        with closing(Asker(service.url)) as asker:
            asker.items("admin", "/v1/audit", until=dumped_at.isoformat())
            asker.get("admin", "/v1/events", after=position)
            _ask_everything(asker, played)
        bucket.record(services.settings, service.clock, stored.bucket)
    exports = [a["shown"] for q, a in asker.answers.items() if "admin|GET|/v1/export" in q]
    _require("records", EXPORTERS, [line["type"] for lines in exports for line in lines])
    marks = [
        *("/v1/events", "/v1/owners", *played.erasure_ids[earlier_erasures:]),
        *map(quote_plus, scene.REVISED_LATER),
        *(played.later[name]["id"] for name in ("purged", "tightened", "reinstated", "redacted")),
    ]
    return asker.answers, [q for q in asker.answers if any(mark in q for mark in marks)]


def _require(what, wanted, found):
    if lacking := set(wanted) - set(found):
        raise SystemExit(f"Add these {what} to tests/compatibility/scene.py: {sorted(lacking)}")


def _ask_everything(asker, played):
    asker.get("admin", "/.well-known/jwks.json")
    for key in scene.KEYS:
        asker.get(key, "/v1/whoami")
        asker.items(key, "/v1/memories", owner=ALICE)
    for key in ("admin", "other admin"):
        _ask_of_tenant(asker, key)
    for key in ("admin", "agent", "narrow"):
        asker.get(key, "/v1/events", limit=500)
    for erasure_id in played.erasure_ids:
        asker.get("admin", f"/v1/erasures/{erasure_id}")
    for name, owner in played.cached:
        asker.get("agent", f"/v1/cache/{name}", owner=owner)
    for name, record in played.later.items():
        asker.get("agent", f"/v1/{'runs' if name == 'run' else 'memories'}/{record['id']}")
    asker.get("alice", "/v1/export", owner=ALICE)
    # These find rows by keyed hashes, which a later release must work out as this one does.
    asker.items("agent", "/v1/runs", owner=ALICE, external_id="trip")
    asker.items("agent", "/v1/memories", owner=ALICE, key="seat")
    for owner, query in _SEARCHES:
        asker.post("agent", "/v1/search", {"owners": [owner], "query": query, "limit": 1})
    for memory in (scene.SEAT, scene.ERASED, {"owner": BOB, "content": "Owns a boat."}):
        asker.post("agent", "/v1/memories", memory)
    for tag in ("a,b", "chatted"):
        search = {"owners": [ALICE, scene.TALKER], "filter": {"tags": [tag]}}
        assert asker.post("agent", "/v1/search", search)
    search = {"owners": [ALICE], "limit": 100}
    for_health, for_sales = (asker.post(key, "/v1/search", search) for key in ("nurse", "seller"))
    assert len(for_health) > len(for_sales)
    assert asker.items("agent", "/v1/memories", owner=ALICE, pinned="true")
    assert asker.post("agent", "/v1/conversations", scene.CHAT)["results"] == []
    for chat in asker.items("admin", "/v1/chats", owner=scene.TALKER):
        asker.items("admin", f"/v1/chats/{chat['run_id']}/messages")
    claim = json.dumps({"tool": "refund", "args": {"amount": 40}})
    asker.ask(f"agent|PUT|{runs.url(played.run_with_lost_grant, 'actions', 'refund-3')}|{claim}")


def _ask_of_tenant(asker, key):
    for name in _TENANT_LISTS:
        asker.items(key, f"/v1/{name}")
    for kind in ("write", "retention"):
        asker.get(key, f"/v1/policies/{kind}")
        asker.items(key, f"/v1/policies/{kind}/versions")
    asker.get(key, "/v1/oidc")
    for owner in (item["owner"] for item in asker.items(key, "/v1/owners")):
        asker.get(key, "/v1/export", owner=owner, held="true")
        for status in ("active", "pending"):
            for memory in asker.items(key, "/v1/memories", owner=owner, status=status):
                if owner != scene.LARGE:
                    asker.items(key, f"/v1/memories/{memory['id']}/history")
                    asker.get(key, f"/v1/memories/{memory['id']}/lineage")
    for run in asker.items(key, "/v1/runs"):
        for revision in range(run["revision"] + 1):
            asker.get(key, f"/v1/runs/{run['id']}", revision=revision)
        for part in ("messages", "actions", "records", "children", "contexts"):
            asker.items(key, f"/v1/runs/{run['id']}/{part}")
