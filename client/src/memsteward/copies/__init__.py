"""Make erasure reach copies in other stores: `Follower(client, {"name": copies}, file).run()`."""

from importlib import import_module
from typing import TYPE_CHECKING

from memsteward._extras import needing
from memsteward.copies.base import Copies
from memsteward.copies.follower import Follower

if TYPE_CHECKING:
    from memsteward.copies.chroma import ChromaCopies as ChromaCopies
    from memsteward.copies.memcached import MemcachedCopies as MemcachedCopies
    from memsteward.copies.pinecone import PineconeCopies as PineconeCopies
    from memsteward.copies.qdrant import QdrantCopies as QdrantCopies
    from memsteward.copies.redis import RedisCopies as RedisCopies

__all__ = ["Copies", "Follower"]

_EXTRAS = {
    f"{extra.title()}Copies": extra
    for extra in ("chroma", "memcached", "pinecone", "qdrant", "redis")
}


def __getattr__(name: str) -> object:
    """A store's library is imported only when its class is asked for."""
    if (extra := _EXTRAS.get(name)) is None:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    with needing(extra):
        return getattr(import_module(f"{__name__}.{extra}"), name)
