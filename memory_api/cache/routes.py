from typing import Annotated

from fastapi import Path, Query

from memory_api.cache import service
from memory_api.cache.schemas import CacheView, CacheWrite
from memory_api.web.fields import Name
from memory_api.web.routing import TheCaller, TheSteward, api_router

router = api_router("Summaries and cached copies")

CacheKey = Annotated[str, Path(min_length=1, max_length=2048)]
OwnerName = Annotated[Name, Query()]


@router.put("/cache/{key:text}")
def put_cached(
    key: CacheKey, body: CacheWrite, steward: TheSteward, caller: TheCaller
) -> CacheView:
    """Keep an answer or tool result. It goes when any memory in `derived_from` does."""
    return service.put(steward, caller, key, body)


@router.get("/cache/{key:text}")
def get_cached(
    key: CacheKey, owner: OwnerName, steward: TheSteward, caller: TheCaller
) -> CacheView:
    return service.get(steward, caller, key, owner)


@router.delete("/cache/{key:text}", status_code=204)
def delete_cached(key: CacheKey, owner: OwnerName, steward: TheSteward, caller: TheCaller) -> None:
    service.delete(steward, caller, key, owner)
