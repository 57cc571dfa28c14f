"""The ledger's objects, without a database."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from memory_api.core.bucket import Bucket
from memory_api.core.clock import system_clock
from memory_api.store.ledger.bucket import BucketLedger
from memory_api.store.ledger.errors import LedgerAway, LedgerUnusable, LedgerUnwritable
from memory_api.store.ledger.file import FileLedger
from memory_api.store.ledger.opening import ledger_at


def discard(number):
    return {"type": "discard", "ids": [number] * (number % 5) ** 3}


@pytest.fixture
def ledger(bucket_url, relay):
    made = ledger_at(bucket_url)
    made.begin()
    for first in range(1, 61, 3):
        made.append([discard(number) for number in range(first, first + 3)])
    return made


def test_it_has_the_files_lines_and_finds_them_from_any_point(ledger, bucket_url, tmp_path):
    file, fresh = FileLedger(tmp_path), ledger_at(bucket_url)
    file.begin()
    file.append([discard(number) for number in range(1, 61)])
    fresh.verify()
    assert len(fresh.note_names("segments/")) > 9
    for after in (0, 1, 6, 30, 57, 59, 60):
        assert list(fresh.lines_after(after)) == list(file.lines_after(after))
        assert fresh.line_from(after + 1) == file.line_from(after + 1)


def test_writers_that_share_no_lock_lose_nothing_that_was_acknowledged(ledger, bucket_url):
    def write(name):
        own, acknowledged = ledger_at(bucket_url), {}
        for number in range(8):
            try:
                acknowledged[own.append([{"type": f"{name}{number}"}])[0]] = f"{name}{number}"
            except LedgerUnwritable:
                continue
        return acknowledged

    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(write, "ab")
    ledger.verify()
    stored = {entry["sequence"]: entry["type"] for entry in ledger.entries(60)}
    assert first and second and not first.keys() & second.keys()
    assert (first | second).items() <= stored.items()


@pytest.mark.parametrize("fate", ["unanswered", "cut", "silence"])
def test_a_write_without_an_answer_is_made_once(ledger, relay, fate):
    relay.fail_next_append(fate)
    assert list(ledger.append([{"type": "hold"}])) == [61]
    assert [entry["type"] for entry in ledger.entries(60)] == ["hold"]
    ledger.verify()


@pytest.mark.parametrize("ignored", ["IfNoneMatch", "IfMatch"])
def test_a_store_that_ignores_a_condition_is_never_written_to(ledger, bucket_url, ignored):
    careless = Bucket(bucket_url)

    def ignore(params, **_):
        params.pop(ignored, None)

    careless._client.meta.events.register("before-parameter-build.s3.PutObject", ignore)
    with pytest.raises(LedgerUnwritable):
        BucketLedger(careless).append([discard(1)])
    with pytest.raises(LedgerAway, match="ignores conditional writes"):
        BucketLedger(careless).check()
    assert ledger.last_sequence() == 60


@pytest.mark.parametrize(
    "damage",
    [
        lambda bucket, names: bucket.delete(names[0]),
        lambda bucket, names: bucket.delete(names[4]),
        lambda bucket, names: bucket.delete(names[-1]),
        lambda bucket, names: bucket.put(names[4], bucket.get(names[4]).replace(b"ids", b"idz", 1)),
        lambda bucket, names: bucket.put("head", b"\0" + bucket.get("head")),
        lambda bucket, names: bucket.put("head", bucket.get("head")[:-20]),
        lambda bucket, names: bucket.delete("head"),
    ],
    ids=["first", "middle", "last", "one letter", "header", "cut off", "head"],
)
def test_damage_is_found_and_a_renewal_keeps_the_rest(ledger, bucket_url, damage):
    before = ledger.note_names("segments/")
    damage(Bucket(bucket_url), before)
    with pytest.raises(LedgerUnusable, match="memsteward ledger reset"):
        ledger.verify()
    kept, _ = ledger.renew(system_clock())
    ledger_at(bucket_url).verify()
    assert 50 <= kept <= 60
    assert [entry["sequence"] > 60 for entry in ledger.entries()] == [True] * (kept + 1)
    assert not set(before) & set(ledger.note_names("segments/"))


def test_a_reader_never_passes_over_a_missing_segment(ledger, bucket_url):
    Bucket(bucket_url).delete(ledger.note_names("segments/")[0])
    with pytest.raises(LedgerUnusable, match="lacks entries"):
        list(ledger.entries(1))


def test_an_interrupted_renewal_leaves_the_ledger_as_it_was(ledger, relay):
    before = list(ledger.entries())
    relay.fail_next_append("cut", then="cut")
    with pytest.raises(LedgerAway):
        ledger.renew(system_clock())
    relay.mend()
    assert list(ledger.entries()) == before
