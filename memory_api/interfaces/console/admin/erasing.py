"""Show what an erasure would take, in its own words, and then take no more than that."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import Depends
from starlette.requests import Request
from starlette.responses import Response

from memory_api.core.ids import Ref
from memory_api.core.validation import validated
from memory_api.erasure.schemas import ErasureRequest
from memory_api.governance import erasure_preview
from memory_api.interfaces.console import forms
from memory_api.interfaces.console.admin.people import ThePerson
from memory_api.interfaces.console.admin.routing import ADMIN, admin_router, go_to, show
from memory_api.interfaces.console.mistakes import WHOLE_FORM
from memory_api.interfaces.console.routing import TheForm
from memory_api.interfaces.http.routing import TheCaller, TheServices

router = admin_router()


@dataclass(frozen=True)
class Target:
    kind: str
    fields: dict[str, Any] | None  # Of an `ErasureRequest`. None until the form names something.
    back: str
    title: str = ""


def _memory(memory_id: str) -> Target:
    Ref.parse(memory_id, "mem")
    return Target("memory", {"memory_ids": [memory_id]}, f"{ADMIN}/memories/{memory_id}")


def _selection(form: TheForm) -> Target:
    ids = form.getlist("item")
    spaces = {Ref.parse(memory_id, "mem").space for memory_id in ids}
    back = f"{ADMIN}/owners/{spaces.pop()}" if len(spaces) == 1 else f"{ADMIN}/memories"
    return Target("selection", {"memory_ids": ids} if ids else None, back)


def _run(run_id: str) -> Target:
    Ref.parse(run_id, "run")
    return Target("run", {"run_id": run_id}, f"{ADMIN}/runs/{run_id}")


def _message(run_id: str, number: int) -> Target:
    back = f"{_run(run_id).back}?message={number}#message-{number}"
    return Target("message", {"message": {"run_id": run_id, "number": number}}, back)


def _owner(space_id: str, person: ThePerson) -> Target:
    return Target("owner", {"owner": person.owner}, f"{ADMIN}/owners/{space_id}", person.owner)


def _subject(space_id: str, person: ThePerson) -> Target:
    back = f"{ADMIN}/owners/{space_id}?view=about"
    return Target("subject", {"subject": person.owner}, back, person.owner)


def _mention(space_id: str, person: ThePerson, form: TheForm) -> Target:
    fields = {"mentions": {"owner": person.owner, "text": form["text"]}} if "text" in form else None
    return Target("mention", fields, f"{ADMIN}/owners/{space_id}", person.owner)


def _source(request: Request, form: TheForm) -> Target:
    if not (ref := form.get("ref")):
        return Target("source", None, f"{ADMIN}/sources")
    back = forms.link(request, f"{ADMIN}/sources", ref=ref)
    return Target("source", {"provenance_ref": ref}, back, ref)


def _add_routes(path: str, find: Callable[..., Target]) -> None:
    """The page at `path` shows the preview. A post without its `seen` only leads to that page."""

    @router.get(path, name=f"preview_erasure_of{find.__name__}")
    def preview(
        request: Request,
        target: Annotated[Target, Depends(find)],
        services: TheServices,
        caller: TheCaller,
    ) -> Response:
        shown = None
        if target.fields and request.state.errors.keys() <= {WHOLE_FORM}:
            asked = validated(ErasureRequest, target.fields)
            shown = erasure_preview.preview(services, caller, asked)
        return show(request, "erase", target=target, preview=shown)

    @router.post(path, name=f"erase{find.__name__}")
    def erase(
        request: Request,
        target: Annotated[Target, Depends(find)],
        form: TheForm,
        services: TheServices,
        caller: TheCaller,
    ) -> Response:
        page = request.url.path
        try:
            asked = validated(ErasureRequest, target.fields) if target.fields else None
            if asked is None or "seen" not in form:
                return forms.carried(request, page)
            erasure = erasure_preview.erase_as_seen(services, caller, asked, form["seen"])
        except forms.REFUSALS as refusal:
            return forms.refused(request, page, refusal)
        return go_to(request, f"/erasures/{erasure.id}")


_add_routes("/memories/erase", _selection)
_add_routes("/memories/{memory_id}/erase", _memory)
_add_routes("/runs/{run_id}/erase", _run)
_add_routes("/runs/{run_id}/messages/{number}/erase", _message)
_add_routes("/owners/{space_id}/erase", _owner)
_add_routes("/owners/{space_id}/erase-about", _subject)
_add_routes("/owners/{space_id}/erase-mention", _mention)
_add_routes("/sources/erase", _source)
