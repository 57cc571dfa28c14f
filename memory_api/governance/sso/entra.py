"""Where Microsoft Entra differs from other providers. It is known by the shape of its issuer."""

import re
from typing import Any

from memory_api.governance.sso.schemas import OidcSettings

GUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
PERSON = "oid"  # The same in every application of a directory, where `sub` differs in each.

_ISSUER = re.compile(rf"https?://[^/]+/({GUID})/v2\.0")
_APPLICATION = re.compile(rf"(?:api://)?({GUID})")


def issuer_of(directory: str) -> str:
    return f"https://login.microsoftonline.com/{directory}/v2.0"


def directory_of(issuer: str) -> str | None:
    found = _ISSUER.fullmatch(issuer)
    return found[1] if found else None


def with_defaults(new: OidcSettings, old: OidcSettings | None) -> OidcSettings:
    """People whom this issuer has named by `sub` so far keep their names, and so their memories."""
    is_by_sub = old is not None and (old.issuer, old.subject_claim) == (new.issuer, "sub")
    if is_by_sub or not directory_of(new.issuer):
        return new
    left_out = {"owner_claim", "subject_claim"} - new.model_fields_set
    return new.model_copy(update=dict.fromkeys(left_out, PERSON))


def needed_scopes(settings: OidcSettings) -> list[str]:
    reads_person = PERSON in (settings.owner_claim, settings.subject_claim)
    return ["profile"] if reads_person and directory_of(settings.issuer) else []


def is_v1_issuer(named: Any, issuer: str) -> bool:
    """Whether it has the form in which v1.0 tokens name the directory of `issuer`."""
    directory = directory_of(issuer)
    return bool(directory and re.fullmatch(rf"https?://[^/]+/{directory}/", str(named)))


def v1_home(issuer: str) -> str:
    """Where the issuer and keys of v1.0 tokens are published."""
    return issuer.removesuffix("/v2.0")


def audience_spellings(settings: OidcSettings) -> list[str]:
    """A v2.0 token names an application by its id, and a v1.0 token as its client asked."""
    found = _APPLICATION.fullmatch(settings.audience or "")
    return [found[1], f"api://{found[1]}"] if found and directory_of(settings.issuer) else []


def is_access_token(claims: dict[str, Any]) -> bool:
    """An ID token names no client, though it has the same `aud` as a v2.0 access token."""
    return "azp" in claims or "appid" in claims
