from datetime import UTC, datetime, timedelta, timezone

import pytest

from retention.durations import DurationError, parse_duration

START = datetime(2028, 1, 31, tzinfo=UTC)


@pytest.mark.parametrize(
    ("text", "end"),
    [
        ("P30D", "2028-03-01T00:00"),
        ("PT2S", "2028-01-31T00:00:02"),
        ("PT0.25S", "2028-01-31T00:00:00.25"),
        ("PT1,5H", "2028-01-31T01:30"),
        ("P2W", "2028-02-14T00:00"),
        ("P1M", "2028-02-29T00:00"),
        ("PT1M", "2028-01-31T00:01"),
        ("P0.5Y", "2028-07-31T00:00"),
        ("P0.5M", "2028-02-15T00:00"),
        ("P1Y11M1DT1H", "2030-01-01T01:00"),
        ("P1000Y", "3028-01-31T00:00"),
    ],
)
def test_durations_follow_the_calendar(text, end):
    assert parse_duration(text).after(START) == datetime.fromisoformat(end + "Z")


@pytest.mark.parametrize(
    "text",
    [
        *("", "P", "PT", "P1DT", "30D", "30 days", "P1H", "P1D\n", "P١D", "-P1D", "P-1D", 30, None),
        *("P0D", "PT0.0000001S", "P1001Y", "P99999999999999999999Y", "P" + "9" * 5000 + "D"),
    ],
    ids=lambda text: ascii(text)[:20],
)
def test_malformed_empty_and_endless_durations_are_refused(text):
    with pytest.raises(DurationError):
        parse_duration(text)


@pytest.mark.parametrize("text", ["P1Y", "P400D"])
def test_the_end_of_the_calendar_does_not_overflow(text):
    assert parse_duration(text).after(START.replace(year=9999)) == datetime.max.replace(tzinfo=UTC)


def test_the_zone_of_the_start_does_not_move_the_end():
    month = parse_duration("P1M")
    start = datetime(2028, 3, 1, tzinfo=UTC)
    assert month.after(start.astimezone(timezone(timedelta(hours=-5)))) == month.after(start)
