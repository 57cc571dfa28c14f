"""The admin's first page."""

from starlette.requests import Request
from starlette.responses import Response

from memory_api.core.paging import PageRequest
from memory_api.erasure.service import ErasureFilter, list_erasures
from memory_api.governance import overview
from memory_api.governance.requests.reads import list_open
from memory_api.interfaces.console.admin import erasures
from memory_api.interfaces.console.admin.charts import Series, stacked
from memory_api.interfaces.console.admin.routing import admin_router, show
from memory_api.interfaces.http.routing import TheCaller, TheServices

router = admin_router()

_FIRST_FEW = PageRequest(limit=4)
_OUTCOMES = (
    Series("stored", "Stored", 1),
    Series("review", "Sent to review", 2),
    Series("duplicate", "Duplicate", 5),
    Series("rejected", "Rejected", 4),
)
_RECORDS = (Series("memories", "Memories", 1), Series("runs", "Runs", 3))


@router.get("")
def show_overview(request: Request, services: TheServices, caller: TheCaller) -> Response:
    figures = overview.overview(services, caller)
    unfinished = list_erasures(services, caller, _FIRST_FEW, ErasureFilter(unfinished=True))
    return show(
        request,
        "overview",
        totals=figures.totals,
        writes=stacked(figures.writes, *_OUTCOMES),
        expiring=stacked(figures.expiring, *_RECORDS),
        requests=list_open(services, caller, _FIRST_FEW).items,
        **erasures.rows(services, caller, unfinished.items),
    )
