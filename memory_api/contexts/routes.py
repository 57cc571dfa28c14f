from memory_api.contexts import reading, service
from memory_api.contexts.schemas import ContextRequest, ContextView
from memory_api.web.paging import Page, Paging
from memory_api.web.routing import TheCaller, TheSteward, api_router

router = api_router("Recall")


@router.post("/context")
def build_context(body: ContextRequest, steward: TheSteward, caller: TheCaller) -> ContextView:
    """One text within `max_tokens`: the best memories and, with `run_id`, where the run stands."""
    return service.build(steward, caller, body)


@router.get("/contexts/{context_id}")
def get_context(context_id: str, steward: TheSteward, caller: TheCaller) -> ContextView:
    """What a model was shown, if this key can read all of its memories and open its run."""
    return reading.get(steward, caller, context_id)


@router.get("/runs/{run_id}/contexts")
def list_contexts(
    run_id: str, steward: TheSteward, caller: TheCaller, page: Paging
) -> Page[ContextView]:
    """Newest first."""
    return reading.of_run(steward, caller, run_id, page)
