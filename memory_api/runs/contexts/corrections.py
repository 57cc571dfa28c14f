"""Find the messages in which a user corrected a lasting statement.

"I'm allergic to peanuts. Sorry, I mean walnuts." has no sentence that is true by itself, and no
statement. Its episode stands in for one, with the message before it if the slip was made there.
"""

from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from memory_api.core.ids import Ref
from memory_api.memory import succession
from memory_api.memory.search.rank import Ranked
from memory_api.ml.ranking.candidates import EPISODE
from memory_api.ml.statements.slips import slips
from memory_api.runs.contexts.opening import Opened, Opener, Taken
from policies import slots
from policies.needs import is_need

_TOKENS_OPENED = 20_000


class Corrected(NamedTuple):
    """Each correction comes before its slip, which must not be shown without it."""

    needs: Taken
    others: Taken


def among(
    opener: Opener, turns: Mapping[Ref, Ref | None], statements: Collection[Opened]
) -> Corrected:
    """`turns` has each episode that may correct something, with its speaker's message before it."""
    refs = dict.fromkeys(ref for pair in turns.items() for ref in pair if ref)
    take = opener.plan((Ranked(ref, EPISODE, None) for ref in refs), _TOKENS_OPENED, _is_said)
    taken = {place.ref: (place, found) for place, found in take()}
    corrected = Corrected([], [])
    for ref, previous in turns.items():
        if ref not in taken:
            continue
        episode, before = taken[ref][1], taken.get(previous) if previous else None
        found = list(_lost(episode, before[1].text if before else "", statements))
        if found:
            is_vital = any(is_need(sentence) for sentence, _ in found)
            slipped = [before] if before and any(is_before for _, is_before in found) else []
            (corrected.needs if is_vital else corrected.others).extend([taken[ref], *slipped])
    return corrected


def _is_said(found: Opened) -> bool:
    is_reply = found.payload["fields"]["speaker"] == "assistant"
    return found.is_episode and not (is_reply or found.is_replaced)


def _lost(
    episode: Opened, before: str, statements: Collection[Opened]
) -> Iterator[tuple[str, bool]]:
    """The slips that no statement makes, and that no later statement has settled."""
    speaker = episode.payload["fields"]["speaker"]
    own = [
        each
        for each in statements
        if each.space.id == episode.space.id and each.payload["fields"]["speaker"] == speaker
    ]
    later = [
        each
        for each in own
        if each.memory.id > episode.memory.id and succession.outranks(each.memory, episode.memory)
    ]
    for sentence, is_before in slips(episode.text, before):
        filled = slots.read(sentence).slots
        is_settled = filled and any(filled <= slots.read(each.text).slots for each in later)
        if not (is_settled or any(each.text == sentence for each in own)):
            yield sentence, is_before
