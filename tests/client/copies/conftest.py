"""Each store as an application would use it: `write` a copy, and see whose are `held`."""

from contextlib import closing
from types import SimpleNamespace as Store
from uuid import uuid4

import pytest

from memsteward import copies
from tests.harness.caches import HOST, running
from tests.harness.pinecone import pinecone_index

VECTOR = [0.6, 0.8]


def cache_store(cache, raw, server):
    written = set()

    def write(fields):
        written.add(fields["memory_id"])
        raw.set(f"note:{fields['memory_id']}", "A copy.")

    def held():
        return {id_ for id_ in written if raw.get(f"note:{id_}")}

    return Store(copies=cache, write=write, held=held, raw=raw, server=server)


@pytest.fixture
def redis(tmp_path):
    from redis import Redis

    with (
        running("redis-server", tmp_path) as server,
        Redis.from_url(f"redis://{HOST}:{server.port}") as raw,
    ):
        yield cache_store(copies.RedisCopies(raw, keys="note:{id}"), raw, server)


@pytest.fixture
def memcached(tmp_path):
    from pymemcache import Client

    with (
        running("memcached", tmp_path) as server,
        closing(Client((HOST, server.port), default_noreply=False)) as raw,
        closing(copies.MemcachedCopies(HOST, server.port, keys="note:{id}")) as cache,
    ):
        yield cache_store(cache, raw, server)


@pytest.fixture
def qdrant():
    from qdrant_client import QdrantClient, models

    def write(fields):
        point = models.PointStruct(id=str(uuid4()), vector=VECTOR, payload=fields)
        raw.upsert("notes", [point])

    def held():
        return {str(p.payload["memory_id"]) for p in raw.scroll("notes", limit=9999)[0]}

    with closing(QdrantClient(":memory:")) as raw:
        raw.create_collection("notes", models.VectorParams(size=2, distance="Cosine"))
        yield Store(copies=copies.QdrantCopies(raw, "notes"), write=write, held=held, raw=raw)


@pytest.fixture
def chroma(tmp_path):
    import chromadb

    def write(fields, id_=None):
        raw.add(ids=[id_ or str(uuid4())], embeddings=[VECTOR], metadatas=[fields or None])

    def held():
        found = raw.get()
        pairs = zip(found["ids"], found["metadatas"], strict=True)
        return {str((metadata or {}).get("memory_id", id_)) for id_, metadata in pairs}

    settings = chromadb.Settings(anonymized_telemetry=False)
    with closing(chromadb.PersistentClient(tmp_path / "chroma", settings)) as client:
        raw = client.create_collection("notes", embedding_function=None)
        yield Store(copies=copies.ChromaCopies(raw), write=write, held=held)


@pytest.fixture
def pinecone():
    def write(fields, id_=None):
        vector = {"id": id_ or str(uuid4()), "values": VECTOR, "metadata": fields}
        raw.upsert(vectors=[vector], namespace=f"part-{len(held()) % 2}")

    def held():
        vectors = [vector for part in index.namespaces.values() for vector in part.values()]
        return {str(v.get("metadata", {}).get("memory_id", v["id"])) for v in vectors}

    with pinecone_index() as index, closing(index.client()) as raw:
        yield Store(copies=copies.PineconeCopies(raw), write=write, held=held, index=index)


@pytest.fixture
def store(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def follower(connect, admin, tmp_path):
    """Each call is a new start, on the same file."""

    def started(*stores, client=None, **options):
        named = {f"store-{number}": store.copies for number, store in enumerate(stores)}
        return copies.Follower(client or connect(admin), named, tmp_path / "file.json", **options)

    return started


@pytest.fixture
def remember(client):
    def remembered(content, owner="user:alice", **fields):
        return client.remember(owner, content, provenance={"source": "user"}, **fields).memory

    return remembered


@pytest.fixture
def copy(client):
    def copied(store, *memories):
        for memory in memories:
            with store.copies.storing(client, memory) as fields:
                store.write(fields)

    return copied
