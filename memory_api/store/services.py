"""The settings, database, keys and models that every use case is given."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple
from uuid import UUID

from memory_api.core.clock import Clock
from memory_api.core.crypto.master_key import MasterKey, refusing_if_unusable
from memory_api.core.errors import SetupError
from memory_api.core.settings import Settings
from memory_api.db.pool import Database
from memory_api.ml.embedding import Embedder, Reranker, load_embedder, load_reranker
from memory_api.ml.llm import LanguageModel
from memory_api.store.caller import Caller, Space, Tenant
from memory_api.store.deployment import SigningKeys
from memory_api.store.growth import Growth
from memory_api.store.index.cache import IndexCache
from memory_api.store.ledger.base import Ledger
from memory_api.store.ledger.errors import DatabaseBehind
from memory_api.store.tenants import Tenants
from memory_api.store.transaction import Transaction


class Call(NamedTuple):
    """A function by name, with the arguments that follow its `Services` and its `Caller`."""

    name: str
    args: tuple[Any, ...]
    kwargs: dict[str, Any]

    @classmethod
    def of(cls, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> "Call":
        return cls(f"{function.__module__}:{function.__qualname__}", args, kwargs)


@dataclass
class Services:
    settings: Settings
    clock: Clock
    database: Database
    master_key: MasterKey
    ledger: Ledger
    tenants: Tenants
    catch_up: Callable[["Services"], int]  # Replays the ledger, through code that imports this.
    work_waits: threading.Event = field(default_factory=threading.Event)  # Wakes the worker.
    # A server's way to have another process search large runs. See `ops.redaction_process`.
    apart: Callable[[Caller, Call, Callable[[], bool]], tuple[Any] | None] | None = None
    indexes: IndexCache = field(init=False)
    growth: Growth = field(init=False)

    def __post_init__(self) -> None:
        self.indexes = IndexCache(self.settings.index_cache_bytes)
        self.growth = Growth(self.database)

    @cached_property
    def embedder(self) -> Embedder:
        """Loaded on first use, since most commands need no model."""
        return load_embedder(self.settings.embedding_backend, self.settings.embedding_model)

    @cached_property
    def reranker(self) -> Reranker:
        return load_reranker(self.settings.reranker_model)

    @cached_property
    def language_model(self) -> LanguageModel | None:
        given = self.settings
        if not given.llm_url or not given.llm_model:
            return None
        return LanguageModel(
            str(given.llm_url),
            given.llm_model,
            given.llm_api_key,
            given.llm_timeout_seconds,
            given.llm_prompt_tokens,
        )

    @cached_property
    def signing_keys(self) -> SigningKeys:
        """The first use takes a connection, so ask outside a transaction."""
        with self.database.connection() as connection, refusing_if_unusable():
            return SigningKeys(connection, self.master_key)

    @contextmanager
    def transaction(self, caller: Caller, *spaces: Space) -> Iterator[Transaction]:
        """Commits when the block ends without an error, and then runs its `follow_ups`.

        Never run a model inside one.
        """
        # A job that queued behind a busy tenant's requests would be late for all other tenants.
        pool, is_job = self.database, caller.is_service
        with (
            self._catching_up(),
            pool.connection() if is_job else pool.connection_for(caller.tenant.id) as connection,
        ):
            tx = Transaction(
                connection,
                caller,
                role=self.database.role,
                is_citus=self.database.is_citus,
                # Citus cannot make a plan for any values.
                may_keep_plans=not pool.is_citus and self.growth.is_known(connection),
                tenants=self.tenants,
                ledger=self.ledger,
                clock=self.clock,
            )
            tx.admit(space.id for space in spaces)
            try:
                yield tx
                tx.commit()
                self.growth.note(tx.added_rows)
            except BaseException:
                tx.rollback()
                raise
        for follow_up in tx.follow_ups:
            follow_up(self)

    @contextmanager
    def _catching_up(self) -> Iterator[None]:
        """With the connection given back, so that the use case's next attempt can succeed."""
        try:
            yield
        except DatabaseBehind:
            with suppress(SetupError):
                self.catch_up(self)
            raise

    def tenant_named(self, name: str) -> Tenant:
        with self.database.connection() as connection:
            return self.tenants.named(connection, name)

    def tenant(self, tenant_id: UUID) -> Tenant:
        with self.database.connection() as connection:
            return self.tenants.load(connection, tenant_id)

    def tenant_ids(self) -> list[UUID]:
        """Loads none of them, so a tenant whose keys or policies are damaged is listed too."""
        with self.database.connection() as connection:
            return self.tenants.ids(connection)

    def all_tenants(self) -> list[Tenant]:
        with self.database.connection() as connection:
            return self.tenants.all(connection)
