"""A tenant's OpenID Connect settings, as they are set and shown."""

from typing import Annotated

from pydantic import AfterValidator, Field

from memory_api.core.validation import Name, Reference, Strict
from memory_api.governance.sso.provider_calls import check_issuer

Prefix = Annotated[str, Field(max_length=64)]
Scope = Annotated[str, Field(pattern=r"^[!#-\[\]-~]{1,256}$")]


class _Shown(Strict):
    issuer: Annotated[Reference, AfterValidator(check_issuer)]
    audience: Reference | None = Field(
        default=None, description="The `aud` of JWTs used as keys. Without it, none is accepted."
    )
    other_audiences: list[Reference] = Field(
        default=[], max_length=20, description="Accepted beside `audience`."
    )
    client_id: Name | None = Field(
        default=None, description="Without it, no one signs in to the console."
    )
    scopes: list[Scope] = Field(default=[], max_length=20, description="Besides `openid`.")
    subject_claim: Name = Field(
        default="sub", description="Tells identities apart, and names agents. `oid` for Entra."
    )
    owner_claim: Name = Field(default="sub", description="Names the owner. `oid` for Entra.")
    owner_prefix: Prefix = "user:"
    role_claim: Name = "roles"
    admin_roles: list[Name] = Field(default=[], max_length=100)
    agent_roles: list[Name] = Field(default=[], max_length=100)
    groups_claim: Name | None = None
    group_prefix: Prefix = "group:"
    shared_owners: list[Name] = Field(default=[], max_length=1000)


class OidcSettings(_Shown):
    client_secret: Reference | None = Field(
        default=None,
        repr=False,
        description="Never shown. If left out it is kept, unless the issuer or client changes.",
    )


class OidcSettingsView(_Shown):
    has_client_secret: bool
    redirect_uri: str = Field(description="Register this with the provider.")
    sign_in_url: str = Field(description="Where to send people.")
