"""Describe each unsealed memory for its line: who said it, when, and whether it still holds."""

from collections.abc import Callable, Collection, Mapping
from datetime import datetime
from functools import cache
from zoneinfo import ZoneInfo

from memory_api.core.ids import Ref
from memory_api.memory.search.rank import Ranked
from memory_api.ml.ranking import passages
from memory_api.runs.contexts.lines import Attribution, Recalled
from memory_api.runs.contexts.opening import Opened, Taken


class Describer:
    """`offered` is all that may be shown, and `replaced` the statements that no longer all hold."""

    def __init__(
        self,
        offered: Collection[Opened],
        replaced: Collection[Opened],
        places: Mapping[Ref, Ranked],
        zone: str,
        *,
        name_owners: bool,
    ) -> None:
        self._places, self._zone, self._name_owners = places, ZoneInfo(zone), name_owners
        self._episodes = [found for found in offered if found.is_episode]
        self._outdated = {e.id for e in self._episodes for old in replaced if _outdates(old, e)}
        self._outdated |= {old.id for old in replaced}
        self._attribution = cache(Attribution.of)

    def __call__(
        self, taken: Taken, appeal: Callable[[str], float], *, from_passage: bool = True
    ) -> list[Recalled]:
        return [self._recalled(found, appeal, from_passage) for _, found in taken]

    def _recalled(
        self, found: Opened, appeal: Callable[[str], float], from_passage: bool
    ) -> Recalled:
        memory, speaker = found.memory, found.payload["fields"]["speaker"]
        notes = [
            (found.space.owner, self._name_owners),
            (memory.source, speaker and memory.source != "user"),
            (memory.trust, memory.trust != "stated"),
            ("replaced", found.is_replaced),
            ("partly replaced", found.id in self._outdated and not found.is_replaced),
        ]
        place = self._places.get(found.ref) if from_passage else None
        chunk = place.chunk if place else None
        wholes = () if found.is_episode else filter(found.is_sentence_of, self._episodes)
        return Recalled(
            id=found.id,
            text=found.text,
            attribution=self._attribution(
                speaker or memory.source, tuple([note for note, applies in notes if applies])
            ),
            at=self._local(memory.observed_at),
            position=memory.id,
            is_episode=found.is_episode,
            is_from_chat=found.payload["message"] is not None,
            said_in=frozenset(episode.id for episode in wholes),
            passage=lambda: passages.passage(found.text, chunk) if chunk else None,
            appeal=appeal,
            stamp=found.stamp,
        )

    def _local(self, moment: datetime) -> datetime:
        try:
            return moment.astimezone(self._zone)
        except OverflowError:
            return moment


def _outdates(old: Opened, episode: Opened) -> bool:
    """The same words, said after those that were replaced, may hold again."""
    last_said = old.memory.restated_at or old.memory.observed_at
    is_cited = old.memory.part_of == episode.memory.id
    return old.is_sentence_of(episode) and (is_cited or episode.memory.observed_at <= last_said)
