"""Times, numbers and data as people read them. Each is a filter in the templates."""

import json
from collections.abc import Callable
from datetime import UTC, datetime, tzinfo
from typing import Any

import jinja2

from memory_api.core.dates import day as day
from memory_api.core.dates import minute as minute

_DAY = 86_400
_UNITS = (("year", 365 * _DAY), ("month", 30 * _DAY), ("day", _DAY), ("hour", 3600), ("minute", 60))


def in_page_zone(write: Callable[[datetime, tzinfo], str]) -> Callable[..., str]:
    """A page that is given no `zone` is in UTC."""
    return jinja2.pass_context(lambda page, moment: write(moment, page.get("zone", UTC)))


def relative(moment: datetime, now: datetime) -> str:
    """Such as "3 days ago" or "in 2 months"."""
    seconds = (moment - now).total_seconds()
    for unit, length in _UNITS:
        if abs(seconds) >= length:
            span = counted(round(abs(seconds) / length), unit)
            return f"in {span}" if seconds > 0 else f"{span} ago"
    return "in under a minute" if seconds > 0 else "just now"


def number(count: float) -> str:
    return f"{count:,}"


def counted(count: int, one: str, many: str | None = None) -> str:
    return f"{number(count)} {one if count == 1 else many or one + 's'}"


def readable_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, indent=2)
