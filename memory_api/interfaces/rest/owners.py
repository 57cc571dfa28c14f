"""Routes that list and find owners."""

from memory_api.core.paging import Page
from memory_api.governance import owners
from memory_api.interfaces.http.routing import Paging, TheCaller, TheServices, api_router

router = api_router("Owners")


@router.get("/owners")
def list_owners(
    page: Paging, services: TheServices, caller: TheCaller
) -> Page[owners.OwnerSummary]:
    """The owners for whom anything is kept, in no particular order. Admins only."""
    return owners.list_owners(services, caller, page)


@router.post("/owners/search")
def search_owners(
    body: owners.OwnerSearch, services: TheServices, caller: TheCaller
) -> owners.OwnerMatches:
    """Find owners, and people who are only subjects, by part of a name. Admins only.

    If no name has those parts, it gives a few that are spelt nearly so.
    """
    return owners.search(services, caller, body)
