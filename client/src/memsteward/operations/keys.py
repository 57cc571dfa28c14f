from typing import Unpack

from memsteward.binding import listing, operation
from memsteward.fields import KeyFields, Names, OidcFields, listed
from memsteward.models import ConsoleLink, Key, NewKey, OidcSettings, Owner, OwnerMatches, Role
from memsteward.plans import Call, Pages, Plan, fetch, given, pages, path


class Keys:
    @operation
    def whoami(self) -> Plan[Key]:
        return fetch(Key, Call("GET", "/v1/whoami"))

    @operation
    def create_key(self, role: Role, principal: str, **fields: Unpack[KeyFields]) -> Plan[NewKey]:
        """A secret is shown once, so if the reply is lost the retry raises `Conflict`."""
        body = {"role": role, "principal": principal, **fields}
        return fetch(NewKey, Call("POST", "/v1/keys", body))

    @listing
    def list_keys(self, *, page_size: int | None = None) -> Pages[Key]:
        return pages(Key, "/v1/keys", page_size)

    @operation
    def revoke_key(self, key_id: str) -> Plan[None]:
        yield Call("DELETE", path("/v1/keys/{}", key_id))

    @operation
    def create_token(
        self,
        owners: str | Names = (),
        *,
        read_owners: str | Names = (),
        ttl_seconds: float | None = None,
        read_only: bool | None = None,
    ) -> Plan[NewKey]:
        """A short-lived, narrower key to hand to a model's tool or a subagent."""
        body = given(owners=listed(owners), ttl_seconds=ttl_seconds, read_only=read_only)
        body |= given(read_owners=listed(read_owners) or None)
        return fetch(NewKey, Call("POST", "/v1/tokens", body))

    @operation
    def create_console_link(self, owner: str) -> Plan[ConsoleLink]:
        """A single-use link that shows an owner their memories."""
        return fetch(ConsoleLink, Call("POST", "/v1/console-links", {"owner": owner}))

    @operation
    def get_oidc_settings(self) -> Plan[OidcSettings]:
        return fetch(OidcSettings, Call("GET", "/v1/oidc"))

    @operation
    def set_oidc_settings(self, issuer: str, **fields: Unpack[OidcFields]) -> Plan[OidcSettings]:
        """Any change ends the sign-ins and tokens that came from the provider."""
        return fetch(OidcSettings, Call("PUT", "/v1/oidc", {"issuer": issuer, **fields}))

    @operation
    def remove_oidc_settings(self) -> Plan[None]:
        yield Call("DELETE", "/v1/oidc")

    @listing
    def list_owners(self, *, page_size: int | None = None) -> Pages[Owner]:
        return pages(Owner, "/v1/owners", page_size)

    @operation
    def search_owners(self, query: str, *, limit: int | None = None) -> Plan[OwnerMatches]:
        """Find owners, and people who are only subjects, by part of a name."""
        body = given(query=query, limit=limit)
        return fetch(OwnerMatches, Call("POST", "/v1/owners/search", body))
