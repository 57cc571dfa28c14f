"""Dates as people read them, in their own time zone."""

from datetime import UTC, datetime, tzinfo


def local(moment: datetime, zone: tzinfo) -> datetime:
    try:
        return moment.astimezone(zone)
    except OverflowError:  # On the calendar's first and last days.
        return moment


def day(moment: datetime, zone: tzinfo = UTC) -> str:
    moment = local(moment, zone)
    return f"{moment.day} {moment:%B} {moment.year}"


def minute(moment: datetime, zone: tzinfo = UTC) -> str:
    return f"{day(moment, zone)}, {local(moment, zone):%H:%M %Z}"
