"""Parse the times in exports and spreadsheets. Nothing is guessed, and no zone means UTC."""

import re
import unicodedata
from collections.abc import Callable
from datetime import UTC, datetime, timedelta, timezone

from memory_api.ops.imports.items import BrokenRecord, DateOrder

# Spelt out because the calendar module follows the locale.
_MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
_WEEKDAY = re.compile(r"\b(mon|tue|wed|thu|fri|sat|sun)[a-z]*|\b(at|of)\b|(?<=\d)(st|nd|rd|th)\b")
_TIME = re.compile(
    r"(?:(?<=\d)t|(?<![\d:]))(?P<hour>\d{1,2})"
    r"(?::(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d+))?)?|(?= ?[ap]\.?m\b))"
    r" ?(?:(?P<half>[ap])\.?m\b\.?)? ?(?:z|utc|gmt)?"
    r" ?(?:(?P<sign>[+-])(?P<zone_hours>\d\d?)(?::?(?P<zone_minutes>[0-5]\d))?)?(?: \([a-z ]+\))?"
)
_PART = re.compile(r"\d+|[^\W\d]+")
_NUMBER = re.compile(r"\d+([.,]\d+)?")
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_SPREADSHEET_EPOCH = datetime(1899, 12, 30, tzinfo=UTC)


class AmbiguousDate(BrokenRecord):
    """The operator can settle it."""


class Dates:
    """Reads the times of one file.

    A date such as 01/02/2026 follows `order`. Without one, `survey` is asked, once, for the orders
    that the file's other dates prove, and settles the matter if they all agree.
    """

    def __init__(self, order: DateOrder | None, survey: Callable[[], set[DateOrder]] = set) -> None:
        self.proven: set[DateOrder] = set()
        self._order = order
        self._survey = survey
        self._surveyed: set[DateOrder] | None = None

    def read(self, value: object, field: str) -> str:
        """The time in RFC 3339, in UTC."""
        try:
            time = self._parse(unicodedata.normalize("NFKC", str(value)).strip(), field)
            time = time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
        except BrokenRecord:
            raise
        except (ValueError, OverflowError):
            raise BrokenRecord(
                f"{field} is not a time that can be read; write it as 2026-03-01T10:00:00Z"
            ) from None
        return time.isoformat().replace("+00:00", "Z")

    def _parse(self, text: str, field: str) -> datetime:
        if _NUMBER.fullmatch(text) and not (len(text) in (8, 14) and text.isdigit()):
            return _from_number(float(text.replace(",", ".")))
        try:
            return datetime.fromisoformat(
                f"{text[:8]}T{text[8:14]:0<6}" if text.isdigit() else text
            )
        except ValueError:
            text = _WEEKDAY.sub(" ", " ".join(text.lower().split()))
        clock = _TIME.search(text)
        date = f"{text[: clock.start()]} {text[clock.end() :]}" if clock else text
        day = datetime(*self._year_month_day(date, field), tzinfo=UTC)
        return _at(day, clock) if clock else day

    def _year_month_day(self, date: str, field: str) -> tuple[int, int, int]:
        first, second, third = _PART.findall(re.sub("[年月日년월일]", " ", date))
        if len(first) == 4 and first.isdigit():
            return int(first), _month(second), int(third)
        if not first.isdigit():
            return _year(third), _month(first), int(second)
        if not second.isdigit() or self._is_day_first(int(first), int(second), field):
            return _year(third), _month(second), int(first)
        return _year(third), int(first), int(second)

    def _is_day_first(self, first: int, second: int, field: str) -> bool:
        if first == second or min(first, second) > 12:
            return True
        if max(first, second) > 12:
            order: DateOrder = "day-first" if first > 12 else "month-first"
            if self._order not in (None, order):
                raise BrokenRecord(f"{field} is {order}, but the date order is {self._order}")
            self.proven.add(order)
            return order == "day-first"
        if self._order:
            return self._order == "day-first"
        if self._surveyed is None:
            self._surveyed = self._survey()
        if len(self._surveyed) != 1:
            raise AmbiguousDate(
                f"{field} is ambiguous; set the date order to day-first or month-first"
            )
        return "day-first" in self._surveyed


def _from_number(number: float) -> datetime:
    """A spreadsheet's count of days, or Unix time in seconds, milliseconds or smaller units."""
    if 10_000 <= number < 100_000:
        return _SPREADSHEET_EPOCH + timedelta(seconds=round(number * 86_400))
    for per_second in (1, 1e3, 1e6, 1e9):
        if 1e8 <= number / per_second < 1e10:
            return _EPOCH + timedelta(seconds=number / per_second)
    raise ValueError


def _year(text: str) -> int:
    if len(text) == 2:
        return int(text) + (2000 if int(text) < 69 else 1900)
    if len(text) != 4:
        raise ValueError
    return int(text)


def _month(text: str) -> int:
    if text.isdigit():
        return int(text)
    return [len(text) >= 3 and month.startswith(text) for month in _MONTHS].index(True) + 1


def _at(day: datetime, clock: re.Match[str]) -> datetime:
    hour = int(clock["hour"])
    if clock["half"]:
        if hour > 12:
            raise ValueError
        hour = hour % 12 + (12 if clock["half"] == "p" else 0)
    offset = timedelta(hours=int(clock["zone_hours"] or 0), minutes=int(clock["zone_minutes"] or 0))
    return day.replace(
        hour=hour,
        minute=int(clock["minute"] or 0),
        second=int(clock["second"] or 0),
        microsecond=int((clock["fraction"] or "").ljust(6, "0")[:6]),
        tzinfo=timezone(-offset if clock["sign"] == "-" else offset),
    )
