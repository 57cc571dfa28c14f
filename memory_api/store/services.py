"""The settings, database, keys and models that every use case is given."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from uuid import UUID

from memory_api.core.clock import Clock
from memory_api.core.crypto.master_key import MasterKey
from memory_api.core.settings import Settings
from memory_api.db.pool import Database
from memory_api.ml.embedding import Embedder, Reranker, load_embedder, load_reranker
from memory_api.ml.llm import LanguageModel
from memory_api.store.caller import Caller, Space, Tenant
from memory_api.store.deployment import SigningKeys
from memory_api.store.ledger.file import Ledger
from memory_api.store.tenants import Tenants
from memory_api.store.transaction import Transaction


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
        with self.database.connection() as connection:
            return SigningKeys(connection, self.master_key)

    @contextmanager
    def transaction(self, caller: Caller, *spaces: Space) -> Iterator[Transaction]:
        """Commits when the block ends without an error, and then runs its `follow_ups`.

        Never run a model inside one.
        """
        # A job that queued behind a busy tenant's requests would be late for all other tenants.
        pool, is_job = self.database, caller.is_service
        with pool.connection() if is_job else pool.connection_for(caller.tenant.id) as connection:
            tx = Transaction(
                connection,
                caller,
                role=self.database.role,
                is_citus=self.database.is_citus,
                tenants=self.tenants,
                ledger=self.ledger,
                clock=self.clock,
            )
            tx.admit(space.id for space in spaces)
            try:
                yield tx
                tx.commit()
            except BaseException:
                tx.rollback()
                raise
        for follow_up in tx.follow_ups:
            follow_up(self)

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
