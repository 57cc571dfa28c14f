"""Find what a context or a profile may show, and unseal about that much."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from itertools import chain, islice, takewhile, zip_longest
from typing import TypeVar
from uuid import UUID

from memory_api.core.ids import Ref
from memory_api.memory.search import index
from memory_api.memory.search import service as searches
from memory_api.memory.search.rank import Ranked
from memory_api.ml.ranking import episodes, standing
from memory_api.ml.ranking.candidates import OTHER, STATEMENT, Candidates, Owner
from memory_api.ml.ranking.look_ups import is_look_up
from memory_api.ml.ranking.query import Query, parse_query
from memory_api.ml.ranking.scoring import RERANK_CANDIDATES
from memory_api.ml.ranking.standing import Standing
from memory_api.ml.ranking.terms import fold, terms
from memory_api.runs.contexts import changes, corrections
from memory_api.runs.contexts.describing import Describer
from memory_api.runs.contexts.opening import MOST_MEMORIES, Opened, Opener
from memory_api.runs.contexts.schemas import ContextRequest
from memory_api.runs.contexts.selection import Offer, needs_share, statement_share
from memory_api.store import queries
from memory_api.store.caller import Caller, Space
from memory_api.store.services import Services
from memory_api.store.transaction import Transaction
from policies.needs import is_need

_Item = TypeVar("_Item")

_MOST_ANSWERS = 3
_PLAIN_MATCH = 0.7
# A long request is this relevant to any turn on its subject, and a short question to its answer.
_LIKELY_MATCH, _SHORT_QUESTION_TERMS = 0.45, 3
# The turns around a terse one are shown with it, if it is this high in the ranking.
_WITH_NEIGHBOURS = 12
# Enough that a few which turn out not to fit leave no gap.
_SPARE_TOKENS = 40
# Episodes are searched for the words of this many replaced statements, besides their own.
_LATEST_REPLACED = 20


@dataclass(frozen=True)
class Gathered:
    offer: Offer
    opened: Mapping[str, Opened]


@dataclass(frozen=True)
class _Rankings:
    needs: Iterable[Ranked] = ()
    statements: Iterable[Ranked] = ()
    rest: Iterable[Ranked] = ()
    scanned: Sequence[Owner] = ()
    is_profile: bool = False
    corrections: Mapping[Ref, Ref | None] = field(default_factory=dict)  # With the turn before.


class Gatherer:
    """It runs the models as it is made, so that no transaction is open then."""

    def __init__(self, services: Services, caller: Caller, request: ContextRequest) -> None:
        self._services, self._request = services, request
        self._search = search = request.as_search()
        self.spaces = searches.authorized(services, caller, search)
        self._reranked = []
        if search.rerank:
            best = search.model_copy(update={"offset": 0, "limit": RERANK_CANDIDATES})
            self._reranked = [hit.ranked for hit in searches.find(services, caller, best)]
        self._vector = None if search.query is None else services.embedder.embed_query(search.query)

    def for_context(self, tx: Transaction) -> Gathered:
        search, spaces, gather = self._search, self.spaces, self._begin(tx)
        scanned: dict[UUID, Candidates] = {}
        ranking = searches.ranking(self._services, tx, list(spaces), search, self._vector, scanned)
        # Only a ranking that has begun has scanned.
        head = list(islice(ranking, MOST_MEMORIES if search.min_relevance else 1))
        rest = _wholes(chain(self._reranked, head, ranking))
        if search.offset:
            return gather(_Rankings(rest=islice(rest, search.offset, None)))
        needs, statements, turns = self._standing(tx, scanned)
        if search.min_relevance:
            relevant = {place.ref for place in head}
            needs = (place for place in needs if place.ref in relevant)
            statements = (place for place in statements if place.ref in relevant)
            turns = {ref: before for ref, before in turns.items() if {ref, before} & relevant}
        elif not self._request.limit:
            rest = _with_neighbours(rest, scanned)
        owners = [(chunks, tx.keys.term_hasher(space)) for space, chunks in scanned.items()]
        return gather(_Rankings(needs, statements, rest, owners, corrections=turns))

    def for_profile(self, tx: Transaction) -> Gathered:
        gather = self._begin(tx)
        needs, rest, turns = self._standing(tx, {})
        gathered = gather(_Rankings(needs, rest=rest, is_profile=True, corrections=turns))
        return replace(gathered, offer=replace(gathered.offer, oldest_first=True))

    def _standing(
        self, tx: Transaction, scanned: Mapping[UUID, Candidates]
    ) -> tuple[Iterator[Ranked], Iterator[Ranked], dict[Ref, Ref | None]]:
        """Needs, statements and corrections. Without a query's chunks, the newest come first."""
        filters, lasting, turns = self._search.unsealed_filters(), {}, dict[Ref, Ref | None]()
        for space in self.spaces:
            hash_terms = tx.keys.term_hasher(space)
            if chunks := scanned.get(space):
                lasting[space] = standing.nearest(chunks, hash_terms)
            else:
                chunks = index.candidates(self._services, tx, space, filters)
                newest = queries.search.newest_statements(tx, space, filters)
                lasting[space] = standing.in_order(chunks, hash_terms, newest)
            for id_ in lasting[space].corrections:
                before = episodes.turn_before(chunks, id_)
                turns[Ref(space, id_)] = Ref(space, before) if before else None
        return _needs(lasting), _statements(lasting), turns

    def _begin(self, tx: Transaction) -> Callable[[_Rankings], Gathered]:
        """What needs no ranking goes with the ranking's first round trip."""
        spaces, request = self.spaces, self._request
        marked = queries.search.pinned_and_superseded(tx, spaces, request.unsealed_filters())
        zones = queries.owners.timezones(tx, spaces)

        def gather(rankings: _Rankings) -> Gathered:
            known = zones()
            zone = request.timezone or next((known[s] for s in spaces if s in known), "UTC")
            return _gather(tx, spaces, request, rankings, *marked(), zone)

        return gather


def _gather(
    tx: Transaction,
    spaces: Mapping[UUID, Space],
    request: ContextRequest,
    rankings: _Rankings,
    pins: Sequence[Ref],
    superseded: Mapping[Ref, Ref | None],
    zone: str,
) -> Gathered:
    latest = list(superseded)[:_LATEST_REPLACED]
    now = request.asked_at or tx.now
    query = parse_query(request.query or "", now)
    # Only some questions can be told to be about the present. For the rest, a mark does no harm.
    with_past = request.query is not None and query.tense != "present"
    looks_up = is_look_up(request.query or "", query, now, rankings.scanned)
    budget, most = request.max_tokens, request.limit or MOST_MEMORIES

    for_needs = needs_share(budget, looks_up)
    lasting = () if looks_up or request.limit else rankings.statements

    opener = Opener(tx, spaces, request.filter)
    opener.expect(latest)
    opener.expect(ref for pair in rankings.corrections.items() for ref in pair if ref)
    plans = [
        opener.plan(ranking, tokens + _SPARE_TOKENS, keep, most)
        for ranking, tokens, keep in (
            ((Ranked(ref, OTHER, None) for ref in pins), budget, lambda _: True),
            (rankings.needs, for_needs, lambda m: not m.is_replaced and is_need(m.text)),
            (lasting, statement_share(budget), lambda m: not m.is_replaced),
            (rankings.rest, budget, lambda m: m.has_words and (with_past or not m.is_replaced)),
        )
    ]
    partly_replaced = changes.partly_replaced(tx, opener)
    pinned, needs, statements, rest = (take() for take in plans)
    stated = [found for _, found in chain(needs, statements, rest) if not found.is_episode]
    corrected = corrections.among(opener, rankings.corrections, stated + opener.open(latest))
    needs = corrected.needs + needs
    if rankings.is_profile and corrected.others:  # A context's ranking has the episodes anyway.
        rest = sorted(corrected.others + rest, key=_when_said, reverse=True)
    # Any list but the ranking lacks the passage that matched.
    places = {place.ref: place for place, _ in rest}
    opened = {found.id: found for _, found in chain(pinned, needs, statements, rest)}
    shown = {found.ref for found in opened.values()}
    olds = opener.open([*latest, *(ref for ref, whole in superseded.items() if whole in shown)])

    replaced = [old for old in olds if old.is_replaced]
    changed = partly_replaced(shown)
    describe = Describer(
        opened.values(), replaced + changed, places, zone, name_owners=len(spaces) > 1
    )
    appeal = _appeal(set(query.terms))
    ranked = describe(rest, appeal)
    offer = Offer(
        ranked=ranked,
        answers=ranked[: _count_answers(query, [place for place, _ in rest])],
        pinned=describe(pinned, appeal),
        needs=describe(needs, is_need, from_passage=False),
        statements=describe(statements, appeal),
        limit=request.limit,
        is_look_up=looks_up,
    )
    return Gathered(offer, opened)


def _when_said(taken: tuple[Ranked, Opened]) -> tuple[datetime, int]:
    return taken[1].memory.observed_at, taken[1].memory.id


def _count_answers(query: Query, places: Sequence[Ranked]) -> int:
    """How many of the first results match plainly enough to go before lasting statements."""
    relevances = [place.relevance or 0.0 for place in places[:_MOST_ANSWERS]]
    plain = len(list(takewhile(lambda relevance: relevance >= _PLAIN_MATCH, relevances)))
    is_short = len(query.terms) <= _SHORT_QUESTION_TERMS
    return plain or int(is_short and bool(relevances) and relevances[0] >= _LIKELY_MATCH)


def _with_neighbours(
    ranking: Iterator[Ranked], scanned: Mapping[UUID, Candidates]
) -> Iterator[Ranked]:
    """A terse reply tells a model nothing without its question, nor a question without that."""
    best = list(islice(ranking, _WITH_NEIGHBOURS))
    around = (
        Ranked(Ref(place.ref.space, id_), OTHER, None, words=words)
        for place in best
        if place.ref.space in scanned
        for id_, words in episodes.around_terse(scanned[place.ref.space], place.ref.id)
    )
    return _unique(chain(best, around, ranking))


def _appeal(wanted: set[str]) -> Callable[[str], float]:
    """Rates a sentence by how many of the query's terms it has."""
    return lambda sentence: len(wanted.intersection(terms(fold(sentence))))


def _needs(lasting: Mapping[UUID, Standing]) -> Iterator[Ranked]:
    """Allergies take turns with other needs, so that many of one sort do not hide the other."""
    allergies = [_places(space, own.allergies) for space, own in lasting.items()]
    others = [_places(space, own.needs) for space, own in lasting.items()]
    return _unique(_in_turn([*allergies, *others]))


def _statements(lasting: Mapping[UUID, Standing]) -> Iterator[Ranked]:
    return _in_turn([_places(space, own.statements) for space, own in lasting.items()])


def _places(space: UUID, ids: Iterable[int]) -> Iterator[Ranked]:
    return (Ranked(Ref(space, id_), STATEMENT, None) for id_ in ids)


def _in_turn(lists: Sequence[Iterable[_Item]]) -> Iterator[_Item]:
    return (item for row in zip_longest(*lists) for item in row if item is not None)


def _unique(places: Iterable[Ranked]) -> Iterator[Ranked]:
    seen = set()
    for place in places:
        if place.ref not in seen:
            seen.add(place.ref)
            yield place


def _wholes(places: Iterable[Ranked]) -> Iterator[Ranked]:
    """Less each statement whose episode came before it."""
    seen = set()
    for place in _unique(places):
        seen.add(place.ref)
        if not (place.part_of and Ref(place.ref.space, place.part_of) in seen):
            yield place
