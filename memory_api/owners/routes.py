from memory_api.owners import service
from memory_api.web.paging import Page, Paging
from memory_api.web.routing import TheCaller, TheSteward, api_router

router = api_router("Owners")


@router.get("/owners")
def list_owners(page: Paging, steward: TheSteward, caller: TheCaller) -> Page[service.OwnerSummary]:
    """The owners for whom anything is kept, in no particular order. Admins only."""
    return service.list_owners(steward, caller, page)
