from fastapi import Response

from memory_api.memories.routes import OTHER_OUTCOMES, answer
from memory_api.memories.schemas import WriteResult
from memory_api.summaries import service
from memory_api.web.routing import TheCaller, TheSteward, api_router

router = api_router("Summaries and cached copies")


@router.post("/summaries", status_code=201, responses=OTHER_OUTCOMES)
def write_summary(
    body: service.SummaryRequest, response: Response, steward: TheSteward, caller: TheCaller
) -> WriteResult:
    """Write a memory of kind `summary`, derived from these memories."""
    return answer(service.write_summary(steward, caller, body), response)
