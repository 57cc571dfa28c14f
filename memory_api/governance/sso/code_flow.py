"""The authorization code flow with PKCE. The browser carries its state, sealed, in a cookie.

Authlib writes the requests, but its HTTP client does not send them: that reads a reply of any size.
Its ID token check is not used either, since it requires `iat` and lets an empty `azp` pass.
"""

import hmac
import secrets
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from datetime import timedelta
from typing import Any
from urllib.parse import quote_plus

import httpx
from authlib.oauth2 import ClientAuth, OAuth2Client
from authlib.oauth2.rfc6749.parameters import prepare_token_request
from jwt.utils import base64url_decode, base64url_encode
from starlette.concurrency import run_in_threadpool

from memory_api.core.errors import Damaged, Unauthenticated
from memory_api.governance import sign_ins
from memory_api.governance.sign_ins import Ticket
from memory_api.governance.sso import entra, identities
from memory_api.governance.sso.discovery import Discovery, Published
from memory_api.governance.sso.jwts import Unverified
from memory_api.governance.sso.provider_calls import ProviderRefused, fetch_json
from memory_api.governance.sso.providers import Provider
from memory_api.store.services import Services

LIFETIME = timedelta(minutes=10)

_OUT_OF_DATE = "That sign-in took too long, or began in another browser. Try again."


@dataclass(frozen=True)
class _Attempt:
    state: str
    nonce: str
    verifier: str
    ends_at: float


@dataclass(frozen=True)
class CodeFlow:
    services: Services
    discovery: Discovery
    provider: Provider
    client_id: str
    redirect_uri: str

    async def begin(self) -> tuple[httpx.URL, str]:
        """Where to send the browser, and the cookie that it must come back with."""
        settings, published = self.provider.settings, await self.discovery.published(self.provider)
        attempt = _Attempt(
            state=secrets.token_urlsafe(32),
            nonce=secrets.token_urlsafe(32),
            verifier=secrets.token_urlsafe(32),
            ends_at=(self.services.clock() + LIFETIME).timestamp(),
        )
        client: OAuth2Client[Any, Any] = OAuth2Client(
            None, self.client_id, code_challenge_method="S256"
        )
        request, _ = client.create_authorization_url(
            "",
            state=attempt.state,
            code_verifier=attempt.verifier,
            nonce=attempt.nonce,
            redirect_uri=self.redirect_uri,
            scope=list(dict.fromkeys(["openid", *settings.scopes, *entra.needed_scopes(settings)])),
        )
        # Merged, where Authlib would append: the endpoint's own query must not repeat a parameter.
        endpoint = httpx.URL(published.endpoint("authorization_endpoint"))
        url = endpoint.copy_merge_params(httpx.URL(request).params)
        sealed = self.provider.tenant.keys.seal_setting(asdict(attempt), self._place)
        return url, base64url_encode(sealed).decode()

    async def finish(self, cookie: str, reply: Mapping[str, str]) -> Ticket:
        """`reply` is the query with which the provider sent the browser back."""
        attempt, issuer = self._attempt(cookie), self.provider.settings.issuer
        if not _same(reply.get("state"), attempt.state) or reply.get("iss", issuer) != issuer:
            raise Unauthenticated(_OUT_OF_DATE)
        metadata = (await self.discovery.published(self.provider)).metadata
        # RFC 9207: an answer without the promised `iss` may be another provider's.
        if metadata.get("authorization_response_iss_parameter_supported") and "iss" not in reply:
            raise Unauthenticated("Your organisation's answer could not be verified.")
        if "error" in reply or not reply.get("code"):
            raise Unauthenticated("Your organisation did not sign you in.")
        id_token = await self._exchange(reply["code"], attempt.verifier)
        try:
            token = Unverified.parse(id_token)
            keys = (await self.discovery.published(self.provider, token.key_id)).keys
            verified = await run_in_threadpool(
                token.verified,
                keys,
                issuer=issuer,
                audience=self.client_id,
                now=self.services.clock(),
            )
            self._check_addressee(token, verified.claims, attempt)
        except Unauthenticated:
            raise Unauthenticated("Your organisation's answer could not be verified.") from None
        caller = await run_in_threadpool(
            identities.caller_for, self.services, self.provider, verified
        )
        return await run_in_threadpool(
            sign_ins.start, self.services, caller.tenant, caller.grant, key_id=caller.key_chain[0]
        )

    @property
    def _place(self) -> str:
        return f"oidc attempt/{self.provider.id}"

    def _attempt(self, cookie: str) -> _Attempt:
        try:
            sealed = base64url_decode(cookie)
            attempt = _Attempt(**self.provider.tenant.keys.unseal_setting(sealed, self._place))
        except (ValueError, Damaged):
            raise Unauthenticated(_OUT_OF_DATE) from None
        if attempt.ends_at <= self.services.clock().timestamp():
            raise Unauthenticated(_OUT_OF_DATE)
        return attempt

    async def _exchange(self, code: str, verifier: str) -> str:
        published = await self.discovery.published(self.provider)
        form = prepare_token_request(
            "authorization_code", redirect_uri=self.redirect_uri, code=code, code_verifier=verifier
        )
        url, headers, form = self._client_auth(published).prepare(
            "POST", published.endpoint("token_endpoint"), {}, form
        )
        seconds = self.services.settings.oidc_timeout_seconds
        try:
            tokens = await fetch_json(url, seconds, form, headers)
        except ProviderRefused:
            raise Unauthenticated(
                "Your organisation refused this sign-in. Try again, then ask your admin."
            ) from None
        return str(tokens.get("id_token"))

    def _client_auth(self, published: Published) -> ClientAuth:
        secret = self.provider.settings.client_secret
        if secret is None:
            return ClientAuth(self.client_id, None, "none")
        methods = published.metadata.get("token_endpoint_auth_methods_supported")
        if isinstance(methods, list) and "client_secret_basic" not in methods:
            return ClientAuth(self.client_id, secret, "client_secret_post")
        # RFC 6749 form-encodes a space as "+", where Authlib would write "%20".
        return ClientAuth(
            quote_plus(self.client_id), quote_plus(secret), encode_client_credentials=False
        )

    def _check_addressee(
        self, token: Unverified, claims: dict[str, Any], attempt: _Attempt
    ) -> None:
        parties = [claims["azp"]] if "azp" in claims else token.audiences
        if parties != [self.client_id] or not _same(claims.get("nonce"), attempt.nonce):
            raise Unauthenticated


def _same(given: Any, expected: str) -> bool:
    return isinstance(given, str) and given.isascii() and hmac.compare_digest(given, expected)
