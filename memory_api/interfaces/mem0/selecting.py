"""Turn a search or a listing into the owners to look in, and a test of each memory."""

from collections.abc import Sequence
from typing import Any

from memory_api.core.errors import Invalid
from memory_api.interfaces.mem0 import filters, replies
from memory_api.interfaces.mem0.filters import Filter
from memory_api.interfaces.mem0.schemas import Listing, Search, Selection
from memory_api.runs.conversations import scopes
from memory_api.store.caller import Caller
from memory_api.store.services import Services

_DATE_LENGTH = len("2026-03-01")


def chosen(services: Services, caller: Caller, asked: Selection) -> tuple[list[str], scopes.Test]:
    """Where users are named, no other is searched: each memory of an agent is some user's."""
    wanted = filters.all_of([filters.read(asked.filters), *_options(asked)])
    owners = wanted.users
    if wanted.any_user or not owners:
        owners = [*owners, *scopes.owners_in_reach(services, caller)]
    owners, most = list(dict.fromkeys(owners)), services.settings.max_search_owners
    if len(owners) > most:
        raise Invalid.field("filters", f"must name its users by user_id, and at most {most}")
    return owners, lambda view: wanted.test(replies.memory(view))


def projected(records: Sequence[replies.Reply], asked: Selection) -> list[replies.Reply]:
    if not asked.fields:
        return list(records)
    kept = {"id", "score", *asked.fields}
    return [{name: value for name, value in r.items() if name in kept} for r in records]


def _options(asked: Selection) -> list[Filter]:
    conditions: dict[str, Any] = {}
    if isinstance(asked, Search) and asked.metadata:
        conditions["metadata"] = {"metadata": asked.metadata}
    if isinstance(asked, Listing) and asked.start_date:
        conditions["start_date"] = {"created_at": {"gte": replies.time(asked.start_date)}}
    if isinstance(asked, Listing) and (end := asked.end_date):
        end += "T23:59:59.999999" if len(end) == _DATE_LENGTH else ""
        conditions["end_date"] = {"created_at": {"lte": end}}
    current = [Filter(lambda record: not record["superseded_by"])] if asked.latest_only else []
    return [*current, *(filters.read(given, (name,)) for name, given in conditions.items())]
