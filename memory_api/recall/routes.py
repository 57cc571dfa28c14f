from memory_api.recall import service
from memory_api.recall.schemas import SearchRequest, SearchResult, SearchResults
from memory_api.web.routing import TheCaller, TheSteward, api_router

router = api_router("Recall")


@router.post("/search")
def search(body: SearchRequest, steward: TheSteward, caller: TheCaller) -> SearchResults:
    """The owners' memories that best answer the query, of those that this key may read."""
    hits = service.search(steward, caller, body)
    return SearchResults(results=[SearchResult(memory=hit.view, score=hit.score) for hit in hits])
