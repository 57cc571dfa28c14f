"""The memories that a run has read. Text promoted from it inherits their labels and lineage."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from uuid import UUID

from memory_api.core.ids import Ref
from memory_api.store import labels as stored_labels
from memory_api.store import payload, queries
from memory_api.store.queries.conversations import Read
from memory_api.store.transaction import Transaction
from policies.access import Labels
from retention.quotes import Quotes


@dataclass(frozen=True)
class Shown:
    """One revision of a memory that the run has read."""

    ref: Ref
    key: str | None
    texts: list[str]
    labels: Labels  # The memory's, now.
    is_models_message: bool
    is_superseded: bool

    @cached_property
    def quotes(self) -> Quotes:
        return Quotes(self.texts)


class Exposure:
    """All that a run has read. `labels` allow only what each of those memories allows."""

    def __init__(self, shown: Sequence[Shown], labels: Labels) -> None:
        self._shown = shown
        self.labels = labels
        self.spaces = {memory.ref.space for memory in shown}
        self.texts = [text for memory in shown for text in memory.texts]

    def superseded_in(self, space: UUID) -> list[str]:
        old = (m for m in self._shown if m.is_superseded and m.ref.space == space)
        return [text for memory in old for text in memory.texts]

    def quoted_in(self, value: object) -> list[Shown]:
        if not self._any_quotes.find(value):
            return []
        return [memory for memory in self._shown if memory.quotes.find(value)]

    @cached_property
    def _any_quotes(self) -> Quotes:
        return Quotes(self.texts)


def load(tx: Transaction, run: Ref) -> Exposure:
    family = _related_runs(tx, run)
    reads = [queries.promotion.read_by(tx, each, only_labelled=False) for each in family]
    return of(tx, {read for of_run in reads for read in of_run()})


def of(tx: Transaction, read: Collection[Read], *, only_labelled: bool = False) -> Exposure:
    memories, opened = queries.promotion.revisions_read(tx, read, only_labelled=only_labelled)
    labels = dict(zip((m.ref for m in memories), stored_labels.of_all(tx, memories), strict=True))
    superseded = {memory.ref for memory in memories if memory.superseded_by}
    shown = [
        Shown(
            row.ref,
            found["fields"]["key"],
            payload.words(found["fields"]),
            labels[row.ref],
            row.kind == "episode" and row.source == "model" and found["message"] is not None,
            row.ref in superseded,
        )
        for row, found in opened
    ]
    return Exposure(shown, Labels().within(labels.values()))


def _related_runs(tx: Transaction, run: Ref) -> Collection[Ref]:
    """The run, and those that text can have reached it from: parents, children and theirs."""
    family, level = {run}, {run}
    while level:
        parents = {
            link.source for link in queries.lineage.into(tx, level) if link.source_type == "run"
        }
        children = {
            link.ref for link in queries.lineage.out_of(tx, level) if link.record_type == "run"
        }
        level = (parents | children) - family
        family |= level
    return family
