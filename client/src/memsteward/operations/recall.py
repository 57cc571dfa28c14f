from typing import Any, Unpack

from memsteward.binding import listing, operation
from memsteward.fields import Names, SearchFields, listed
from memsteward.models import Cached, Context, Hit, Namespace, Profile
from memsteward.plans import Call, Pages, Plan, fetch, given, in_query, pages, path


class Recall:
    @operation
    def recall(
        self,
        owners: str | Names,
        query: str | None = None,
        *,
        run_id: str | None = None,
        **fields: Unpack[SearchFields],
    ) -> Plan[list[Hit]]:
        """The memories that best answer the query, or without one the newest."""
        body = given(owners=listed(owners), query=query, run_id=run_id, **fields)
        reply = yield Call("POST", "/v1/search", body)
        return [Hit.model_validate(hit) for hit in reply.json()["results"]]

    @listing
    def list_namespaces(
        self, owner: str | None = None, *, prefix: Names | None = None, page_size: int | None = None
    ) -> Pages[Namespace]:
        return pages(Namespace, "/v1/namespaces", page_size, owner=owner, prefix=in_query(prefix))

    @operation
    def context(
        self,
        owners: str | Names,
        query: str | None = None,
        *,
        max_tokens: int | None = None,
        run_id: str | None = None,
        **fields: Unpack[SearchFields],
    ) -> Plan[Context]:
        """Text to show a model, within a budget of tokens. Without `limit`, it fills that."""
        body = given(owners=listed(owners), query=query, max_tokens=max_tokens, run_id=run_id)
        return fetch(Context, Call("POST", "/v1/context", {**body, **fields}))

    @operation
    def profile(
        self, owner: str, *, max_tokens: int | None = None, timezone: str | None = None
    ) -> Plan[Profile]:
        """Pinned memories, then current lasting statements, for a system prompt."""
        query = given(owner=owner, max_tokens=max_tokens, timezone=timezone)
        return fetch(Profile, Call("GET", "/v1/profile", query=query))

    @operation
    def get_context(self, context_id: str) -> Plan[Context]:
        return fetch(Context, Call("GET", path("/v1/contexts/{}", context_id)))

    @listing
    def list_contexts(self, run_id: str, *, page_size: int | None = None) -> Pages[Context]:
        """What a run's model was shown, newest first."""
        return pages(Context, path("/v1/runs/{}/contexts", run_id), page_size)

    @listing
    def list_owners_contexts(self, owner: str, *, page_size: int | None = None) -> Pages[Context]:
        """What models were shown for an owner, newest first. Admins only."""
        return pages(Context, "/v1/contexts", page_size, owner=owner)

    @operation
    def put_cached(
        self,
        owner: str,
        key: str,
        value: Any,
        *,
        ttl_seconds: float | None = None,
        derived_from: Names | None = None,
    ) -> Plan[Cached]:
        """Keep an answer or tool result. It goes when any memory in `derived_from` does."""
        options = given(ttl_seconds=ttl_seconds, derived_from=derived_from)
        body = {"owner": owner, "value": value, **options}
        return fetch(Cached, Call("PUT", path("/v1/cache/{}", key), body))

    @operation
    def get_cached(self, owner: str, key: str) -> Plan[Cached]:
        """Raises `NotFound` on a miss."""
        return fetch(Cached, Call("GET", path("/v1/cache/{}", key), query={"owner": owner}))

    @operation
    def delete_cached(self, owner: str, key: str) -> Plan[None]:
        yield Call("DELETE", path("/v1/cache/{}", key), query={"owner": owner})
