"""Finds the periods that an English query names: "8 May 2023", "in June", "two weeks ago"."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from memory_api.ml.ranking.terms import STOP_WORDS, fold, words

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_WEEKDAYS = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]
_NUMBERS = ["one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"]
_COUNTS = {"a": 1, "an": 1, "couple of": 2, "few": 3, "eleven": 11, "twelve": 12} | {
    word: count for count, word in enumerate(_NUMBERS, 1)
}
_UNIT_DAYS = {"day": 1, "week": 7, "month": 30, "year": 365}

_MONTH = (
    r"(?P<month>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\.?"
)
_DAY = r"(?P<day>\d{1,2})(?:st|nd|rd|th)?"
_YEAR = r"(?P<year>(?:19|20)\d\d)"
# "The end of June" is a time, and "a photo of June" is not.
_PART = r"(?:as|start|beginning|middle|end|half|month|week(?:end)?s?|[a-z]*days?)"
_SPAN = rf"(?P<count>\d{{1,3}}|{'|'.join(_COUNTS)}) (?P<unit>day|week|month|year)s?"

_MAY_AS_VERB = re.compile(r"(?<=\d )may(?= (?!(?:and|at|for|in|of|on|or|to|with)\b)[a-z])")
_PAST_TENSE = re.compile(
    r"\b(?:(?:did|was|were|had)(?:n.t)?|ha(?:ve|s) (?:i|we|you|he|she|they|been)|so far|earlier"
    r"|(?:what|who|i|we|you|he|she|they)(?:.ve| have| has)? [a-z]+[a-df-z]ed"
    r"|said|told|spoke|wrote|sent|went|came|got|took|gave|made|met|saw|ate|bought|paid|done)\b"
)
_LOOKS_AHEAD = re.compile(r"\b(?:should|shall|will|ll|can|could|must|need|suggest|recommend)\b")

# A date with no year stands for that date in each of this many years.
_YEARS_BACK = 10
_MAX_DATES = 8
_ONE_DAY = timedelta(days=1)


class Period(NamedTuple):
    start: datetime
    end: datetime


def named_periods(query: str, asked_at: datetime) -> list[Period]:
    """Calendar words are read in the time zone of `asked_at`, or in UTC if it has none."""
    today = asked_at.replace(
        hour=0, minute=0, second=0, microsecond=0, tzinfo=asked_at.tzinfo or UTC
    )
    text = fold(_MAY_AS_VERB.sub("|", " ".join(query.split())))
    if not _ANY_FORM.search(text):
        return []
    is_past = bool(_PAST_TENSE.search(text))
    periods = []
    for pattern, read in _FORMS:
        for found in list(pattern.finditer(text))[:_MAX_DATES]:
            with suppress(ValueError, OverflowError):  # Such as 31 June: then it names no time.
                if is_past or not _may_lie_ahead(found):
                    periods += read(found.groupdict(), today)
        # So that "May 2023" is not read again as the whole of 2023.
        text = pattern.sub("|", text)
    return periods


def _may_lie_ahead(found: re.Match[str]) -> bool:
    """In "What should I cook today?" the time is that of the meal, and not of any memory."""
    text, parts = found.string, found.groupdict()
    if found[0].startswith(("today", "this")):
        return not STOP_WORDS.issuperset(words(f"{text[: found.start()]} {text[found.end() :]}"))
    lacks_year = "month" in parts and not parts.get("year") and parts.get("which") != "last"
    return lacks_year and bool(_LOOKS_AHEAD.search(text))


def _calendar_period(today: datetime, year: int, month: int | None, day: int | None) -> Period:
    start = today.replace(year, 1 if month is None else month, 1 if day is None else day)
    if day:
        return Period(start, start + _ONE_DAY)
    if month:
        return Period(start, (start + 31 * _ONE_DAY).replace(day=1))
    return Period(start, start.replace(year + 1))


def _absolute(parts: dict[str, str], today: datetime) -> list[Period]:
    day = int(parts["day"]) if parts.get("day") else None
    month = None
    if name := parts.get("month"):
        month = int(name) if name.isdigit() else _MONTHS.index(name[:3]) + 1
    if parts.get("year"):
        return [_calendar_period(today, int(parts["year"]), month, day)]
    periods = []
    for year in range(today.year - _YEARS_BACK, today.year + 1):
        with suppress(ValueError):  # 29 February is in some years only.
            periods.append(_calendar_period(today, year, month, day))
    if parts.get("which") == "last":
        return [period for period in periods if period.end <= today][-1:]
    return periods[-1:] if parts.get("which") == "this" else periods


def _span(parts: dict[str, str]) -> timedelta:
    count = parts.get("count") or "one"
    return (_COUNTS.get(count) or int(count)) * _UNIT_DAYS[parts["unit"]] * _ONE_DAY


def _ago(parts: dict[str, str], today: datetime) -> list[Period]:
    """People round: "two weeks ago" is anything nearer to that than to one or three."""
    day = today - _span(parts)
    margin = _UNIT_DAYS[parts["unit"]] // 2 * _ONE_DAY
    return [Period(day - margin, day + _ONE_DAY + margin)]


def _until_today(parts: dict[str, str], today: datetime) -> list[Period]:
    return [Period(today - _span(parts), today + _ONE_DAY)]


def _this_or_last(parts: dict[str, str], today: datetime) -> list[Period]:
    def around(day: datetime) -> Period:
        if parts["unit"] == "week":
            monday = day - day.weekday() * _ONE_DAY
            return Period(monday, monday + 7 * _ONE_DAY)
        month = day.month if parts["unit"] == "month" else None
        return _calendar_period(day, day.year, month, None)

    current = around(today)
    return [current if parts["which"] == "this" else around(current.start - _ONE_DAY)]


def _weekday(parts: dict[str, str], today: datetime) -> list[Period]:
    weekend = parts["weekday"] == "weekend"
    weekday = _WEEKDAYS.index("sunday" if weekend else parts["weekday"])
    day = today - ((today.weekday() - weekday) % 7 or 7) * _ONE_DAY
    return [Period(day - _ONE_DAY if weekend else day, day + _ONE_DAY)]


def _days_back(days: int) -> Callable[[dict[str, str], datetime], list[Period]]:
    return lambda _, today: [Period(today - days * _ONE_DAY, today - (days - 1) * _ONE_DAY)]


# Most specific first. A month or year alone needs a preposition: "we may" and "port 2020" are
# not dates.
_FORMS = [
    (re.compile(rf"(?<![a-z0-9_-])(?:{pattern})(?![a-z0-9_])"), read)
    for pattern, read in [
        (rf"{_YEAR}[-/年](?P<month>\d\d?)(?:[-/月](?P<day>\d\d?)(?:t\d\d)?)?", _absolute),
        (rf"{_DAY} (?:of )?{_MONTH}(?:,? ?{_YEAR})?", _absolute),
        (rf"{_MONTH} {_DAY}(?:(?:, ?| ){_YEAR})?", _absolute),
        (rf"{_MONTH},? (?:of )?{_YEAR}", _absolute),
        (rf"(?P<which>in|during|{_PART} of|last|this|early|late|mid)[ -]{_MONTH}", _absolute),
        (rf"(?:in|during|of|early|late|mid)[ -]{_YEAR}", _absolute),
        (rf"{_SPAN} ago", _ago),
        (rf"(?:last|past) {_SPAN}", _until_today),
        (r"(?:past|the last) (?P<unit>day|week|month|year)(?! of)", _until_today),
        (r"(?P<which>this|last) (?P<unit>week|month|year)(?! of)", _this_or_last),
        (rf"(?:last|past) (?P<weekday>weekend|{'|'.join(_WEEKDAYS)})(?! of)", _weekday),
        (r"day before yesterday", _days_back(2)),
        (r"yesterday|last night", _days_back(1)),
        (r"today|this (?:morning|afternoon|evening)", _days_back(0)),
    ]
]
# Each form has one of these, and most queries have none.
_ANY_FORM = re.compile(rf"\d|day|ago|last|past|this|{'|'.join(_MONTHS)}")
