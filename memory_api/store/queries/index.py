"""Put revisions into the search index, and take them out."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple
from uuid import UUID, uuid4

import numpy as np
import sqlalchemy as sa
from pgvector import HalfVector

from memory_api.core.crypto.tenant_keys import TenantKeys
from memory_api.core.errors import ModelChanged
from memory_api.core.ids import Ref
from memory_api.ml.embedding import Embedder
from memory_api.ml.ranking.entries import Document, index_entries
from memory_api.store.conditions import among_revisions
from memory_api.store.index.vector_map import new_salts, vector_map
from memory_api.store.payload import Fields, words
from memory_api.store.queries import batches
from memory_api.store.sql import Delete, Query, equal, param
from memory_api.store.tables.index import Chunk, ReindexTask
from memory_api.store.tables.memories import Memory, Revision
from memory_api.store.transaction import Transaction

_MAPPED_AT_ONCE = 128

_EARLIER_CHUNKS = Delete(Chunk, Chunk.c.revision < param("number"), by=["space", "record_id"])
_CHUNKS_OF = Delete(Chunk, among_revisions(Chunk.c.record_id, Chunk.c.revision), by=["space"])
_MARK_ARCHIVED = Query(
    sa.update(Revision.__table__)
    .where(*equal(Revision, "space"), among_revisions(Revision.c.record_id, Revision.c.number))
    .values(archived_at=param("now"))
)
_OTHER_GENERATIONS = Delete(Chunk, Chunk.c.generation != param("generation"), by=["space"])


class Entry(NamedTuple):
    """The columns of a chunk that come from its text, and the model that made its vector."""

    columns: dict[str, Any]
    model_revision: str


def entries_for(
    embedder: Embedder, keys: TenantKeys, memories: Iterable[tuple[UUID, Fields]]
) -> list[list[Entry]]:
    """Runs the model, so call it with no transaction open."""
    hasher = cache(keys.term_hasher)
    places: list[tuple[UUID, int]] = []

    def documents() -> Iterator[Document]:
        for space, fields in memories:
            episode = fields["episode"]
            places.append((space, 0 if episode is None else keys.number("episode", space, episode)))
            yield Document("\n".join(words(fields)), fields["speaker"], hasher(space))

    chunked = index_entries(embedder, documents())
    vectors: dict[UUID, list[Any]] = defaultdict(list)
    for (space, _), chunks in zip(places, chunked, strict=True):
        vectors[space] += [chunk.vector for chunk in chunks]
    mapped = {space: vector_columns(keys, space, group) for space, group in vectors.items()}
    return [
        [
            Entry(
                dict(
                    next(mapped[space]),
                    episode=episode,
                    words=c.words,
                    speaker=c.speaker,
                    terms=c.terms,
                ),
                c.model_revision,
            )
            for c in chunks
        ]
        for (space, episode), chunks in zip(places, chunked, strict=True)
    ]


def add(tx: Transaction, revision: Revision, entries: Sequence[Entry]) -> None:
    """A pending revision is indexed too. Search reads only the active one's chunks."""
    if not entries:
        return
    tx.require_lock()  # Which holds off a switch to another generation.
    require_model(tx, entries[0].model_revision)
    add_to_generation(tx, tx.tenant.generation, revision, entries)
    if tx.tenant.is_reindexing:
        address = {"space": revision.space, "record_id": revision.record_id}
        tx.add(ReindexTask.new(**address, tenant_id=revision.tenant_id, id=uuid4()))


def require_model(tx: Transaction, revision: str) -> None:
    if tx.tenant.model_revision not in (None, revision):
        raise ModelChanged


def add_to_generation(
    tx: Transaction, generation: int, revision: Revision, entries: Sequence[Entry]
) -> None:
    tx.add(
        *(
            Chunk.new(
                space=revision.space,
                tenant_id=revision.tenant_id,
                record_id=revision.record_id,
                revision=revision.number,
                number=number,
                generation=generation,
                **entry.columns,
            )
            for number, entry in enumerate(entries)
        )
    )


def vector_columns(
    keys: TenantKeys, space: UUID, vectors: Sequence[Any]
) -> Iterator[dict[str, Any]]:
    """A chunk's `vector` and `salt`, for each of the model's vectors."""
    turning = vector_map(keys, space, len(vectors[0]))
    for start in range(0, len(vectors), _MAPPED_AT_ONCE):
        part = np.array(vectors[start : start + _MAPPED_AT_ONCE])
        salts = new_salts(len(part))
        for vector, salt in zip(turning.to_stored(part, salts), salts.tolist(), strict=True):
            yield {"vector": HalfVector(vector), "salt": salt}


def drop_revisions_before(tx: Transaction, memory: Ref, number: int) -> None:
    space, id_ = memory
    _EARLIER_CHUNKS.apply(tx, space=space, record_id=id_, number=number, changing=[id_])


def drop_revision(tx: Transaction, revision: Revision) -> None:
    ids = [revision.record_id]
    _CHUNKS_OF.apply(tx, space=revision.space, ids=ids, numbers=[revision.number], changing=ids)


def archive(tx: Transaction, memories: Sequence[Memory]) -> None:
    """They are of one space, which the caller has locked and found to be under no hold."""
    space = memories[0].space
    ids, numbers = [m.id for m in memories], [m.revision for m in memories]
    # A change that waits for review keeps its chunks, since approving it does not embed it again.
    _CHUNKS_OF.apply(tx, space=space, ids=ids, numbers=numbers, changing=ids)
    _MARK_ARCHIVED.run(tx, space=space, ids=ids, numbers=numbers)
    batches.update_all(tx, space, ((memory, {"archived_at": tx.now}) for memory in memories))


def drop_other_generations(tx: Transaction, space: UUID) -> None:
    """All at once, so that a search which began before the switch finds all of them or none."""
    _OTHER_GENERATIONS.apply(tx, space=space)
