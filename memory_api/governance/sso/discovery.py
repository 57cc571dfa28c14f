"""Fetch each provider's endpoints and public keys, and cache them in this process."""

import asyncio
import logging
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

from memory_api.governance.sso import entra
from memory_api.governance.sso.provider_calls import ProviderUnavailable, check_endpoint, fetch_json
from memory_api.governance.sso.providers import Provider
from memory_api.store.services import Services

log = logging.getLogger(__name__)

FRESH_FOR = timedelta(minutes=5)  # So a key that the provider removes works no longer than this.
BETWEEN_FETCHES = timedelta(seconds=10)

_PUBLIC_MEMBERS = ("kty", "kid", "alg", "crv", "n", "e", "x", "y")


@dataclass(frozen=True)
class Published:
    issuer: str
    metadata: dict[str, Any]
    keys: list[dict[str, str]]

    def endpoint(self, name: str) -> str:
        return _endpoint(self.metadata, name, self.issuer)


@dataclass
class _Cached:
    provider_id: UUID
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    published: Published | None = None
    fetched_at: datetime | None = None
    tried_at: datetime | None = None
    failure: str | None = None

    def with_key(self, key_id: str | None, now: datetime) -> Published | None:
        if self.published is None or not _is_within(FRESH_FOR, self.fetched_at, now):
            return None
        has_key = key_id is None or any(key.get("kid") == key_id for key in self.published.keys)
        return self.published if has_key else None


class Discovery:
    """Each tenant has its own entries, so none can spoil another's. For the event loop only."""

    def __init__(self, services: Services) -> None:
        self._services = services
        self._cached: dict[tuple[UUID, bool], _Cached] = {}

    async def published(
        self, provider: Provider, key_id: str | None = None, *, is_v1: bool = False
    ) -> Published:
        """Fetches again for an unknown `key_id`, but never twice within `BETWEEN_FETCHES`.

        `is_v1` asks for what Entra publishes apart, for its v1.0 tokens.
        """
        cached, clock = self._cached.get((provider.tenant.id, is_v1)), self._services.clock
        if cached is None or cached.provider_id != provider.id:
            cached = self._cached[provider.tenant.id, is_v1] = _Cached(provider.id)
        if known := cached.with_key(key_id, clock()):
            return known
        async with cached.lock:
            if not _is_within(BETWEEN_FETCHES, cached.tried_at, clock()):
                await self._refresh(cached, provider, is_v1)
        if cached.failure or cached.published is None:
            raise ProviderUnavailable(cached.failure or "could not be reached")
        return cached.published

    async def _refresh(self, cached: _Cached, provider: Provider, is_v1: bool) -> None:
        began, seconds = self._services.clock(), self._services.settings.oidc_timeout_seconds
        try:
            cached.published = await _fetch(provider.settings.issuer, seconds, is_v1)
            cached.fetched_at, cached.failure = began, None
        except ProviderUnavailable as error:
            cached.failure = error.cause
            log.warning("The identity provider of tenant %s %s.", provider.tenant.id, error.cause)
        cached.tried_at = self._services.clock()


def _is_within(period: timedelta, since: datetime | None, now: datetime) -> bool:
    return since is not None and since <= now < since + period


async def _fetch(issuer: str, seconds: float, is_v1: bool) -> Published:
    home = entra.v1_home(issuer) if is_v1 else issuer.rstrip("/")
    metadata = await fetch_json(f"{home}/.well-known/openid-configuration", seconds)
    named = metadata.get("issuer")
    if not (entra.is_v1_issuer(named, issuer) if is_v1 else named == issuer):
        raise ProviderUnavailable("names another issuer than the settings do")
    listed = (await fetch_json(_endpoint(metadata, "jwks_uri", issuer), seconds)).get("keys")
    if not isinstance(listed, list):
        raise ProviderUnavailable("publishes no set of keys")
    keys = [
        {name: key[name] for name in _PUBLIC_MEMBERS if isinstance(key.get(name), str)}
        for key in listed
        if isinstance(key, dict) and key.get("use", "sig") == "sig"
    ]
    return Published(str(named), metadata, keys)


def _endpoint(metadata: dict[str, Any], name: str, issuer: str) -> str:
    try:
        return check_endpoint(str(metadata.get(name)), issuer)
    except ValueError:
        raise ProviderUnavailable(f"publishes no {name} with https") from None
