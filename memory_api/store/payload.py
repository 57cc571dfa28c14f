"""The sealed part of a revision, and the keyed hashes by which it is looked up."""

from collections.abc import Iterator, Sequence
from typing import Any, NotRequired, TypedDict
from uuid import UUID

from memory_api.core.crypto.tenant_keys import TenantKeys
from memory_api.store.tables.memories import Kind
from policies import slots
from policies.access import Source
from policies.detectors import redact_credentials
from policies.same_words import canonical


class Fields(TypedDict):
    """What the caller set. The write policy screens every string in it."""

    content: str
    value: Any
    key: str | None
    namespace: list[str]
    tags: list[str]
    metadata: dict[str, Any]
    subjects: list[str]
    ref: str | None
    speaker: str | None
    episode: str | None
    origin: str | None


class Said(TypedDict):
    """The part of a payload that two duplicates share."""

    fields: Fields
    index: bool
    derived_from: list[str]


class Payload(Said):
    written_by: str
    confirmed_by: str | None
    run_id: str | None
    message: int | None
    reasons: list[dict[str, str]]
    proposes: NotRequired[dict[str, Any] | None]  # The `Marks` that its approval applies.
    label_names: NotRequired[dict[str, str]]  # By their hashes. See `store.labels`, for both.
    ledger_key: NotRequired[str]


def same_words(first: Fields, second: Fields) -> bool:
    # repr, because True == 1 and 1 == 1.0.
    return first["content"] == second["content"] and repr(first["value"]) == repr(second["value"])


def words(fields: Fields) -> list[str]:
    """The texts that a memory says: its content, and the strings of its value."""
    return [text for text in (fields["content"], *_strings(fields["value"])) if text]


def fingerprint(keys: TenantKeys, space: UUID, payload: Said, kind: Kind, source: Source) -> bytes:
    fields = {**payload["fields"], "content": canonical(payload["fields"]["content"])}
    parts = (fields, payload["index"], sorted(payload["derived_from"]), kind, source)
    return keys.digest("fingerprint", space, *parts)


def slot_hashes(
    keys: TenantKeys, space: UUID, fields: Fields, kind: Kind, source: Source
) -> list[int]:
    """Equal only for one speaker's statements. A memory with a key has that for its slot."""
    if (
        kind not in ("fact", "preference")
        or fields["key"] is not None
        or fields["value"] is not None
    ):
        return []
    if source in ("document", "tool") and not fields["speaker"]:
        return []  # Nothing says whom it is about.
    whose = (fields["speaker"] or "user", sorted(fields["subjects"]), fields["namespace"])
    named = slots.read(fields["content"]).slots
    return sorted(keys.number("slot", space, *whose, slot) for slot in named)


def key_hash(keys: TenantKeys, space: UUID, key: str | None) -> int | None:
    return None if key is None else keys.number("key", space, key)


def namespace_hashes(keys: TenantKeys, space: UUID, namespace: Sequence[str]) -> list[int]:
    return [keys.number("namespace", space, depth, name) for depth, name in enumerate(namespace)]


def origin_hash(keys: TenantKeys, space: UUID, origin: str | None) -> bytes | None:
    return None if origin is None else keys.digest("origin", space, origin)


def ref_hash(keys: TenantKeys, ref: str | None) -> bytes | None:
    """The same in every space, since one document may have fed many owners' memories.

    A signed URL is found whether it is given as written or as stored, with its secret redacted.
    """
    return None if ref is None else keys.digest("ref", redact_credentials(ref))


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for member in value.values() if isinstance(value, dict) else value:
            yield from _strings(member)
