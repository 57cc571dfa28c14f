"""Work out a screened write's labels, trust and need for review, from its sources and history."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import cast

from memory_api.core.errors import Forbidden
from memory_api.erasure import withdrawal
from memory_api.memory import inheritance
from memory_api.memory.screen import Screened
from memory_api.store import labels as stored_labels
from memory_api.store.queries.memories import Version
from memory_api.store.tables.memories import Memory
from memory_api.store.transaction import Transaction
from policies.access import Labels, Sensitivity, Trust, trust_of
from policies.write import Reason, decide

NO_COMMON_LABELS = Reason(
    "inherited_labels", "reject", "The sources and this write have no reader or purpose in common."
)
PENDING_SOURCE = Reason("pending_source", "review", "It is derived from a memory under review.")
CHANGES_CONFIRMED = Reason("confirmed_memory", "review", "An agent changed a confirmed memory.")
NOT_THE_MODELS = Reason(
    "protected_memory", "review", "A model changed what it did not write, or a source of that."
)
STILL_PENDING = Reason("still_pending", "review", "It changes a revision that is under review.")


@dataclass(frozen=True)
class Resolution:
    labels: Labels
    trust: Trust
    inherited_expiry: datetime | None
    reasons: tuple[Reason, ...]
    displaces_nothing: bool  # Not even a pending revision.

    def calls_for(self, action: str) -> bool:
        return any(reason.action == action for reason in self.reasons)


def resolve(
    tx: Transaction,
    write: Screened,
    base: Version | None,
    *,
    new_words: bool,
    sources: Sequence[Memory],
    earlier_sources: Sequence[Memory],
) -> Resolution:
    """`earlier_sources` are those that an amended revision already had."""
    draft = write.draft
    every_source = [*sources, *earlier_sources]
    labels = _labels(tx, write, base, every_source)
    reasons = list(write.decision.reasons)
    if labels.sensitivity != write.decision.sensitivity:
        reasons += _reasons_at(tx, write, labels.sensitivity)
    governs = tx.caller.grant.speaks_for(draft.space.owner)
    keeps_words = base is not None and draft.amendment is not None and not new_words
    trust = trust_of(draft.source, (source.trust for source in sources))
    if base and keeps_words and governs and not sources and draft.source == base.revision.source:
        trust = base.revision.trust
        if trust == "confirmed":
            # These words have been through review, and the one who may approve is asking.
            reasons = [reason for reason in reasons if reason.action != "review"]
    elif keeps_words:
        trust = trust_of(draft.source, (source.trust for source in every_source))

    if sources and labels.admit_nobody:
        reasons.append(NO_COMMON_LABELS)
    if any(source.status == "pending" for source in sources):
        reasons.append(PENDING_SOURCE)
    by_model = tx.caller.grant.in_model_hands
    protected = (
        by_model
        and base is not None
        and (base.memory.pinned or withdrawal.stakes_a_person(tx, base.memory))
    )
    if base and is_guarded(base.memory) and not governs:
        reasons.append(CHANGES_CONFIRMED)
    elif protected:
        reasons.append(NOT_THE_MODELS)
    elif base and draft.amendment and base.revision.waiting_since and not (governs and new_words):
        reasons.append(STILL_PENDING)
    if any(reason.action in ("review", "reject") for reason in reasons):
        reasons = [reason for reason in reasons if reason.action != "store"]
    is_a_persons = draft.source == "user" or trust == "confirmed"
    inherited_expiry = inheritance.expiry_from(tx, every_source, is_a_persons=is_a_persons)
    return Resolution(labels, trust, inherited_expiry, tuple(reasons), protected)


def is_guarded(memory: Memory) -> bool:
    """A confirmed memory that is back in review stays guarded, whatever draft is now current."""
    return memory.trust == "confirmed" or (memory.status == "pending" and bool(memory.confirmed_at))


def _labels(
    tx: Transaction, write: Screened, base: Version | None, sources: Sequence[Memory]
) -> Labels:
    draft = write.draft
    asked = Labels(**draft.labels)
    stored_labels.meet(tx, (*asked.readers, *asked.purposes))
    inherited = stored_labels.of_all(tx, sources)
    carried = stored_labels.of(tx, base.labelled) if base else Labels()
    floor = Labels(sensitivity=cast(Sensitivity, write.decision.sensitivity))
    if draft.citation:
        inherited.append(draft.citation.labels)
    labels = replace(carried, **draft.labels).within([floor, *inherited])
    if labels.loosen(carried) and not tx.caller.grant.speaks_for(draft.space.owner):
        raise Forbidden(
            f"{draft.path}readers, purposes, sensitivity: only the memory's owner or an admin "
            "may loosen its labels.",
            code="labels_loosened",
        )
    return labels


def _reasons_at(tx: Transaction, write: Screened, sensitivity: Sensitivity) -> list[Reason]:
    """The rules saw the sensitivity that was asked for. They must see a higher one too."""
    proposal = replace(write.proposal, sensitivity=sensitivity, fields=write.decision.fields)
    return [
        reason
        for reason in decide(tx.tenant.write_policy, proposal).reasons
        if reason.action in ("review", "reject") and reason not in write.decision.reasons
    ]
