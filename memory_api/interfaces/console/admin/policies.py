"""The editors of both policies. Every change leads to its dry run, and is saved from there."""

import re
from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import Depends, Path
from starlette.requests import Request
from starlette.responses import Response

from memory_api.core.errors import Invalid, StaleRevision, TooLarge
from memory_api.core.validation import validated
from memory_api.governance.policies import documents, dry_runs
from memory_api.governance.policies import service as policies
from memory_api.governance.policies.confirmation import WouldDestroy
from memory_api.governance.policies.documents import parse_document
from memory_api.governance.policies.schemas import PolicyKind, PolicyStamp, PolicyView, Sample
from memory_api.interfaces.console import mistakes
from memory_api.interfaces.console.admin import policy_text
from memory_api.interfaces.console.admin.formats import RECORDS
from memory_api.interfaces.console.admin.routing import (
    ThePage,
    admin_router,
    go_to,
    show,
)
from memory_api.interfaces.console.routing import Fields, TheForm
from memory_api.interfaces.http.routing import TheCaller, TheServices
from memory_api.store.caller import Caller
from memory_api.store.services import Services
from retention.rules import MATCH_VALUES

router = admin_router("/policies")


_CONDITIONS = ("kinds", "sources", "sensitivities", "tags", "owners")


_EFFECTS = {
    "max_age": "Delete after",
    "max_idle": "Delete if unused for",
    "review_after": "Ask for a second look after",
    "archive_after": "Take out of search after",
}


_UNITS = {"hours": "PT{}H", "days": "P{}D", "months": "P{}M", "years": "P{}Y"}


_RULE_OPTIONS = {
    "records": [(record, words.capitalize()) for record, words in RECORDS.items()],
    "effect": list(_EFFECTS.items()),
    "unit": [(unit, unit) for unit in _UNITS],
    **{
        name: [("", "Any"), *((value, value.capitalize()) for value in values)]
        for name in _CONDITIONS
        if (values := MATCH_VALUES[name])
    },
}


@dataclass(frozen=True)
class _Editor:
    request: Request
    services: Services
    caller: Caller
    kind: PolicyKind
    current: PolicyView

    @property
    def draft(self) -> str:
        return str(self.request.state.form.get("document", _text(self.current)))

    @property
    def base_version(self) -> int:
        """The version that was in force when the posted form was shown."""
        version = self.request.state.form.get("version", str(self.current.version))
        if not re.fullmatch(r"[0-9]{1,18}", version):
            raise Invalid.field("version", "must be a number")
        return int(version)

    def page(self, name: str, /, **values: Any) -> Response:
        return show(self.request, name, kind=self.kind, current=self.current, **values)

    def editing(self, **values: Any) -> Response:
        blank = {"fault": None, "trial": None, "options": _RULE_OPTIONS}
        return self.page("policy", draft=self.draft, version=self.base_version, **blank | values)

    def refusing(self, refusal: Invalid | TooLarge) -> Response:
        return self.editing(status=refusal.status, fault=policy_text.fault_in(self.draft, refusal))

    def previewing(self, document: Any, text: str | None = None, status: int = 200) -> Response:
        proposed = documents.checked(self.kind, document).document
        tidy = policy_text.written(proposed)
        return self.page(
            "policy_preview",
            status=status,
            draft=text or tidy,
            rules=proposed["rules"],
            impact=policies.dry_run(self.services, self.caller, self.kind, proposed),
            changes=policy_text.changes(_text(self.current), tidy),
            is_overtaken=self.base_version != self.current.version,
        )


def _editor(
    kind: PolicyKind, request: Request, services: TheServices, caller: TheCaller
) -> _Editor:
    return _Editor(request, services, caller, kind, policies.get(services, caller, kind, None))


TheEditor = Annotated[_Editor, Depends(_editor)]


@router.api_route("/{kind}", methods=["GET", "POST"])
def edit_policy(editor: TheEditor) -> Response:
    """A POST brings a draft back from its preview."""
    return editor.editing()


@router.post("/{kind}/preview")
def preview_policy(editor: TheEditor) -> Response:
    try:
        return editor.previewing(parse_document(editor.draft.encode()), editor.draft)
    except (Invalid, TooLarge) as refusal:
        return editor.refusing(refusal)


@router.post("/{kind}/save")
def save_policy(editor: TheEditor, request: Request, form: TheForm) -> Response:
    if "version" not in form or "document" not in form:
        raise Invalid("Preview the policy, and save it from there.")
    home = f"/policies/{editor.kind}"
    try:
        document = parse_document(editor.draft.encode())
        saved = policies.replace(
            editor.services,
            editor.caller,
            editor.kind,
            document,
            editor.base_version,
            confirm="confirm" in form,
        )
    except (Invalid, TooLarge) as refusal:
        return editor.refusing(refusal)
    except (StaleRevision, WouldDestroy):
        afresh = _editor(editor.kind, request, editor.services, editor.caller)
        return afresh.previewing(document, editor.draft, status=409)
    except policies.PartlyApplied as delay:
        return go_to(request, home, delay.detail)
    return go_to(request, home, f"Version {saved.version} is in force.")


@router.get("/{kind}/versions")
def show_policy_versions(editor: TheEditor, page: ThePage) -> Response:
    versions = policies.list_versions(editor.services, editor.caller, editor.kind, page)
    return editor.page("policy_versions", versions=versions)


@router.get("/{kind}/versions/{number}")
def show_policy_version(
    editor: TheEditor, number: Annotated[int, Path(ge=0, lt=2**63)]
) -> Response:
    policy = policies.get(editor.services, editor.caller, editor.kind, number)
    return editor.page("policy_version", policy=policy, text=_text(policy))


@router.post("/write/try")
def try_sample(
    request: Request, form: TheForm, services: TheServices, caller: TheCaller
) -> Response:
    editor = _editor("write", request, services, caller)
    try:
        policy = documents.write_policy(parse_document(editor.draft.encode())).document
    except (Invalid, TooLarge) as refusal:
        return editor.refusing(refusal)
    fields = {
        "content": form.get("content", ""),
        "provenance": {"source": form.get("source", "user")},
        "promoted": "promoted" in form,
        "policy": policy,
    }
    try:
        return editor.editing(
            trial=dry_runs.try_sample(services, caller, validated(Sample, fields))
        )
    except (Invalid, TooLarge) as refusal:
        return editor.editing(status=refusal.status, errors={"content": refusal.detail})


@router.post("/retention/add-rule")
def add_rule(request: Request, form: TheForm, services: TheServices, caller: TheCaller) -> Response:
    editor = _editor("retention", request, services, caller)
    try:
        rules = [*editor.current.rules, _rule_from(form)]
        return editor.previewing(_document(editor.current) | {"rules": rules})
    except Invalid as refusal:
        return editor.editing(status=422, errors=mistakes.by_field(refusal, form))


@router.post("/retention/remove-rule")
def remove_rule(
    request: Request, form: TheForm, services: TheServices, caller: TheCaller
) -> Response:
    editor = _editor("retention", request, services, caller)
    rules = [rule for rule in editor.current.rules if rule["name"] != form.get("rule")]
    return editor.previewing(_document(editor.current) | {"rules": rules})


def _document(policy: PolicyView) -> dict[str, Any]:
    return policy.model_dump(exclude=set(PolicyStamp.model_fields))


def _text(policy: PolicyView) -> str:
    return policy_text.written(_document(policy))


def _rule_from(form: Fields) -> dict[str, Any]:
    """A retention rule from the form. The rest is checked with the policy that it joins."""
    amount, unit, effect = (form.get(name, "").strip() for name in ("amount", "unit", "effect"))
    if not re.fullmatch(r"[1-9][0-9]{0,5}", amount):
        raise Invalid.field("amount", "must be a whole number, from 1 up")
    for name, value, known in (("unit", unit, _UNITS), ("effect", effect, _EFFECTS)):
        if value not in known:
            raise Invalid.field(name, "must be one of those offered")
    given = {name: form.get(name, "").strip() for name in ("records", *_CONDITIONS)}
    return {
        "name": form.get("name", "").strip(),
        "match": {name: [value] for name, value in given.items() if value},
        effect: _UNITS[unit].format(amount),
    }
