"""The page on which an admin connects the tenant's identity provider."""

import re
from contextlib import suppress
from typing import Any

from starlette.requests import Request
from starlette.responses import Response

from memory_api.core.errors import Invalid, NotFound
from memory_api.core.validation import validated
from memory_api.governance.sso import entra, providers
from memory_api.governance.sso.schemas import OidcSettings
from memory_api.interfaces.console import forms, pages, sso
from memory_api.interfaces.console.admin import typed_names
from memory_api.interfaces.console.admin.routing import admin_router, go_to, show
from memory_api.interfaces.console.mistakes import Mistake
from memory_api.interfaces.console.routing import Fields, TheForm
from memory_api.interfaces.http.routing import TheCaller, TheServices
from memory_api.store.caller import Caller
from memory_api.store.services import Services

router = admin_router("/sign-on")

_REQUIRED = ("issuer", "subject_claim", "owner_claim", "owner_prefix", "role_claim", "group_prefix")
_OPTIONAL = ("client_id", "audience", "groups_claim")
_LISTS = ("other_audiences", "admin_roles", "agent_roles", "shared_owners", "scopes")
_NAMING = ("subject_claim", "owner_claim", "owner_prefix")
_DISCOVERY = "/.well-known/openid-configuration"
_ENTRA_ALIAS = re.compile(r"https://login\.microsoftonline\.com/[^/]+/v2\.0/?")


@router.get("")
def show_sign_on(request: Request, services: TheServices, caller: TheCaller) -> Response:
    settings = _in_force(services, caller)
    return show(
        request,
        "sign_on",
        settings=settings,
        is_entra=bool(settings and entra.directory_of(settings.issuer)),
        sign_in_url=sso.sign_in_url(request, caller.tenant.name),
        redirect_uri=sso.redirect_uri(request, caller.tenant.name),
    )


@router.get("/settings")
def show_sign_on_form(
    request: Request, form: TheForm, services: TheServices, caller: TheCaller, provider: str = ""
) -> Response:
    settings = _in_force(services, caller)
    directory = settings and entra.directory_of(settings.issuer)
    if settings:
        is_entra = bool(directory) and settings.issuer == entra.issuer_of(str(directory))
    else:
        is_entra = provider == "entra"
    claim = entra.PERSON if is_entra else "sub"
    blank = OidcSettings.model_construct(issuer="", owner_claim=claim, subject_claim=claim)
    return show(
        request,
        "sign_on_form",
        form=form or Fields({**_typed(settings or blank), "directory": directory or ""}),
        settings=settings,
        is_entra=is_entra,
        redirect_uri=sso.redirect_uri(request, caller.tenant.name),
    )


@router.post("/settings")
def save_sign_on(
    request: Request, form: TheForm, services: TheServices, caller: TheCaller
) -> Response:
    page = pages.address(request.url.path, provider="entra" if "directory" in form else None)
    try:
        settings = validated(OidcSettings, _fields(form))
        _require_renaming_meant(form, settings, _in_force(services, caller))
        providers.put(services, caller, settings)
    except Invalid as refusal:
        if "directory" in form and refusal.detail.startswith("issuer:"):
            refusal = Mistake("directory", "This server does not allow it. Ask its operator.")
        scopes = "Write each scope as one word, such as email. Give at most 20."
        return forms.refused(request, page, refusal, scopes=scopes)
    return go_to(request, "/sign-on", "Single sign-on is saved.")


@router.post("/remove")
def remove_sign_on(request: Request, services: TheServices, caller: TheCaller) -> Response:
    with suppress(NotFound):
        providers.remove(services, caller)
    return go_to(request, "/sign-on", "Single sign-on is off.")


def _in_force(services: Services, caller: Caller) -> OidcSettings | None:
    try:
        return providers.read(services, caller)
    except NotFound:
        return None


def _typed(settings: OidcSettings) -> dict[str, str]:
    texts = {name: getattr(settings, name) or "" for name in (*_REQUIRED, *_OPTIONAL)}
    return texts | {name: "\n".join(getattr(settings, name)) for name in _LISTS}


def _fields(form: Fields) -> dict[str, Any]:
    fields: dict[str, Any] = {name: form[name].strip() for name in _REQUIRED if name in form}
    fields |= {name: form.get(name, "").strip() or None for name in _OPTIONAL}
    # A role may be a directory's long name, with commas of its own.
    fields |= {name: typed_names.lines(form, name) for name in _LISTS}
    fields |= {
        "issuer": _issuer(form),
        "scopes": form.get("scopes", "").replace(",", " ").split(),
        "shared_owners": typed_names.names(form, "shared_owners"),
    }
    if not fields["client_id"] and not fields["audience"]:
        raise Mistake("client_id", "Fill this in, or nobody can sign in.")
    if secret := form.get("client_secret", "").strip():
        fields["client_secret"] = secret
    elif "forget_secret" in form:
        fields["client_secret"] = None
    return fields


def _issuer(form: Fields) -> str:
    if "directory" in form:
        directory = form["directory"].strip().lower()
        if not re.fullmatch(entra.GUID, directory):
            mend = (
                "Copy it from the application’s Overview: it has 36 characters, with four dashes."
            )
            raise Mistake("directory", f"This is not a directory’s ID. {mend}")
        return entra.issuer_of(directory)
    issuer = form.get("issuer", "").strip().removesuffix(_DISCOVERY)
    if _ENTRA_ALIAS.fullmatch(issuer) and not entra.directory_of(issuer):
        example = entra.issuer_of("DIRECTORY-ID")
        raise Mistake("issuer", f"Entra’s tokens name the directory by its ID. Write {example}.")
    return issuer


def _require_renaming_meant(form: Fields, new: OidcSettings, old: OidcSettings | None) -> None:
    if old and "rename" not in form and any(getattr(new, n) != getattr(old, n) for n in _NAMING):
        raise Mistake(
            "rename",
            "This gives people or agents new names, and their memories stay under the old ones. "
            "Tick the box if you mean that, or undo the change under “Who people become”.",
        )
