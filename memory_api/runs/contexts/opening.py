"""Unseal about as many memories as a budget can show, and no more of each than its line needs."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import chain
from uuid import UUID

from memory_api.core.ids import Ref
from memory_api.memory.schemas import as_text
from memory_api.memory.search.rank import Ranked
from memory_api.memory.search.schemas import SearchFilter
from memory_api.store import queries
from memory_api.store.caller import Space
from memory_api.store.payload import Payload
from memory_api.store.queries.memories import Version
from memory_api.store.sealing import unseal_intact
from memory_api.store.transaction import Transaction
from policies.whole_sentences import is_whole_sentences
from retention.sentences import MARKER

MOST_MEMORIES = 5000
# What a line costs at least. Guessing low opens a few too many, where high would leave a gap.
_TOKENS_A_LINE = 3
_TOKENS_A_WORD = 1.25
_TOKENS_A_PASSAGE = 150
_USUAL_WORDS = 12


class Opened:
    def __init__(self, space: Space, version: Version, payload: Payload, is_replaced: bool) -> None:
        self.space, self.memory, self.payload = space, version.memory, payload
        self.is_replaced = is_replaced
        self.ref = Ref(space.id, self.memory.id)
        self.id = self.ref.public("mem")
        self.text = as_text(payload["fields"]["content"], payload["fields"]["value"])
        self.is_episode = self.memory.kind == "episode"
        self.stamp = version.revision.sealed[-16:]  # The cipher's tag, which tells nothing.

    @property
    def has_words(self) -> bool:
        """It has none if all have been erased."""
        return MARKER not in self.text or any(map(str.isalnum, self.text.replace(MARKER, "")))

    def is_sentence_of(self, episode: "Opened") -> bool:
        """Whether it is a statement that the episode makes, whichever message it cites."""
        return self.space.id == episode.space.id and (
            self.memory.part_of == episode.memory.id
            or (
                self.payload["message"] is not None
                and self.text in episode.text
                and self.payload["fields"]["speaker"] == episode.payload["fields"]["speaker"]
                and is_whole_sentences(self.text, episode.text)
            )
        )


Taken = list[tuple[Ranked, Opened]]


class Opener:
    """Opens the memories of several rankings together, each once."""

    def __init__(
        self, tx: Transaction, spaces: Mapping[UUID, Space], wanted: SearchFilter | None = None
    ) -> None:
        self._tx, self._spaces, self._wanted = tx, spaces, wanted
        self._opened: dict[Ref, Opened | None] = {}
        self._due: list[Ref] = []
        self.planned: list[Ref] = []

    def plan(
        self,
        ranking: Iterable[Ranked],
        tokens: int,
        keep: Callable[[Opened], bool] = lambda _: True,
        most: int = MOST_MEMORIES,
    ) -> Callable[[], Taken]:
        """Make every plan before calling any, and as a rule one statement fetches for them all."""
        places = iter(ranking)
        largest = min(_TOKENS_A_PASSAGE, tokens / 4)
        first = list(_worth(places, tokens, largest, most))
        self.planned += (refs := [place.ref for place in first])
        self._due += refs

        def take() -> Taken:
            taken: Taken = []
            batch, left, reach = first, float(tokens), 1
            while batch:
                self.open(place.ref for place in batch)
                for place in batch:
                    found = self._opened[place.ref]
                    if left > 0 and found and self._matches(found) and keep(found):
                        taken.append((place, found))
                        left -= _least_cost(place.words or len(found.text.split()), largest)
                # A sealed filter may pass few, so each round reads further than the last.
                reach *= 2
                batch = list(_worth(places, left * reach, largest, (most - len(taken)) * reach))
            return taken[:most]

        return take

    def open(self, refs: Iterable[Ref]) -> list[Opened]:
        """Less those that have gone or are damaged."""
        refs = list(refs)
        wanted, self._due = dict.fromkeys(chain(self._due, refs)), []
        if due := [ref for ref in wanted if ref not in self._opened]:
            self._opened |= dict.fromkeys(due)
            versions = queries.memories.current_versions(self._tx, due)
            active = [found for found in versions.values() if found.memory.status == "active"]
            replaced = queries.successors.of(self._tx, [found.memory for found in active])
            for revision, payload in unseal_intact(self._tx, [found.revision for found in active]):
                ref = revision.ref
                space = self._spaces[ref.space]
                self._opened[ref] = Opened(space, versions[ref], payload, ref in replaced)
        return [found for ref in refs if (found := self._opened[ref])]

    def expect(self, refs: Iterable[Ref]) -> None:
        self._due += refs

    def _matches(self, found: Opened) -> bool:
        fields = found.payload["fields"]
        return not self._wanted or self._wanted.matches_sealed(fields["metadata"], fields["value"])


def _worth(places: Iterator[Ranked], tokens: float, largest: float, most: int) -> Iterator[Ranked]:
    for _ in range(min(most, MOST_MEMORIES)):
        if tokens <= 0 or (place := next(places, None)) is None:
            return
        yield place
        tokens -= _least_cost(place.words or _USUAL_WORDS, largest)


def _least_cost(words: int, largest: float) -> float:
    return _TOKENS_A_LINE + min(words * _TOKENS_A_WORD, largest)
