"""Link each statement to those that the language model says it replaces, where the rules allow."""

from collections.abc import Sequence

from memory_api.core.ids import Ref
from memory_api.memory import succession
from memory_api.memory.schemas import MemoryView, WriteResult
from memory_api.runs.promotion.storing import Wanted
from memory_api.store import queries
from memory_api.store.transaction import Transaction
from policies.needs import is_need


def link(tx: Transaction, results: Sequence[tuple[Wanted, WriteResult]]) -> None:
    """`results` are in the order said. Their views are brought up to date."""
    stored = [(each.excerpt, result.memory) for each, result in results if result.memory]
    earlier: dict[tuple[str, str], MemoryView] = {}
    for excerpt, view in stored:
        speaker = _speaker(view)
        for named in excerpt.replaces:
            old = earlier.get((speaker, named)) if isinstance(named, str) else named
            if old and _speaker(old) == speaker and _may_go(old) and _linked(tx, view, old):
                for shown in (each for _, each in stored if each.id == old.id):
                    shown.superseded_by = view.id
        if excerpt.is_statement:
            earlier[speaker, excerpt.text] = view


def _speaker(memory: MemoryView) -> str:
    return memory.provenance.speaker or "user"


def _may_go(old: MemoryView) -> bool:
    """A model's mistake must not hide an allergy. A keyed memory changes through its key."""
    is_plain = not (old.key or old.subjects or old.namespace) and old.value is None
    return is_plain and not is_need(old.content)


def _linked(tx: Transaction, new: MemoryView, old: MemoryView) -> bool:
    refs = [Ref.parse(view.id, "mem") for view in (new, old)]
    found = queries.memories.usable_memories(tx, refs)
    if len(found) < 2 or any(memory.status != "active" for memory in found.values()):
        return False
    successor, memory = (found[ref] for ref in refs)
    # It may have been corrected or replaced while the model was thinking.
    if memory.pinned or memory.revision != old.revision or queries.successors.of(tx, [memory]):
        return False
    return bool(succession.link(tx, successor, [memory], inferred=True))
