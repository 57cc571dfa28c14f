"""Find what was already promoted, stored or erased. Ask under the lock of the run's space."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from functools import cache
from typing import Any

from memory_api.core.errors import Invalid
from memory_api.core.ids import Ref
from memory_api.core.json_patch import comparable, look_up
from memory_api.erasure import withdrawal
from memory_api.memory.screen import Draft, Screened
from memory_api.runs.promotion.excerpts import Excerpt, Material
from memory_api.store import promotion_origin, queries
from memory_api.store.caller import Space
from memory_api.store.payload import Payload
from memory_api.store.promotion_origin import StateOrigin
from memory_api.store.sealing import unseal_intact
from memory_api.store.tables.memories import Revision
from memory_api.store.tables.runs import PromotionMark, Run
from memory_api.store.transaction import Transaction
from policies.statements import plain_words
from retention.members import names_in
from retention.quotes import Quotes


class PromotedBefore:
    """What the run has put into memory, even if it was since corrected or closed to the caller.

    Otherwise a repeat would undo the correction, or make an open copy.
    """

    def __init__(self, tx: Transaction, run: Ref) -> None:
        made = {
            link.ref for link in queries.lineage.out_of(tx, [run]) if link.record_type == "memory"
        }
        memories = queries.memories.live_memories(tx, made).values()
        live = [m.ref for m in memories if m.space == run.space and not m.withdrawn_at]
        revisions = queries.memories.unexpired_revisions(tx, live)
        found = [
            (row.ref, cited, sealed["fields"])
            for row, sealed in unseal_intact(tx, revisions)
            if (cited := promotion_origin.of_memory(sealed)) and cited.run == run
        ]
        # A pointer's value can go from A to B and back, and the slot must then follow it.
        latest: dict[tuple[Ref, str], int] = defaultdict(int)
        for ref, cited, _ in found:
            if isinstance(cited, promotion_origin.StateOrigin):
                latest[ref, cited.pointer] = max(latest[ref, cited.pointer], cited.revision)
        self._memories: dict[tuple[int | str, str, str | None], Ref] = {}
        for ref, cited, fields in found:
            if isinstance(cited, promotion_origin.MessageOrigin) or (
                cited.revision == latest[ref, cited.pointer]
            ):
                for key in (None, fields["key"]):
                    self._memories[promotion_origin.place_of(cited), fields["content"], key] = ref

    def memory_for(self, cited: promotion_origin.Origin, draft: Draft) -> Ref | None:
        fields = draft.fields
        return self._memories.get(
            (promotion_origin.place_of(cited), fields["content"], fields["key"])
        )


class ExactCopies:
    """The owner's memories that the caller can read and that have the same words as a write."""

    def __init__(self, tx: Transaction, space: Space, writes: Sequence[Screened]) -> None:
        terms = [write.chunks[0].columns["terms"] for write in writes if write.chunks]
        found = queries.memories.with_terms(tx, space.id, terms)
        self._copies: dict[str, list[tuple[Revision, Payload]]] = defaultdict(list)
        for row, sealed in unseal_intact(tx, [version.revision for version in found]):
            self._copies[plain_words(sealed["fields"]["content"])].append((row, sealed))

    def memory_for(self, draft: Draft) -> Ref | None:
        for revision, sealed in self._copies[plain_words(draft.fields["content"])]:
            names = {sealed["fields"]["speaker"], draft.fields["speaker"]} - {None, "user"}
            if len(names) > 1 or (revision.kind == "episode" and sealed["message"]):
                continue  # Another person's words, or a message that may not last as long.
            if draft.is_scoped and sealed["fields"]["episode"] != draft.fields["episode"]:
                continue
            # A user's statement is not refused for a copy that waits, or that a token logged.
            stands = revision.is_a_persons or not sealed["message"]
            if (revision.status == "active" and stands) or revision.source == draft.source:
                return revision.ref
        return None


class Withdrawn:
    """The owner's withdrawn words. Runs keep them, and must not put them back in use."""

    def __init__(self, tx: Transaction, run: Run, named: set[Ref]) -> None:
        if named:
            # The caller may have read the run before it took the lock.
            run = queries.runs.live_runs(tx, [run.ref]).get(run.ref, run)
        reached = run.withdrawals or {}
        named = {ref for ref in named if ref.public("mem") in reached}
        self._quotes = [
            (reached[memory.ref.public("mem")], Quotes([fields["content"]]))
            for memory, fields in (withdrawal.opened(tx, named) if named else ())
            if memory.withdrawn_at and memory.kind != "summary"
        ]

    def are_in(self, excerpt: Excerpt) -> bool:
        """What is said afresh is heard."""
        place = excerpt.origin
        return any(
            quotes.find([excerpt.text, *(name.text for name in names_in(excerpt.text))])
            for (messages, revision, *_), quotes in self._quotes
            if (
                place.revision <= revision
                if isinstance(place, StateOrigin)
                else place.number <= messages
            )
        )


def record_examined(
    tx: Transaction, run: Run, examined: Collection[int], with_episodes: bool
) -> None:
    numbers = set(examined)
    starts = sorted(number - 1 for number in numbers if number - 1 not in numbers)
    ends = sorted(number for number in numbers if number + 1 not in numbers)
    tx.add_missing(
        [
            PromotionMark.new(
                space=run.space,
                tenant_id=run.tenant_id,
                record_id=run.id,
                revision=run.revision,
                examined_after=after,
                examined_through=through,
                with_episodes=with_episodes,
            )
            for after, through in list(zip(starts, ends, strict=True)) or [(0, 0)]
        ]
    )


def examined(tx: Transaction, run: Run, *, for_episodes: bool = False) -> set[int]:
    """The messages that earlier promotions picked from. Each yields memories only once.

    A second look would bring back what was rejected or erased, or a fact in other words.
    """
    numbers: set[int] = set()
    reached = 0
    history = [p for p in queries.promotion.history(tx, run) if p.with_episodes or not for_episodes]
    for after, through in sorted((past.examined_after, past.examined_through) for past in history):
        numbers.update(range(max(after, reached) + 1, through + 1))
        reached = max(reached, through)
    return numbers


def erased_pointers(tx: Transaction, material: Material, pointers: Collection[str]) -> set[str]:
    """The pointers whose value was promoted at an earlier revision, and then erased."""
    if not pointers:
        return set()
    run = material.run

    @cache
    def state_at(revision: int) -> Any:
        patches = queries.run_log.step_at(tx, run, revision).patch_count if revision else 0
        return queries.run_log.state_after(tx, run, patches)

    earlier = {
        str(cited): cited
        for past in queries.promotion.history(tx, run)
        for cited in (StateOrigin(run.ref, past.revision, pointer) for pointer in pointers)
    }
    return {
        cited.pointer
        for cited in map(earlier.__getitem__, queries.origins.erased(tx, run.space, earlier))
        if _same_at(cited.pointer, state_at(cited.revision), material.state)
    }


def _same_at(pointer: str, first: Any, second: Any) -> bool:
    try:
        return bool(comparable(look_up(first, pointer)) == comparable(look_up(second, pointer)))
    except Invalid:
        return False
