"""Put revisions into the search index, and take them out."""

from collections.abc import Sequence
from uuid import UUID

from pgvector import HalfVector

from memory_api.database.transaction import Transaction
from memory_api.embedding import Embedder
from memory_api.ids import Ref
from memory_api.memories.payload import Fields, words
from memory_api.memories.tables import Revision
from memory_api.ranking.entries import ChunkEntry, Document, index_entries
from memory_api.recall.tables import Chunk
from memory_api.sealing.tenant_keys import TenantKeys


def entries_for(
    embedder: Embedder, keys: TenantKeys, memories: Sequence[tuple[UUID, Fields]]
) -> list[list[ChunkEntry]]:
    """Runs the model, so call it with no transaction open."""
    hashers = {space: keys.term_hasher(space) for space in {space for space, _ in memories}}
    documents = [
        Document("\n".join(words(fields)), fields["speaker"], hashers[space])
        for space, fields in memories
    ]
    return index_entries(embedder, documents) if documents else []


def add(tx: Transaction, revision: Revision, fields: Fields, entries: Sequence[ChunkEntry]) -> None:
    """A pending revision is indexed too. Search reads only the active one's chunks."""
    episode = fields["episode"]
    episode_hash = 0 if episode is None else tx.keys.number("episode", revision.space, episode)
    tx.add(
        *(
            Chunk.new(
                space=revision.space,
                tenant_id=revision.tenant_id,
                record_id=revision.record_id,
                revision=revision.number,
                number=number,
                words=entry.words,
                episode=episode_hash,
                speaker=entry.speaker,
                terms=entry.terms,
                vector=HalfVector(entry.vector),
            )
            for number, entry in enumerate(entries)
        )
    )


def drop_revisions_before(tx: Transaction, memory: Ref, number: int) -> None:
    earlier = "space = %(space)s AND record_id = %(id)s AND revision < %(number)s"
    tx.delete(Chunk, earlier, space=memory.space, id=memory.id, number=number)
