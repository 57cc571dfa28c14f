"""Read the words of an erasure's memories, before they are destroyed."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import Any, NamedTuple
from uuid import UUID

from memory_api.core.ids import Ref, by_space
from memory_api.store import payload, promotion_origin, queries
from memory_api.store.payload import Fields, Payload
from memory_api.store.promotion_origin import Origin
from memory_api.store.sealing import unseal_intact
from memory_api.store.transaction import Transaction
from policies import fence
from policies.detectors import OF_MEANING, detect
from retention.cascade import Node
from retention.quotes import Quotes, not_kept
from retention.sentences import is_statement

_BATCH = 500


class ErasedRevision(NamedTuple):
    memory: Ref
    kind: str
    payload: Payload
    kept: list[str]  # The words of the current revision, if the memory stays.


class Promoted(NamedTuple):
    """A place in a run, and the words that were promoted from it."""

    place: Origin
    quotes: Quotes


def read(
    tx: Transaction, nodes: Collection[Node], report: Counter[str] | None = None
) -> list[ErasedRevision]:
    """Each memory's revisions come oldest first. `report` counts those that do not open."""
    found = []
    for space, group in by_space(nodes).items():
        doomed = {(node.id, node.revision) for node in group}
        ids = sorted({node.id for node in group})
        for start in range(0, len(ids), _BATCH):
            batch = ids[start : start + _BATCH]
            current = queries.erasure_scope.current_numbers(tx, space, batch)
            rows = queries.erasure_scope.revisions_of(tx, [Ref(space, id_) for id_ in batch])
            opened = unseal_intact(tx, rows)
            if report is not None:
                report["damaged_revisions"] += len(rows) - len(opened)
            kept = {
                row.record_id: _with_keys(sealed["fields"])
                for row, sealed in opened
                if current.get(row.record_id) == row.number and (row.record_id, 0) not in doomed
            }
            found += [
                ErasedRevision(row.ref, row.kind, sealed, kept.get(row.record_id, []))
                for row, sealed in opened
                if {(row.record_id, 0), (row.record_id, row.number)} & doomed
            ]
    return found


class ErasedWords:
    """What to look for in each run. Build it outside any transaction: it scans text."""

    def __init__(self, revisions: Sequence[ErasedRevision]) -> None:
        self.revisions = len(revisions)
        self._texts: defaultdict[UUID, list[str]] = defaultdict(list)
        self._identifiers: defaultdict[UUID, list[str]] = defaultdict(list)
        self._promoted: defaultdict[Ref, dict[tuple[Ref, Origin], list[str]]] = defaultdict(dict)
        self._of_memory: defaultdict[Ref, list[str]] = defaultdict(list)
        self._kept: dict[Ref, list[str]] = {}
        self._quotes: dict[UUID | None, Quotes] = {}
        for memory, _, sealed, kept in revisions:
            texts = not_kept(_with_keys(sealed["fields"], is_statement), kept)
            self._of_memory[memory] += texts
            self._kept[memory] = kept
            self._texts[memory.space] += as_recalled(texts)
            self._identifiers[memory.space] += not_kept(
                _identifiers(_with_keys(sealed["fields"])), kept
            )
            if texts and (place := promotion_origin.of_memory(sealed)):
                # A correction carries the citation along, but it is the first words that matter.
                self._promoted[place.run].setdefault((memory, place), texts)

    def quotes(self, space: UUID | None) -> Quotes:
        """Of one owner's memories, or of all."""
        if space not in self._quotes:
            spaces = [space] if space else list(self._texts)
            self._quotes[space] = Quotes(
                (text for each in spaces for text in self._texts[each]),
                (text for each in spaces for text in self._identifiers[each]),
            )
        return self._quotes[space]

    def of_memories(self, memories: Collection[Ref]) -> tuple[list[str], list[str]]:
        """The texts that these memories lose, and those that they keep."""
        erased = sorted(memory for memory in memories if memory in self._kept)
        return (
            [text for memory in erased for text in self._of_memory[memory]],
            [text for memory in erased for text in self._kept[memory]],
        )

    def promoted_from(self, run: Ref) -> list[Promoted]:
        return [Promoted(place, Quotes(texts)) for (_, place), texts in self._promoted[run].items()]


def as_recalled(texts: list[str]) -> list[str]:
    """A run may quote a context, which shows a text with its tags and labels escaped."""
    return [form for text in texts for form in {text, fence.defuse(text), fence.escape(text)}]


def _with_keys(
    fields: Fields, is_wanted: Callable[[str, Any], bool] = lambda *_: True
) -> list[str]:
    """What a memory says, and the keys of its value."""
    keys = [name for name, value in _members(fields["value"]) if is_wanted(name, value)]
    return [*payload.words(fields), *keys]


def _members(value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        yield from value.items()
        value = list(value.values())
    for item in value if isinstance(value, list) else ():
        yield from _members(item)


def _identifiers(texts: Iterable[str]) -> list[str]:
    return [
        text[finding.start : finding.end]
        for text in texts
        for finding in detect(text)
        if finding.category not in OF_MEANING
    ]
