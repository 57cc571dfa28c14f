import json
from datetime import UTC, datetime, timedelta

import pytest

from retention.schedule import Facts, ScheduleError, default_schedule, earliest, parse_schedule

NOW = datetime(2027, 1, 1, tzinfo=UTC)


def day(number):
    return NOW + timedelta(days=number)


def deadlines(*rules, record="memory", owner="user:a_b", **facts):
    named = [{"name": f"r{number}", **rule} for number, rule in enumerate(rules, 1)]
    return parse_schedule({"rules": named}).deadlines(Facts(record, owner, NOW, **facts))


@pytest.mark.parametrize(
    ("record", "trust", "expires_at", "review_at"),
    [
        ("memory", "stated", None, None),
        ("memory", "unconfirmed", None, day(90)),
        ("pending", "unconfirmed", day(30), None),
        ("old_revision", "stated", None, None),
        ("run", None, None, None),
        ("finished_run", None, day(30), None),
        ("context", None, day(7), None),
        ("cache", None, None, None),
    ],
)
def test_the_default_policy(record, trust, expires_at, review_at):
    due = default_schedule().deadlines(Facts(record, "user:a", NOW, trust=trust))
    assert (due.expires_at, due.review_at, due.archive_at) == (expires_at, review_at, None)


def test_the_shortest_matching_rule_wins_for_each_deadline():
    due = deadlines(
        {"max_age": "P1M", "review_after": "P2D", "archive_after": "P9D"},
        {"max_age": "P30D", "review_after": "P3D", "archive_after": "P1W"},
        {"max_age": "P1D", "match": {"kinds": ["episode"]}},
    )
    assert (due.expires_at, due.review_at, due.archive_at) == (day(30), day(2), day(7))
    assert due.rules == ("r1", "r2")
    assert not due.watches_use


@pytest.mark.parametrize(
    ("used_at", "expiry"), [(None, 5), (day(-9), 5), (day(2), 7), (day(9), 10)]
)
def test_use_puts_off_idleness_but_not_age(used_at, expiry):
    due = deadlines({"max_idle": "P5D"}, {"max_age": "P10D"}, used_at=used_at)
    assert due.expires_at == day(expiry)
    assert due.watches_use


def test_unarchiving_restarts_only_the_archive_clock():
    rule = {"archive_after": "P5D", "max_age": "P20D"}
    due = deadlines(rule, unarchived_at=day(8))
    assert (due.archive_at, due.expires_at) == (day(13), day(20))
    assert deadlines(rule, unarchived_at=day(-8)).archive_at == day(5)


@pytest.mark.parametrize(
    ("match", "matching", "other"),
    [
        ({"owners": ["user:a_b"]}, {}, {"owner": "user:a-b"}),
        ({"owners": ["%", "*", "Shop"]}, {"owner": "*"}, {"owner": "shop"}),
        ({"tags": ["x", "y"]}, {"tags": ["y", "z"]}, {"tags": ["z"]}),
        ({"sources": ["tool"]}, {"source": "tool"}, {"source": "user"}),
        ({"sensitivities": ["personal"]}, {"sensitivity": "personal"}, {"sensitivity": "normal"}),
        ({"kinds": ["fact"], "tags": ["x"]}, {"kind": "fact", "tags": ["x"]}, {"kind": "fact"}),
        ({}, {}, {"record": "pending"}),
        ({"records": ["run"]}, {"record": "finished_run"}, {"record": "context"}),
        ({"records": ["finished_run"]}, {"record": "finished_run"}, {"record": "run"}),
    ],
)
def test_a_rule_touches_only_what_it_matches(match, matching, other):
    rule = {"match": match, "max_age": "P1D"}
    assert deadlines(rule, **matching).expires_at == day(1)
    assert deadlines(rule, **other).expires_at is None


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"max_agee": "P1D"}, "did you mean 'max_age'"),
        ({"max_age": None}, "at least one of"),
        ({"max_age": "30 days"}, "max_age must be an ISO 8601"),
        ({"match": None}, "match must be a mapping"),
        ({"match": {"kind": ["fact"]}}, "unknown field 'kind'"),
        ({"match": {"kinds": ["facts"]}}, "unknown value 'facts'"),
        ({"match": {"owners": []}}, "match.owners must be a list"),
        ({"match": {"owners": None}}, "match.owners must be a list"),
        ({"match": {"owners": "user:a"}}, "match.owners must be a list"),
        ({"match": {"owners": ["a" * 257]}}, "over 256"),
        ({"match": {"tags": [2027]}}, "quote numbers"),
        ({"match": {"tags": ["a\0"]}}, "NUL"),
        ({"match": {"records": ["run"], "tags": ["x"]}}, "tags does not apply to run"),
        ({"match": {"records": ["memory", "cache"]}, "archive_after": "P1D"}, "apply to cache"),
        ({"match": {"records": ["old_revision"]}, "max_idle": "P1D"}, "max_idle does not apply"),
        ({"name": "first"}, "same name"),
    ],
)
def test_a_bad_rule_is_refused_with_its_name_and_position(change, cause):
    rule = {"name": "second", "max_age": "P1D", **change}
    with pytest.raises(ScheduleError) as refusal:
        parse_schedule({"rules": [{"name": "first", "max_age": "P1D"}, rule]})
    assert (refusal.value.position, refusal.value.rule) == (2, rule["name"])
    assert cause in refusal.value.cause


@pytest.mark.parametrize(
    ("document", "position"),
    [
        *((document, None) for document in (None, [], {}, {"rules": {}}, {"rules": [], 1: 2})),
        ({"rules": [], "runs_that_read_erased": ["drop"]}, None),
        ({"rules": ["P1D"]}, 1),
        ({"rules": [{"max_age": "P1D"}]}, 1),
        ({"rules": [{"name": "\ud83d", "max_age": "P1D"}]}, 1),
    ],
)
def test_a_malformed_policy_is_refused(document, position):
    with pytest.raises(ScheduleError) as refusal:
        parse_schedule(document)
    assert (refusal.value.position, refusal.value.rule) == (position, None)


def test_runs_are_redacted_unless_the_policy_drops_them():
    assert parse_schedule({"rules": []}).runs_that_read_erased == "redact"
    dropping = parse_schedule({"rules": [], "runs_that_read_erased": "drop"})
    assert dropping.runs_that_read_erased == "drop"


def test_the_document_round_trips_and_is_a_copy():
    schedule = default_schedule()
    schedule.document["rules"].clear()
    assert parse_schedule(json.loads(json.dumps(schedule.document))).rules == schedule.rules


def test_earliest_reads_none_as_never():
    assert earliest(None, day(2), day(1)) == day(1)
    assert earliest(None) is None
