"""Tell a question about the record from a request, on which any preference or need may bear."""

from collections.abc import Iterable
from datetime import datetime

from memory_api.ml.ranking.candidates import Owner
from memory_api.ml.ranking.query import Query
from memory_api.ml.ranking.scoring import named_speakers
from memory_api.ml.ranking.tense import tense_of
from memory_api.ml.ranking.terms import fold, words
from retention.sentences import sentences

_ROLES = frozenset(["user", "human", "assistant", "ai"])
_ASKING_ADVICE = frozenset(
    words("i me my we us our you should shall could would can idea ideas suggestions good best")
)


def is_look_up(text: str, query: Query, now: datetime, owners: Iterable[Owner]) -> bool:
    """Whether it only asks what happened, or about a named speaker. A longer text may go on."""
    if not text.rstrip().endswith("?") or len(list(sentences(text))) != 1:
        return False
    folded = fold(text)
    tense = tense_of(folded)
    if tense not in ("present", "unknown") or any(period.end <= now for period in query.periods):
        return True
    if tense == "unknown" or not _ASKING_ADVICE.isdisjoint(words(folded)):
        return False
    names = [name for name in query.names if name not in _ROLES]
    return any(named_speakers(names, owner) for owner in owners)
