from collections.abc import Sequence
from typing import Literal

from memsteward.binding import listing, operation
from memsteward.fields import Names, RecordPut
from memsteward.models import Record, RecordCounts
from memsteward.plans import Call, Pages, Plan, fetch, given, pages, path

Order = Literal["ascending", "descending"]


class Records:
    @operation
    def change_records(
        self,
        run_id: str,
        *,
        put: Sequence[RecordPut] = (),
        delete: Names = (),
        lease: str | None = None,
        copied_from: str | None = None,
    ) -> Plan[RecordCounts]:
        """Delete names or folders (`a/b/`), then put values: together or not at all."""
        body = given(put=put, delete=delete, lease=lease, copied_from=copied_from)
        return fetch(RecordCounts, Call("POST", path("/v1/runs/{}/records", run_id), body))

    @listing
    def list_records(
        self,
        run_id: str,
        name: str | None = None,
        *,
        max_position: int | None = None,
        order: Order | None = None,
        page_size: int | None = None,
    ) -> Pages[Record]:
        """All of a run's records, or those of one name or folder, by position."""
        query = given(name=name, max_position=max_position, order=order)
        return pages(Record, path("/v1/runs/{}/records", run_id), page_size, **query)

    @listing
    def query_records(
        self,
        run_id: str,
        names: Names,
        *,
        max_position: int | None = None,
        order: Order | None = None,
        page_size: int | None = None,
    ) -> Pages[Record]:
        """The same, for many names and folders at once."""
        body = given(names=names, max_position=max_position, order=order)
        call = Call("POST", path("/v1/runs/{}/records/query", run_id), body, {"limit": page_size})
        return Pages(call, Record.model_validate)
