"""Unseal a ranking's memories, and choose a page of them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice
from uuid import UUID

from memory_api.core.ids import Ref
from memory_api.memory import views
from memory_api.memory.schemas import MemoryView
from memory_api.memory.search.rank import Ranked
from memory_api.memory.search.schemas import SearchFilter
from memory_api.ml.ranking import passages
from memory_api.ml.ranking.candidates import EPISODE, STATEMENT
from memory_api.store import queries
from memory_api.store.caller import Space
from memory_api.store.tables.memories import Memory
from memory_api.store.transaction import Transaction
from policies.whole_sentences import is_whole_sentences

_LARGEST_PAGE = 500


@dataclass(frozen=True)
class Hit:
    space: Space
    memory: Memory
    view: MemoryView
    ranked: Ranked

    @property
    def score(self) -> float | None:
        return self.ranked.score

    @property
    def relevance(self) -> float | None:
        return self.ranked.relevance

    @cached_property
    def passage(self) -> str | None:
        """The part of a long content that matched, word for word."""
        chunk = self.ranked.chunk
        return passages.passage(self.view.content, chunk) if chunk else None

    def is_sentence_of(self, episode: "Hit") -> bool:
        """Whether it is a statement that the episode makes, whichever message it cites."""
        if self.view.content not in episode.view.content:  # First, since every pair is tried.
            return False
        if episode.ranked.kind != EPISODE or episode.space.id != self.space.id:
            return False
        said = self.view.provenance
        return self.ranked.part_of == episode.memory.id or (
            self.ranked.kind == STATEMENT
            and said.message is not None
            and said.speaker == episode.view.provenance.speaker
            and is_whole_sentences(self.view.content, episode.view.content)
        )


Narrowing = Callable[[Transaction, list[Hit]], list[Hit]]
"""Keeps those of some hits that meet a condition which a `SearchFilter` cannot state."""


def unsealed(
    tx: Transaction,
    spaces: Mapping[UUID, Space],
    ranking: Sequence[Ranked],
    wanted: SearchFilter | None = None,
) -> list[Hit]:
    """In order, less those that have gone or that fail the filter's sealed conditions."""
    places = {place.ref: place for place in ranking}
    found = queries.memories.current_versions(tx, places)
    active = [found[ref] for ref in places if ref in found and found[ref].memory.status == "active"]
    shown = views.of_versions(tx, spaces, active)
    return [
        Hit(spaces[memory.space], memory, view, places[memory.ref])
        for (memory, _), view in shown
        if not wanted or wanted.matches_sealed(view.metadata, view.value)
    ]


def page(
    tx: Transaction,
    spaces: Mapping[UUID, Space],
    ranking: Iterator[Ranked],
    wanted: SearchFilter | None,
    start: int,
    end: int,
    narrow: Narrowing | None = None,
) -> list[Hit]:
    """Unseal down the ranking until there are enough. Of an episode and its statement, one counts.

    Earlier pages are unsealed too where their text decides what is on this one.
    """
    if not (narrow or (wanted and (wanted.metadata or wanted.value))):
        ranking = _without_parts(ranking)
        head = list(islice(ranking, end))
        if not {EPISODE, STATEMENT} <= {place.kind for place in head}:
            head, start, end = head[start:], 0, end - start
        ranking = chain(head, ranking)
    hits: list[Hit] = []
    episodes: list[Hit] = []
    statements: list[Hit] = []
    size = min(end, _LARGEST_PAGE)
    while len(hits) < end and (batch := list(islice(ranking, size))):
        found = unsealed(tx, spaces, batch, wanted)
        for hit in narrow(tx, found) if narrow else found:
            if hit.ranked.kind == EPISODE:
                if any(statement.is_sentence_of(hit) for statement in statements):
                    continue
                episodes.append(hit)
            elif hit.ranked.part_of or hit.view.provenance.message is not None:
                if any(map(hit.is_sentence_of, reversed(episodes))):
                    continue
                statements.append(hit)
            hits.append(hit)
        size = min(size * 4, _LARGEST_PAGE)
    return hits[start:end]


def _without_parts(ranking: Iterator[Ranked]) -> Iterator[Ranked]:
    """Keeps the first of an episode and its statements, as far as that is known unopened."""
    given: set[Ref] = set()
    given_in_part: set[Ref] = set()
    for place in ranking:
        whole = place.part_of and Ref(place.ref.space, place.part_of)
        if place.ref not in given_in_part and whole not in given:
            given.add(place.ref)
            if whole:
                given_in_part.add(whole)
            yield place
