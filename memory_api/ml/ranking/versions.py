"""Order the memories that tell of one thing: an episode and its statements, or versions.

Whatever must come first is lifted to just above the other, so the two are found together.
"""

from collections.abc import Sequence
from itertools import accumulate, pairwise

import numpy as np
from numpy.typing import NDArray

from memory_api.ml.ranking.candidates import OTHER, Candidates, Owner
from memory_api.ml.ranking.memories import memories_of
from memory_api.ml.ranking.query import Query
from memory_api.ml.ranking.scored import Scored, highest
from memory_api.ml.ranking.standing import ALLERGY_TERMS
from memory_api.ml.ranking.terms import terms

# Enough to come first, and too little to pass anything else.
STEP = 1e-6

_PAST = ("previous", "original")
# An episode was found for a statement that has this share of its relevance.
_STATEMENT_SHARE = 0.75

# Versions that nobody linked are sought among this many of the best.
_POOL = 10
# Two chunks are about one thing if their cosine is this far from the usual one towards 1.
_ALIKE = 0.15
_MIN_SAMPLE, _SAMPLE = 10, 64
# To pass a memory, another version needs this share of its score, or that of its relevance.
_SCORE_SHARE = 0.4
_RELEVANCE_SHARE = 0.9
# A longer text may tell a fact in passing. One sentence that matches less is about something else.
_SENTENCE_WORDS = 20
_SENTENCE_SCORE_SHARE = 0.7
# News of a change seldom has the question's words: "I moved to Lisbon" for "Where do I live?".
# So a short memory with one of these needs only this share of the other's similarity.
_CHANGE_TERMS = terms(
    "now nowadays lately new anymore longer instead actually changed switched moved relocated "
    "transferred migrated replaced upgraded updated renamed started joined became quit stopped "
    "left sold cancelled postponed rescheduled extended increased raised reduced "
    "swapped traded ditched dropped closed finished ended broke promoted lowered bumped rebooked"
)
_SIMILARITY_SHARE = 0.5
_SHORT_WORDS = 30
# With no such word, two sentences must be this alike for one to retell the other.
# Even then a second allergy replaces no first, nor a father's birthday a mother's.
_RETOLD = 0.5
# With no such word, a sentence that brings in one of these is about them.
_OTHER_PEOPLE = terms(
    "mother father mum mom dad parents sister brother son daughter child kid toddler baby wife "
    "husband partner girlfriend boyfriend aunt uncle cousin niece nephew grandmother grandfather "
    "grandma grandpa friend neighbour neighbor colleague coworker roommate flatmate"
)
_TELLING = (*_CHANGE_TERMS, *_OTHER_PEOPLE, *ALLERGY_TERMS)
_GROUP_ENDS = list(accumulate(map(len, (_CHANGE_TERMS, _OTHER_PEOPLE, ALLERGY_TERMS))))


def settle(query: Query, owner: Owner, best: NDArray[np.intp], scored: Scored) -> None:
    """Changes `scored` in place. `best` is the position of each memory's best chunk."""
    memories = memories_of(owner[0])
    whole, successor = memories.whole, memories.successor
    old, parts = np.flatnonzero(successor >= 0), np.flatnonzero(whole >= 0)
    # An episode stands for its statements, unless it would show one that is out of date.
    if len(old):
        parts = parts[~np.isin(whole[parts], whole[old])]
    if len(parts):
        _lift(scored, whole[parts], parts)

    if query.tense not in ("event", "message") and not query.periods:
        _order_unlinked(query, owner, best, scored, np.flatnonzero((whole < 0) & (successor < 0)))
    if query.tense == "event" or not len(old):
        return
    # An episode is out of date only as an answer to what its old statement answers.
    told = old[(whole[old] >= 0) & (whole[old] != whole[successor[old]])]
    told = told[scored.relevance[told] >= _STATEMENT_SHARE * scored.relevance[whole[told]]]
    stand_in = np.arange(len(whole))
    stand_in[parts] = whole[parts]
    new = stand_in[successor]
    if query.tense in _PAST:
        first, second = old, new[old]
    else:
        # The successor itself too, for a reader that shows statements apart.
        first = np.concatenate([successor[old], new[old], new[told]])
        second = np.concatenate([old, old, whole[told]])
    # Each turn reaches one link further along a chain. The previous version is one link back.
    for _ in range(1 if query.tense == "previous" else len(old)):
        if not _lift(scored, first, second):
            break
    _lift(scored, whole[parts], parts)
    scored.behind[second] = scored.memory_id[stand_in[first]]


def _lift(scored: Scored, first: NDArray[np.intp], second: NDArray[np.intp]) -> bool:
    """Put each of `first` before its `second`, and as relevant. Says whether any had to change."""
    score, relevance = scored.score[second] + STEP, scored.relevance[second]
    changes = (scored.score[first] < score) | (scored.relevance[first] < relevance)
    np.maximum.at(scored.score, first, score)
    np.maximum.at(scored.relevance, first, relevance)
    return bool(changes.any())


def _order_unlinked(
    query: Query, owner: Owner, best: NDArray[np.intp], scored: Scored, among: NDArray[np.intp]
) -> None:
    """Of two good answers that are alike, the later goes first, or for the past the earlier."""
    among = among[highest(scored.score[among], _POOL)]
    pool = among[np.argsort(-scored.score[among], kind="stable")[:_POOL]]
    if len(pool) < 2:
        return
    pool = pool[np.argsort(owner[0].observed_at[best[pool]], kind="stable")]
    passes = _may_pass(query, owner, best[pool], scored.where(pool))
    weakest_first = scored.score[pool].argsort()
    places = np.flatnonzero(passes.any(axis=1))
    for place in places[::-1] if query.tense in _PAST else places:
        passed = pool[place]
        for n, passing in enumerate(pool[weakest_first[passes[place, weakest_first]]], 1):
            scored.score[passing] = max(scored.score[passing], scored.score[passed] + n * STEP)
            scored.behind[passed] = scored.memory_id[passing]


def _may_pass(
    query: Query, owner: Owner, rows: NDArray[np.intp], pool: Scored
) -> NDArray[np.bool_]:
    """A table in which `[a, b]` says whether `b` goes before `a`. `rows` are their best chunks."""
    chunks, _ = owner
    time, episode, trust = chunks.observed_at[rows], chunks.episode[rows], chunks.trust[rows]
    speaker, similarity = chunks.speaker.view(np.uint64)[rows], chunks.similarity[rows]
    apart = (episode[:, None] != episode) | (episode == 0)
    likeness = _likeness(chunks, rows)
    # In these tables, `a` is the earlier and `b` the later.
    is_sentence = pool.words <= _SENTENCE_WORDS
    changes, people, allergies, subjects = _holds(owner, rows, query.subjects)
    has_change = (pool.words <= _SHORT_WORDS) & changes.any(axis=1)
    unasked = [term not in query.terms for term in _OTHER_PEOPLE]
    of_another = is_sentence & ~has_change & _only_in_first(people[:, unasked]).T
    follows = (time[:, None] < time) & ~of_another
    retells = (likeness >= _RETOLD) & is_sentence & apart
    retells &= ~allergies.any(axis=1) & ~_only_in_first(subjects)
    is_news = has_change | retells
    as_good = pool.relevance >= _RELEVANCE_SHARE * pool.relevance.max()
    if query.tense != "unknown":
        share = np.where(pool.words > _SENTENCE_WORDS, _SCORE_SHARE, _SENTENCE_SCORE_SHARE)
        as_good |= (pool.score > 0) & (pool.score >= share * pool.score.max())
    near = similarity >= _SIMILARITY_SHARE * similarity[:, None]
    if query.tense in _PAST:
        passes = follows.T & ((apart & as_good) | (is_news.T & near))
    else:
        passes = follows & (trust[:, None] <= trust) & ((apart & as_good) | (is_news & near))
    # A summary is written later than what it sums up, and is no news for that.
    is_told = chunks.kind[rows] != OTHER
    passes &= is_told[:, None] == is_told
    table: NDArray[np.bool_] = passes & (speaker[:, None] == speaker) & (likeness >= _ALIKE)
    return table


def _holds(
    owner: Owner, rows: NDArray[np.intp], subjects: Sequence[str]
) -> list[NDArray[np.bool_]]:
    """Tables of these chunks by term: for changes, other people, allergies and the subjects."""
    chunks, hash_terms = owner
    asked = np.frombuffer(hash_terms(subjects), np.uint32)
    wanted = np.concatenate([chunks.hashes(hash_terms, _TELLING), asked])
    starts, counts = chunks.term_starts()[rows].tolist(), chunks.term_counts[rows]
    held = [chunks.terms[a : a + n] for a, n in zip(starts, counts.tolist(), strict=True)]
    place, term = (np.concatenate(held)[:, None] == wanted).nonzero()
    table = np.zeros((len(rows), len(wanted)), np.bool_)
    table[np.arange(len(rows)).repeat(counts)[place], term] = True
    return [table[:, a:b] for a, b in pairwise([0, *_GROUP_ENDS, len(wanted)])]


def _only_in_first(holds: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """A table in which `[a, b]` says whether `a` holds a term that `b` lacks."""
    table: NDArray[np.bool_] = holds @ ~holds.T
    return table


def _likeness(chunks: Candidates, rows: NDArray[np.intp]) -> NDArray[np.float64]:
    """For each pair of these, how far its cosine is from the usual one towards 1.

    The share of signs in which two vectors differ gives their angle. All of one person's chat is
    somewhat alike, and so is all text to some models, so unrelated chunks set the measure.
    """
    signs, similarity = chunks.signs[rows], chunks.similarity
    differing = np.bitwise_count(signs[:, None] ^ signs).sum(axis=2)
    cosine = np.cos(np.pi / (8 * signs.shape[1]) * differing)
    middle = (len(similarity) - 1) // 2
    unrelated = np.flatnonzero(similarity <= np.partition(similarity, middle)[middle])
    sample = np.unpackbits(chunks.signs[unrelated[:: len(unrelated) // _SAMPLE + 1]], axis=1)
    count, ones = len(sample), sample.sum(axis=0, dtype=np.uint8).astype(np.int64)
    usual = 0.0
    if count >= _MIN_SAMPLE:
        usual = np.cos(2 * np.pi * int(ones @ (count - ones)) / (len(ones) * count * (count - 1)))
    likeness: NDArray[np.float64] = (cosine - usual) / max(1 - usual, STEP)
    return likeness
