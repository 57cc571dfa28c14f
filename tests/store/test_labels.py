"""The names of a memory's readers and purposes go with its keys, and last as long as those do."""

import base64
import json
import re
from contextlib import suppress

import pytest

from memory_api.core.crypto import primitives
from memory_api.core.ids import Ref
from memory_api.ops.backups.archive import verified
from memory_api.ops.backups.write import back_up
from memory_api.ops.drill.searches import readable_in_backup
from memory_api.ops.replay import safeguards
from memory_api.ops.scrub import scrub
from memory_api.store.caller import Caller
from tests.harness import runs
from tests.harness.api import ALICE, BOB, ok, problem
from tests.harness.checks import derived_from
from tests.harness.disk import files_holding
from tests.harness.postgres import throwaway_server
from tests.harness.service import serving
from tests.harness.unconverted import unconvert

SECRET = {"purposes": ["fertility-treatment"], "readers": ["ivf-clinic"]}
NAMES = {"fertility-treatment", "ivf-clinic"}


def named(memory):
    return {name: memory[name] for name in SECRET}


def revealed(keys, stored):
    """The bytes, and whatever in them the tenant's key decrypts as a name."""
    texts = [stored.decode(errors="replace")]
    for word in set(re.findall(r"[\w-]{24,}=*", texts[0])):
        with suppress(primitives.BrokenSeal):
            texts.append(keys.names.reveal(word))
    return "\n".join(texts)


@pytest.mark.slow
def test_the_master_key_recovers_no_label_of_an_erased_memory_once_it_is_scrubbed(tmp_path):
    home, data, key_file = tmp_path / "home", tmp_path / "early.data", tmp_path / "latest.keys"
    home.mkdir()
    with throwaway_server(home), serving(home, None) as service:
        services = service.services
        with service.new_tenant() as admin:
            keys = admin.tenant.keys
            admin.remember("Likes tea.", purposes=["catering"])
            written = admin.remember("Has a scan in May.", **SECRET)
            tightened = ok(admin.change(admin.remember("Takes folic acid."), **SECRET))["memory"]
            assert named(admin.summarize(written)) == SECRET
            assert named(admin.remember("Drives her.", BOB, **derived_from(tightened))) == SECRET
            cached = {"owner": ALICE, "value": written, "derived_from": [written["id"]]}
            ok(admin.put("/v1/cache/scan", json=cached))
            run = runs.start(admin)
            assert "scan" in runs.context(admin, run, query="scan", max_tokens=2000)["text"]
            back_up(services, data=data, keys=key_file)
            wrapped = service.sql(
                "SELECT wrapped FROM memsteward_keys.record_keys WHERE record_id = ANY(%s)",
                [[Ref.parse(memory["id"], "mem").id for memory in (written, tightened)]],
            )

            def recovered():
                """By place, with the keys that there are now."""
                back_up(services, keys=key_file)
                with verified(data, key_file, services.master_key) as pair:
                    files = (pair.data, pair.keys)
                    rows = [b"".join(r) for file in files for _, r in file.sections(pair.secret)]
                ledger = json.dumps(list(services.ledger.entries())).encode()
                texts = {
                    "dump": revealed(keys, service.dump()),
                    "backup's rows": revealed(keys, b"\n".join(rows)),
                    "backup's payloads": readable_in_backup(data, key_file, services.master_key),
                    "ledger": revealed(keys, ledger),
                }
                texts["ledger's names"] = sealed_in_ledger(services, texts["backup's payloads"])
                found = {
                    place: {name for name in (*NAMES, "catering") if name in text}
                    for place, text in texts.items()
                }
                service.sql("ANALYZE; CHECKPOINT")
                found["files"] = {
                    name
                    for name in NAMES
                    if any(
                        files_holding(home, n.encode()) for n in (name, keys.names.conceal(name))
                    )
                }
                found["files' keys"] = any(files_holding(home, key) for (key,) in wrapped)
                return {place: names for place, names in found.items() if names}

            before = recovered()
            admin.erase(memory_ids=[written["id"], tightened["id"]])
            assert ok(admin.get("/v1/events"))["items"]
        assert not scrub(services).obstacles
        assert recovered() == {"backup's payloads": {"catering"}}
        assert before == {
            "backup's payloads": {*NAMES, "catering"},
            "ledger's names": NAMES,
            "files' keys": True,
        }


def sealed_in_ledger(services, payloads):
    """What the keys in these payloads open."""
    opened = b""
    for key in re.findall(r'"ledger_key": ?"(\w+)"', payloads):
        for entry in services.ledger.entries(of_types=["labels"]):
            with suppress(primitives.BrokenSeal):
                sealed = base64.b64decode(entry["names"])
                opened += primitives.unseal(bytes.fromhex(key), sealed, b"labels in the ledger")
    return opened.decode()


def test_labels_that_were_passed_on_keep_their_names_once_the_source_has_lost_them(admin):
    source = admin.remember("Has a scan in May.")
    heir = admin.remember("Needs a lift.", BOB, **derived_from(source, source="user"))
    heir = ok(admin.change(heir, content="Needs a taxi."))["memory"]
    ok(admin.change(source, **SECRET))
    closed = ok(admin.read(source))
    ok(admin.change(closed, readers=[], purposes=[], purge_history=True))
    assert named(ok(admin.read(heir))) == SECRET
    history = admin.items(f"/v1/memories/{heir['id']}/history")
    assert [named(revision) for revision in history] == [SECRET] * 2


def test_an_old_revision_shows_the_present_names_on_a_page_of_its_own(admin):
    memory = ok(admin.change(admin.remember("Has a scan in May."), **SECRET))["memory"]
    history = admin.items(f"/v1/memories/{memory['id']}/history", limit=1)
    assert [named(revision) for revision in history] == [SECRET] * 2


def test_a_tightening_that_the_old_release_wrote_to_the_ledger_is_replayed(service, admin):
    memory = admin.remember("Has a scan in May.")
    space, id_ = Ref.parse(memory["id"], "mem")
    entry = {
        "memory": [str(space), id_],
        "written": memory["created_at"],
        "revision": 2,
        "readers": [admin.tenant.keys.names.conceal(name) for name in SECRET["readers"]],
        "purposes": SECRET["purposes"],
        "sensitivity": "normal",
    }
    with service.services.transaction(Caller.service(admin.tenant)) as tx:
        safeguards.labels(tx, entry)
    assert named(ok(admin.read(memory))) == SECRET
    ok(admin.agent("ivf-clinic", purposes=SECRET["purposes"]).read(memory))
    assert admin.agent().read(memory).status_code == 404


def test_a_label_whose_name_is_lost_with_a_damaged_row_admits_whom_it_did(service, admin):
    memory = admin.remember("Has a scan in May.", key="scan", **SECRET)
    damage = "UPDATE revisions SET sealed = '' WHERE (space, record_id) = (%s, %s)"
    service.sql(damage, Ref.parse(memory["id"], "mem"))
    mended = admin.remember("Has a scan in June.", key="scan")
    assert mended["purposes"][0].startswith("(unknown ")
    mended = ok(admin.change(mended, content="Has a scan in July.", **named(mended)))["memory"]
    clinic = admin.agent("ivf-clinic", purposes=SECRET["purposes"])
    assert named(ok(clinic.read(mended))) == SECRET
    for other in (admin.agent("ivf-clinic"), admin.agent(purposes=SECRET["purposes"])):
        assert other.read(mended).status_code == 404
    assert named(ok(admin.change(mended, **SECRET))["memory"]) == SECRET


def test_a_name_that_only_looks_like_a_lost_one_or_a_hash_is_a_name(admin):
    for name in ("(unknown reason)", admin.tenant.keys.label_hash("care")):
        memory = admin.remember(f"Is for {name[:9]}.", purposes=[name])
        assert ok(admin.agent(purposes=[name]).read(memory))["purposes"] == [name]
        assert admin.agent(purposes=["care"]).read(memory).status_code == 404


def test_no_key_can_carry_what_stands_for_a_lost_name(admin):
    lost = f"(unknown {admin.tenant.keys.label_hash('care')})"
    for grant in ({"principal": lost}, {"groups": [lost]}, {"purposes": [lost]}):
        problem(admin.post("/v1/keys", json={"role": "agent", "principal": "a", **grant}), 422)


def test_a_purpose_that_is_spelled_like_a_hash_opens_nothing_during_the_conversion(service, admin):
    unconvert(service, admin)
    memory = admin.remember("Has a scan in May.", purposes=["care"])
    ok(admin.agent(purposes=["care"]).read(memory))
    problem(admin.agent(purposes=[admin.tenant.keys.label_hash("care")]).read(memory), 404)
