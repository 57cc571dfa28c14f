from typing import Any, Literal

from memsteward.binding import listing, operation
from memsteward.models import ErasurePreview, RequestStatus, RequestType, UserRequest
from memsteward.plans import Call, Lines, Pages, Plan, fetch, given, pages, path


class Requests:
    @operation
    def file_request(
        self,
        type: RequestType,
        *,
        memory_id: str | None = None,
        content: str | None = None,
        owner: str | None = None,
    ) -> Plan[UserRequest]:
        """A user asks for a correction, an erasure or an export, or an admin does for `owner`."""
        body = given(type=type, memory_id=memory_id, content=content, owner=owner)
        return fetch(UserRequest, Call("POST", "/v1/requests", body))

    @listing
    def list_requests(
        self,
        *,
        status: RequestStatus | None = None,
        overdue: bool | None = None,
        owner: str | None = None,
        page_size: int | None = None,
    ) -> Pages[UserRequest]:
        return pages(
            UserRequest, "/v1/requests", page_size, status=status, overdue=overdue, owner=owner
        )

    @operation
    def get_request(self, request_id: str) -> Plan[UserRequest]:
        return fetch(UserRequest, Call("GET", path("/v1/requests/{}", request_id)))

    @operation
    def preview_request(self, request_id: str) -> Plan[ErasurePreview]:
        """The words that completing an erasure request would destroy or redact."""
        return fetch(ErasurePreview, Call("GET", path("/v1/requests/{}/preview", request_id)))

    @operation
    def complete_request(
        self,
        request_id: str,
        *,
        content: str | None = None,
        expected_revision: int | None = None,
        seen: str | None = None,
    ) -> Plan[UserRequest]:
        """Make the correction or erasure that was asked for. `content` rewords a correction.

        If the memory has changed since, `StaleRevision` shows it and gives the revision to expect.
        With a preview's `seen`, no more is erased than it showed.
        """
        body = given(content=content, expected_revision=expected_revision, seen=seen)
        return fetch(UserRequest, Call("POST", path("/v1/requests/{}/complete", request_id), body))

    @operation
    def decline_request(self, request_id: str, reason: str | None = None) -> Plan[UserRequest]:
        """The requester sees the reason."""
        address = path("/v1/requests/{}/decline", request_id)
        return fetch(UserRequest, Call("POST", address, given(reason=reason)))

    @listing
    def export(self, owner: str, *, held: bool = False) -> Lines[dict[str, Any]]:
        """All that is kept for an owner, as a stream. The last record has the type `end`."""
        return Lines(Call("GET", "/v1/export", query={"owner": owner, "held": held}), dict)

    @operation
    def export_as(
        self, owner: str, format: Literal["html", "csv"], *, timezone: str | None = None
    ) -> Plan[bytes]:
        """A file to save: one page that a person can read, or the memories as a spreadsheet."""
        query = {"owner": owner, "format": format, "timezone": timezone}
        return bytes((yield Call("GET", "/v1/export", query=query)).content)
