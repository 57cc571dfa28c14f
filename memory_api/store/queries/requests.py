"""Find users' requests. An admin sees the tenant's, and a user their own."""

from collections.abc import Iterable, Sequence
from uuid import UUID

from memory_api.core.ids import Ref
from memory_api.core.paging import PageRequest
from memory_api.store.conditions import NOW, listed, live, of_tenant
from memory_api.store.sql import Select, param
from memory_api.store.tables.governance import RequestNote, RequestStatus, UserRequest
from memory_api.store.tables.lineage import Edge
from memory_api.store.transaction import Transaction

IS_OPEN = UserRequest.c.status == "open"
IS_OVERDUE = IS_OPEN & (UserRequest.c.due_at < NOW)

_VISIBLE = Select(
    UserRequest,
    of_tenant(UserRequest.c),
    param("governs_all") | (UserRequest.c.space == param("own_space")),
)
_BY_ID = _VISIBLE.where(UserRequest.c.id == param("id"))
_OPEN = _VISIBLE.where(IS_OPEN)
_WITH_STATUS = UserRequest.c.status == param("status")
_OF_SPACE = UserRequest.c.space == param("space")
_IS_NOT_OVERDUE = ~IS_OVERDUE
_NOTES = Select(RequestNote, listed(RequestNote.c), live(RequestNote.c))
_ABOUT_ANOTHER = Select(
    Edge,
    of_tenant(Edge.c),
    Edge.c.source_type == "owner",
    Edge.c.space.not_in([Edge.c.source_space, param("space")]),
)


def get(tx: Transaction, request_id: UUID) -> UserRequest | None:
    return _BY_ID.first(tx, id=request_id)


def newest_first(
    tx: Transaction,
    page: PageRequest,
    status: RequestStatus | None,
    overdue: bool | None,
    space: UUID | None,
) -> tuple[Sequence[UserRequest], str | None]:
    requests = _VISIBLE
    if status is not None:
        requests = requests.where(_WITH_STATUS)
    if space is not None:
        requests = requests.where(_OF_SPACE)
    if overdue is not None:
        requests = requests.where(IS_OVERDUE if overdue else _IS_NOT_OVERDUE)
    return requests.page(tx, page, "created_at", "id", status=status, space=space)


def open_by_due_date(
    tx: Transaction, page: PageRequest
) -> tuple[Sequence[UserRequest], str | None]:
    return _OPEN.page(tx, page, "due_at", "id", ascending=True)


def notes(tx: Transaction, refs: Iterable[Ref]) -> list[RequestNote]:
    return _NOTES.at(tx, refs)


def others_name_subjects(tx: Transaction, space: UUID) -> bool:
    """Whether any owner but this one keeps a memory that names someone else as its subject."""
    return _ABOUT_ANOTHER.first(tx, space=space) is not None
