"""The pages of both policies. Every change leads to its dry run, and is saved from there."""

from typing import Annotated, Any

from fastapi import Depends, Path
from starlette.requests import Request
from starlette.responses import Response

from memory_api.core.errors import Invalid, StaleRevision, TooLarge
from memory_api.core.validation import validated
from memory_api.governance.policies import dry_runs
from memory_api.governance.policies import service as policies
from memory_api.governance.policies.confirmation import WouldArchive, WouldDestroy
from memory_api.governance.policies.schemas import PolicyKind, Sample, TrialResult
from memory_api.interfaces.console import forms, mistakes
from memory_api.interfaces.console.admin.policies import text, wording
from memory_api.interfaces.console.admin.policies.drafts import (
    RULE_FORMS,
    SENTENCES,
    Document,
    Draft,
    document_of,
    version_in,
)
from memory_api.interfaces.console.admin.policies.variables import VARIABLES
from memory_api.interfaces.console.admin.routing import ThePage, admin_router, go_to, show
from memory_api.interfaces.console.mistakes import WHOLE_FORM, Mistake
from memory_api.interfaces.console.routing import Fields, TheForm
from memory_api.interfaces.http.routing import TheCaller, TheServices
from policies.detectors.names import BY_CATEGORY

router = admin_router("/policies")

_EDITORS = {"rule": "/rule", "text": "/text"}
_NOT_OF_THE_CHANGE = ("csrf_token", "version", "confirm", "archive")


def _draft(kind: PolicyKind, form: TheForm, services: TheServices, caller: TheCaller) -> Draft:
    return Draft(services, caller, kind, policies.get(services, caller, kind, None), form)


TheDraft = Annotated[Draft, Depends(_draft)]


@router.get("/{kind}")
def show_rules(request: Request, draft: TheDraft) -> Response:
    rule_form = RULE_FORMS[draft.kind]
    return _show(
        request,
        draft,
        "rules",
        fields_of=rule_form.fields_of,
        starters=rule_form.STARTERS,
        document=document_of(draft.current),
        trial=_trial(draft, None),
    )


@router.post("/write/try")
def try_sample(
    request: Request, form: TheForm, services: TheServices, caller: TheCaller
) -> Response:
    draft = _draft("write", form, services, caller)
    page = f"{_home(draft)}#sample"
    try:
        if not _trial(draft, None):
            raise Mistake("content", "Type some text to try.")
    except Mistake as mistake:
        return forms.refused(request, page, mistake)
    return forms.carried(request, page)


@router.get("/{kind}/rule")
def show_rule_form(request: Request, draft: TheDraft, start: str = "") -> Response:
    rule_form, form = RULE_FORMS[draft.kind], draft.form
    if name := form.get("edit"):
        fields = rule_form.fields_of(draft.rule_named(name))
        if fields is None:
            return go_to(request, f"/policies/{draft.kind}/text")
        form = Fields([*fields.multi_items(), ("name", name), ("replaces", name)])
    elif start in rule_form.STARTERS:
        form = Fields(rule_form.STARTERS[start][1])
    return _show(request, draft, f"{draft.kind}_rule", form=form, options=rule_form.OPTIONS)


@router.get("/{kind}/text")
def show_text(request: Request, draft: TheDraft) -> Response:
    typed = draft.form.get("document", text.written(document_of(draft.current)))
    faulty = []
    if "document" in request.state.errors:
        try:
            draft.checked()
        except (Invalid, TooLarge) as refusal:
            faulty = text.lines_at_fault(typed, refusal)
    guide = {"variables": VARIABLES, "detectors": BY_CATEGORY}
    return _show(request, draft, "text", typed=typed, faulty=faulty, **guide)


@router.post("/{kind}/edit")
def keep_editing(request: Request, draft: TheDraft) -> Response:
    return forms.carried(request, _editor(draft))


@router.post("/{kind}/preview")
def check_change(request: Request, draft: TheDraft) -> Response:
    try:
        _trial(draft, draft.proposed())
    except Mistake as mistake:
        return _back_to_form(request, draft, mistake)
    return forms.carried(request, f"{_home(draft)}/preview")


@router.get("/{kind}/preview")
def show_preview(request: Request, draft: TheDraft) -> Response:
    if not draft.form:
        return go_to(request, f"/policies/{draft.kind}")
    try:
        proposed, in_force = draft.proposed(), document_of(draft.current)
    except Mistake as mistake:
        return _back_to_form(request, draft, mistake)
    version = str(draft.current.version)
    return _show(
        request,
        draft,
        "preview",
        proposed=proposed,
        document=in_force,
        impact=policies.dry_run(draft.services, draft.caller, draft.kind, proposed),
        trial=_trial(draft, proposed),
        changes=text.changes(text.written(in_force), text.written(proposed)),
        change=[pair for pair in draft.form.multi_items() if pair[0] not in _NOT_OF_THE_CHANGE],
        has_editor=draft.change in _EDITORS,
        is_overtaken=draft.form.get("version", version) != version,
        plainer=wording.plainer,
    )


@router.post("/{kind}/save")
def save_policy(request: Request, draft: TheDraft) -> Response:
    home, preview = f"/policies/{draft.kind}", f"{_home(draft)}/preview"
    try:
        saved = policies.replace(
            draft.services,
            draft.caller,
            draft.kind,
            draft.proposed(),
            version_in(draft.form, "version"),
            confirm="confirm" in draft.form,
            may_archive="archive" in draft.form,
        )
    except Mistake as mistake:
        return _back_to_form(request, draft, mistake)
    except StaleRevision:
        again = Mistake(WHOLE_FORM, "Nothing was saved. Read this preview again, then save.")
        return forms.refused(request, preview, again, 409)
    except WouldDestroy:
        unticked = Mistake("confirm", "Tick this to save a policy that deletes so soon.")
        return forms.refused(request, preview, unticked, 409)
    except WouldArchive:
        unticked = Mistake("archive", "Tick this to save a policy that archives at once.")
        return forms.refused(request, preview, unticked, 409)
    except policies.PartlyApplied as delay:
        return go_to(request, home, delay.detail)
    return go_to(request, home, f"Version {saved.version} is in force.")


@router.get("/{kind}/versions")
def show_policy_versions(request: Request, draft: TheDraft, page: ThePage) -> Response:
    versions = policies.list_versions(draft.services, draft.caller, draft.kind, page)
    return _show(request, draft, "versions", versions=versions)


@router.get("/{kind}/versions/{number}")
def show_policy_version(
    request: Request, draft: TheDraft, number: Annotated[int, Path(ge=0, lt=2**63)]
) -> Response:
    policy = policies.get(draft.services, draft.caller, draft.kind, number)
    return _show(request, draft, "version", policy=policy, text=text.written(document_of(policy)))


def _home(draft: Draft) -> str:
    return f"/console/admin/policies/{draft.kind}"


def _editor(draft: Draft) -> str:
    return _home(draft) + _EDITORS.get(draft.change, "")


def _back_to_form(request: Request, draft: Draft, mistake: Mistake) -> Response:
    place = "#document-error" if mistake.name == "document" else ""  # It is under a long text.
    return forms.refused(request, _editor(draft) + place, mistake)


def _show(request: Request, draft: Draft, page: str, /, **values: Any) -> Response:
    shared = {"kind": draft.kind, "current": draft.current, "here": _home(draft)}
    sources = wording.options(wording.SOURCES)
    sentence = SENTENCES[draft.kind]
    return show(request, f"policies/{page}", sentence=sentence, sources=sources, **shared, **values)


def _trial(draft: Draft, policy: Document | None) -> TrialResult | None:
    """What the policy, or else the one in force, does with the form's sample, if it has one."""
    form = draft.form
    if draft.kind != "write" or not form.get("content", "").strip():
        return None
    fields = {
        "content": form["content"],
        "provenance": {"source": form.get("sample_source", "user")},
        "promoted": "sample_promoted" in form,
        "policy": policy,
    }
    try:
        return dry_runs.try_sample(draft.services, draft.caller, validated(Sample, fields))
    except (Invalid, TooLarge) as refusal:
        raise Mistake("content", next(iter(mistakes.by_field(refusal, form).values()))) from None
