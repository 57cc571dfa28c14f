from typing import Any, Unpack

from memsteward.binding import listing, operation
from memsteward.fields import ErasureTarget
from memsteward.models import Erasure, ErasurePreview, Hold
from memsteward.plans import Call, Pages, Plan, fetch, pages, path


class Erasures:
    @operation
    def forget(self, *memory_ids: str) -> Plan[Erasure]:
        """Erase these memories, and all that was made from them. A token may only withdraw some."""
        return fetch(Erasure, Call("POST", "/v1/erasures", {"memory_ids": memory_ids}))

    @operation
    def erase(
        self, *, dry_run: bool = False, seen: str | None = None, **target: Unpack[ErasureTarget]
    ) -> Plan[Erasure]:
        """Erase exactly one target, and all that was made from it. `seen` is a preview's."""
        body = {**target, "dry_run": dry_run}
        return fetch(Erasure, Call("POST", "/v1/erasures", body, {"seen": seen}))

    @operation
    def preview_erasure(self, **target: Unpack[ErasureTarget]) -> Plan[ErasurePreview]:
        """The words that the erasure would destroy or redact."""
        return fetch(ErasurePreview, Call("POST", "/v1/erasures/preview", target))

    @operation
    def readable_receipt(self, erasure_id: str, *, timezone: str | None = None) -> Plan[str]:
        """A completed erasure's receipt, as one HTML page."""
        address = path("/v1/erasures/{}/receipt", erasure_id)
        return str((yield Call("GET", address, query={"timezone": timezone})).text)

    @operation
    def get_erasure(self, erasure_id: str) -> Plan[Erasure]:
        return fetch(Erasure, Call("GET", path("/v1/erasures/{}", erasure_id)))

    @listing
    def list_erasures(
        self, owner: str | None = None, *, status: str | None = None, page_size: int | None = None
    ) -> Pages[Erasure]:
        """Newest first: the tenant's for an admin, and for a user those that they asked for."""
        return pages(Erasure, "/v1/erasures", page_size, owner=owner, status=status)

    @operation
    def delete_memory(self, memory_id: str) -> Plan[Erasure]:
        """As `forget`, which is better: this cannot be retried if its reply is lost."""
        return fetch(Erasure, Call("DELETE", path("/v1/memories/{}", memory_id), repeatable=False))

    @operation
    def receipt_keys(self) -> Plan[dict[str, Any]]:
        """The JWK Set that receipts are checked against."""
        return dict((yield Call("GET", "/.well-known/jwks.json")).json())

    @operation
    def place_hold(self, owner: str, reason: str, *, confirm: bool = False) -> Plan[Hold]:
        """Defer all destruction of an owner's data. If there is none yet, this needs `confirm`."""
        body = {"owner": owner, "reason": reason}
        return fetch(Hold, Call("POST", "/v1/holds", body, {"confirm": confirm or None}))

    @listing
    def list_holds(
        self, owner: str | None = None, *, released: bool = False, page_size: int | None = None
    ) -> Pages[Hold]:
        return pages(Hold, "/v1/holds", page_size, owner=owner, released=released)

    @operation
    def release_hold(self, hold_id: str) -> Plan[None]:
        yield Call("DELETE", path("/v1/holds/{}", hold_id))
