"""Map a JWT's claims to a grant. Whatever is missing or unknown gives less, never more."""

from typing import Any

from memory_api.core.errors import Unauthenticated
from memory_api.governance.sso.jwts import texts
from memory_api.governance.sso.schemas import OidcSettings
from policies.access import Grant, is_reserved

_LONGEST_NAME = 256
_MOST_GROUPS = 200
# Anyone can type another's address into a profile.
_NEED_VERIFYING = ("email", "phone_number")
_NOT_NAMED = "The provider did not say who this is, in the claim that is set."


def grant_for(settings: OidcSettings, claims: dict[str, Any]) -> Grant:
    if settings.admin_roles or settings.agent_roles:
        _require_sent(claims, settings.role_claim)
    grant = _grant(settings, claims)
    # Groups open only other owners' memories, and an admin needs none for that.
    if settings.groups_claim and (grant.role == "agent" or grant.owners):
        _require_sent(claims, settings.groups_claim)
    return grant


def subject_of(settings: OidcSettings, claims: dict[str, Any]) -> str:
    subject = _claim(claims, settings.subject_claim)
    if not isinstance(subject, str) or (not subject and settings.subject_claim != "sub"):
        raise Unauthenticated(_NOT_NAMED)
    return subject


def _require_sent(claims: dict[str, Any], name: str) -> None:
    """A provider may send a pointer in place of a long list. Read as empty, it would mislead."""
    elsewhere = claims.get("_claim_names")
    is_elsewhere = isinstance(elsewhere, dict) and name in elsewhere
    if name not in claims and (is_elsewhere or (name == "groups" and claims.get("hasgroups"))):
        raise Unauthenticated(
            "The provider left this account's groups or roles out, as it does when there are too "
            "many. An admin must have it send only those assigned to this application."
        )


def _grant(settings: OidcSettings, claims: dict[str, Any]) -> Grant:
    roles = set(texts(_claim(claims, settings.role_claim)))
    groups, shared = _groups(settings, claims), tuple(settings.shared_owners) or None
    # An agent first: whoever has both roles gets the lesser.
    if roles.intersection(settings.agent_roles):
        principal = _name("agent:", claims, settings.subject_claim)
        return Grant("agent", principal, shared, (settings.owner_prefix,), groups=groups)
    principal = _name(settings.owner_prefix, claims, settings.owner_claim)
    if roles.intersection(settings.admin_roles):
        return Grant("admin", principal, groups=groups)
    return Grant("user", principal, shared, groups=groups)


def _name(prefix: str, claims: dict[str, Any], claim: str) -> str:
    value = _claim(claims, claim)
    if not isinstance(value, str) or not texts(value) or not _is_usable(prefix + value):
        raise Unauthenticated(_NOT_NAMED)
    if claim.endswith(_NEED_VERIFYING) and _claim(claims, f"{claim}_verified") is not True:
        raise Unauthenticated("The provider has not verified this e-mail address or number.")
    return prefix + value


def _groups(settings: OidcSettings, claims: dict[str, Any]) -> tuple[str, ...]:
    if settings.groups_claim is None:
        return ()
    named = (settings.group_prefix + name for name in texts(_claim(claims, settings.groups_claim)))
    return tuple(filter(_is_usable, named))[:_MOST_GROUPS]


def _is_usable(name: str) -> bool:
    return not is_reserved(name) and len(name) <= _LONGEST_NAME


def _claim(claims: dict[str, Any], name: str) -> Any:
    """The claim of that very name, as a URL may be, or else the one at that dotted path."""
    if name in claims:
        return claims[name]
    value: Any = claims
    for part in name.split("."):
        value = value.get(part) if isinstance(value, dict) else None
    return value
