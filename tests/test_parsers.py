"""Whatever a parser of ours is given, only its documented error comes out."""

import base64
import copy
import io
import json
import zipfile
from contextlib import suppress
from datetime import UTC, datetime
from hashlib import sha256
from uuid import UUID

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memory_api.core.crypto.master_key import KeyFile
from memory_api.core.errors import Invalid, NotFound, SetupError
from memory_api.core.ids import Ref, parse_uuid
from memory_api.core.json_patch import apply_patch
from memory_api.core.json_text import parse_json
from memory_api.core.paging import PageRequest
from memory_api.core.validation import parse_time
from memory_api.governance.policies import documents
from memory_api.governance.policies.documents import parse_document
from memory_api.ml.ranking.dates import named_periods
from memory_api.ops.backups import archive
from memory_api.ops.backups.archive import Header, Section, Writer
from memory_api.ops.imports.dates import Dates
from memory_api.ops.imports.formats import read_items
from memory_api.ops.imports.items import BrokenRecord, Item, UnreadableFile
from memory_api.store.ledger.errors import LedgerUnusable, LedgerUnwritable
from memory_api.store.ledger.file import FileLedger
from retention.durations import DurationError, parse_duration
from tests.harness.fuzzing import damaged, json_values, seeded, spliced

pytestmark = pytest.mark.slow

NOW = datetime(2026, 3, 1, tzinfo=UTC)
times = (st.datetimes() | st.sampled_from([datetime.min, datetime.max])).map(  # noqa: DTZ901
    lambda time: time.replace(tzinfo=UTC)
)
DIGITS = ("0", "00", "1", "02", "12", "29", "31", "99", "0001", "2024", "9999", "٣", "²", "9" * 30)
TIME_PARTS = (*DIGITS, *"-/:.,+TZ ", "0001-01-01", "9999-12-31", "T23:59", "+23:59", "-23:59")
JSON_PIECES = (
    *(b"[", b"{", b'"', b"\\", b"\n", b",", b"\0", b"\xff", b"\\ud83d", b"null", b"[]", b"{}"),
    *(b"1e999", b"1e99999999999999999999", b"9" * 5000, b"NaN", b"[" * 2000, b"/*", b"```\n"),
)


@seeded(200)
@given(
    st.lists(
        st.sampled_from(
            [
                *(*DIGITS, "999", "feb", "sept.", "may", "in", "of", "last", "past", "this", "ago"),
                *("day", "weeks", "month", "year", "weekend", "today", "2024-02-30", "2024-0-0"),
            ]
        ),
        max_size=6,
    ).map(" ".join)
    | spliced(*TIME_PARTS, "年", "月", "in "),
    times,
)
def test_any_query_names_only_periods_that_run_forwards(query, asked_at):
    assert all(start < end for start, end in named_periods(query, asked_at))


@seeded(200)
@given(
    spliced(*TIME_PARTS, "mar", "Monday", "pm", "utc", "th", "年", "(cet)") | json_values(),
    st.sampled_from([None, "day-first", "month-first"]),
)
def test_an_imported_date_is_one_that_the_api_takes_or_is_broken(value, order):
    with suppress(BrokenRecord):
        assert parse_time(Dates(order).read(value, "date")).tzinfo == UTC


@seeded(100)
@given(spliced(*TIME_PARTS, most=5))
def test_a_time_is_in_utc_or_refused_without_being_repeated(text):
    try:
        assert parse_time(text).tzinfo == UTC
    except ValueError as error:
        assert str(error).startswith("must be an RFC 3339 time")


@seeded(200)
@given(spliced(*DIGITS, "9" * 20, *"YMWDTHS.,", "1Y", "1M", "T1S", most=6), times)
def test_a_duration_never_ends_before_it_starts(text, start):
    with suppress(DurationError):
        assert parse_duration(f"P{text}").after(start) >= start


@seeded(200)
@given(
    st.lists(spliced(*TIME_PARTS, str(NOW), UUID(int=1).hex, most=2) | json_values(), max_size=2)
    .map(lambda parts: json.dumps(parts).encode())
    .flatmap(lambda whole: st.just(whole) | damaged(whole, JSON_PIECES))
    .map(lambda data: base64.urlsafe_b64encode(data).decode().rstrip("="))
    | st.text(),
    st.lists(st.sampled_from([int, UUID, datetime]), min_size=1, max_size=2),
)
def test_a_cursor_gives_values_that_fit_their_columns(cursor, types):
    with suppress(Invalid):
        position = PageRequest(cursor=cursor).position(*types)
        assert [type(value) for value in position] == types
        assert all(abs(value) < 2**63 for value in position if isinstance(value, int))


@seeded(200)
@given(st.uuids(), st.integers(0, 2**63 - 1), st.data())
def test_a_record_has_exactly_one_public_id(space, number, data):
    public = Ref(space, number).public("mem")
    assert Ref.parse(public, "mem") == (space, number)
    other = data.draw(damaged(public.encode(), (b"a", b"7", b"_", b"\n"))).decode("latin-1")
    with suppress(NotFound):
        assert Ref.parse(other, "mem").public("mem") == other
    with suppress(NotFound):
        assert isinstance(parse_uuid(other), UUID)


@seeded(200)
@given(damaged(b'{"a": [1.5, "\\ud83d\\ude00", {"b": null}], "value": "\xc3\xa9"}', JSON_PIECES))
def test_a_body_that_parses_can_be_stored(body):
    with suppress(Invalid):
        assert json.dumps(parse_json(body, 4), ensure_ascii=False, allow_nan=False).encode()


pointers = spliced("/a", "/0", "/1", "/-", "/01", "/", "~0", "~", "/" + "9" * 30, most=3)
patch_values = json_values(names=st.sampled_from(["a", "0", "", "~"]), most=5)
operations = st.fixed_dictionaries(
    {
        "op": st.sampled_from(["add", "remove", "replace", "move", "copy", "test", None, []]),
        "path": st.sampled_from(["", "/a", "/0", "/-", "/a/0", "/a/a"]) | pointers | patch_values,
    },
    optional={"value": patch_values, "from": st.sampled_from(["", "/a", "/0"]) | pointers},
)


@seeded(200)
@given(patch_values, st.lists(operations, max_size=3))
def test_a_patch_keeps_within_the_limits_and_changes_neither_argument(state, patch):
    before = copy.deepcopy((state, patch))
    with suppress(Invalid):
        patched = apply_patch(state, patch, max_bytes=100, max_depth=3)
        assert len(json.dumps(patched, ensure_ascii=False, separators=(",", ":")).encode()) <= 100
    assert (state, patch) == before


POLICIES = {
    "write": b"rules:\n- {name: a, when: 'kind == \"fact\"', action: review}\n",
    "retention": b"rules:\n- {name: a, match: &m {kinds: [fact], owners: [a]}, max_age: P1D}\n",
}
YAML_PIECES = (*JSON_PIECES, b"*m", b"<<: ", b"!!int ", b"2026-13-01", b"? ", b": ", b"~", b".inf")


@pytest.mark.parametrize("kind", POLICIES)
@seeded(100)
@given(data=st.data())
def test_a_damaged_policy_is_a_policy_or_invalid(kind, data):
    assert documents.checked(kind, parse_document(POLICIES[kind])).rules
    with suppress(Invalid):
        documents.checked(kind, parse_document(data.draw(damaged(POLICIES[kind], YAML_PIECES))))


def zipped(content, method):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr(zipfile.ZipInfo("é.json"), content, method)
    return file.getvalue()


LISTING = b'{"results": [{"id": "a", "memory": "Tea.", "metadata": {"n": 1}, "date": 1700000000}]}'
IMPORTS = {
    "listing": LISTING.replace(b"[", b"[\n"),
    "lines": b'{"text": "Tea.", "tags": ["a"], "ttl_seconds": 5}\n{"text": "Rain.", "n": 1}\n',
    "csv": b'text;date;metadata\n"Tea.";13/02/2026 5pm;{}\nRain.;01/02/26;\n',
    "utf-16": "text,tags\nThé,a\n".encode("utf-16"),
    "chatgpt": b'[{"mapping": {"a": {"parent": null, "message": {"author": {"role": "user"},'
    b' "create_time": 1700000000, "content": {"parts": ["Tea."]}}}}}]',
    "claude": b'[{"chat_messages": [{"uuid": "a", "sender": "human", "text": "Tea."}]}]',
    "graph": b'{"type": "entity", "name": "Al", "entityType": "p", "observations": ["Tea."]}\n',
    "zip": zipped(LISTING, zipfile.ZIP_STORED),
    "deflated zip": zipped(LISTING, zipfile.ZIP_DEFLATED),
}


@pytest.mark.parametrize("name", IMPORTS)
def test_a_damaged_import_gives_storable_items_or_is_refused_whole(tmp_path, name):
    path = tmp_path / "upload"
    path.write_bytes(IMPORTS[name])
    assert isinstance(next(read_items(path)), Item)

    @seeded(60)
    @given(damaged(IMPORTS[name], JSON_PIECES))
    def read(content):
        path.write_bytes(content)
        with suppress(UnreadableFile):
            for entry in read_items(path):
                if isinstance(entry, Item):
                    assert json.dumps(entry.body, ensure_ascii=False, allow_nan=False).encode()

    read()


@pytest.mark.parametrize("kind", ["data", "keys"])
def test_a_backup_with_any_change_is_refused_even_under_a_new_checksum(tmp_path, kind):
    master_key, secret, deployment = KeyFile(tmp_path / "master.key"), bytes(32), UUID(int=1)
    master_key.create_if_missing()
    wrapped = master_key.wrap(secret, deployment.bytes)
    for name in ("data", "keys"):
        with (tmp_path / name).open("wb") as file:
            writer = Writer(file, Header(name, deployment, "0001", NOW, wrapped), secret)
            writer.add(Section("rows", "tenants", ("name",)), [b"default\n"])
            writer.finish()
    whole = (tmp_path / kind).read_bytes()[:-32]

    def opened(content):
        (tmp_path / kind).write_bytes(content + sha256(content).digest())
        with archive.verified(tmp_path / "data", tmp_path / "keys", master_key) as files:
            return [list(blocks) for _, blocks in files.data.sections(files.secret)]

    assert opened(whole) == [[b"default\n"]]

    @seeded(150)
    @given(damaged(whole, JSON_PIECES).filter(lambda content: content != whole))
    def refused(content):
        with pytest.raises(SetupError):
            opened(content)

    refused()


def test_a_damaged_ledger_never_passes_for_another_and_can_be_renewed(tmp_path, monkeypatch):
    monkeypatch.setattr("os.fsync", lambda _: None)
    ledger = FileLedger(tmp_path)
    ledger.begin()
    ledger.append([{"type": "discard", "ids": [number]} for number in range(3)])
    whole, written = ledger.path.read_bytes(), list(ledger.entries())

    @seeded(150)
    @given(damaged(whole, (*JSON_PIECES, b'"x": ' + b"[" * 100_000)))
    def check(content):
        ledger.path.write_bytes(content)
        with suppress(LedgerUnusable):
            list(ledger.entries(1))
        with suppress(LedgerUnusable):
            ledger.verify()
            found = list(ledger.entries())
            assert found == written[: len(found)]  # A lost end is what the database's mark finds.
        assert FileLedger(tmp_path).last_known_mark().sequence >= 0
        with suppress(LedgerUnwritable):
            ledger.append([{"type": "discard"}])
        ledger.renew(NOW)
        ledger.verify()

    check()
