"""Try a policy on the stored records, or on one sample write, changing nothing."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict
from datetime import datetime, timedelta
from typing import Any

from memory_api.core.ids import Ref
from memory_api.erasure import expiry
from memory_api.erasure.retry import use_case
from memory_api.governance.policies import documents
from memory_api.governance.policies.documents import parse_document
from memory_api.governance.policies.schemas import (
    Examples,
    RetentionImpact,
    RetentionRuleImpact,
    RuleImpact,
    RuleWarning,
    Sample,
    TrialResult,
    WriteImpact,
)
from memory_api.governance.retention.deadlines import RETAINED, Retained, every_space
from memory_api.memory import screen
from memory_api.store import queries, tags
from memory_api.store.caller import Caller, Space
from memory_api.store.payload import Payload
from memory_api.store.sealing import unseal_intact
from memory_api.store.services import Services
from memory_api.store.tables.memories import Memory, Revision
from memory_api.store.transaction import Transaction
from policies.rules import WritePolicy
from policies.write import Proposal, decide
from retention.cascade import Node
from retention.schedule import Facts, Schedule, earliest

_UNSEALED_AT_A_TIME = 100
_EXAMPLES = 3
_DAY = timedelta(days=1)
_OUTCOMES = {"store": "stored", "review": "review", "reject": "rejected"}


def of_retention(services: Services, service: Caller, schedule: Schedule) -> RetentionImpact:
    tally = _RetentionTally(schedule)
    size = services.settings.sweep_batch_size
    for space in every_space(services, service):
        for kind in RETAINED:
            after: queries.batches.Position | None = ()
            while after is not None:
                with services.transaction(service) as tx:
                    rows = kind.rows.batch(tx, space.id, after, size)
                    tally.add(tx, space, kind, rows)
                after = queries.batches.position(rows[-1]) if len(rows) == size else None
    return tally.impact()


def of_write(services: Services, service: Caller, policy: WritePolicy) -> WriteImpact:
    rules = {rule.name: RuleImpact(name=rule.name) for rule in policy.rules}
    examples: Examples = {}
    outcomes = dict.fromkeys(_OUTCOMES.values(), 0)
    for space in every_space(services, service):
        for ref, proposal in _as_if_written_again(services, service, space):
            decision = decide(policy, proposal)
            for name in rules.keys() & {reason.rule for reason in decision.reasons}:
                _count(rules[name], examples, ref)
            outcomes[_OUTCOMES[decision.verdict]] += 1
    return WriteImpact(
        rules=[*rules.values()],
        examples=examples,
        examined=sum(outcomes.values()),
        outcomes=outcomes,
    )


def _count(impact: RuleImpact, examples: Examples, memory: Ref | None) -> None:
    impact.matches += 1
    if memory and len(ids := examples.setdefault(impact.name, [])) < _EXAMPLES:
        ids.append(memory.public("mem"))


class _RetentionTally:
    def __init__(self, schedule: Schedule) -> None:
        self._schedule = schedule
        self._alone = {rule.name: Schedule({}, [rule], "redact") for rule in schedule.rules}
        self._rules = {name: RetentionRuleImpact(name=name) for name in self._alone}
        self._examined = self._cut_short = self._archived = 0
        self._examples: Examples = {}
        self._archived_by: Counter[str] = Counter()
        self._expired: set[Node] = set()
        self._gone: set[Node] = set()

    def add(self, tx: Transaction, space: Space, kind: Retained, rows: list[Any]) -> None:
        def reached(deadline: datetime | None) -> bool:
            return deadline is not None and deadline <= tx.now

        expired = []
        tags.expect(tx, rows)
        for row in rows:
            facts = kind.facts(tx, space, row)
            overall = self._schedule.deadlines(facts)
            if reached(overall.expires_at):
                expired.append(row.changed(expires_at=overall.expires_at))
            self._cut_short += _is_cut_short(tx, row, facts, overall.expires_at)
            is_memory = isinstance(row, Memory)
            in_search = (
                is_memory and not row.is_archived(tx.now) and not reached(overall.expires_at)
            )
            self._archived += in_search and reached(overall.archive_at)
            for name in overall.rules:
                due, counts = self._alone[name].deadlines(facts), self._rules[name]
                _count(counts, self._examples, row.ref if is_memory else None)
                self._archived_by[name] += in_search and reached(due.archive_at)
                counts.expire_at_once += reached(due.expires_at)
                counts.archive_at_once += reached(due.archive_at)
                counts.review_at_once += reached(due.review_at)
        self._examined += len(rows)
        self._expired.update(map(expiry.node_of, expired))
        self._gone |= expiry.with_cascade(tx, expired)

    def impact(self) -> RetentionImpact:
        short_lived = [
            rule.name
            for rule in self._schedule.rules
            if rule.records & {"memory", "pending"}
            and any(
                d and not d.months and d.remainder < _DAY for d in (rule.max_age, rule.max_idle)
            )
        ]
        return RetentionImpact(
            rules=list(self._rules.values()),
            examples=self._examples,
            warnings=list(self._archiving_warnings()),
            examined=self._examined,
            archive_at_once=self._archived,
            expire_at_once=len(self._expired),
            derived_at_once=len(self._gone - self._expired),
            expire_within_a_day=self._cut_short,
            short_lived_rules=short_lived,
            would_destroy=bool(self._cut_short or short_lived),
        )

    def _archiving_warnings(self) -> Iterator[RuleWarning]:
        for position, rule in enumerate(self._schedule.rules, start=1):
            if count := self._archived_by[rule.name]:
                message = (
                    f"it takes {count:,} of the stored memories out of search at once. A looser "
                    "rule does not put them back: each must be unarchived"
                )
                yield RuleWarning(rule=rule.name, position=position, message=message)


def _is_cut_short(tx: Transaction, row: Any, facts: Facts, proposed: datetime | None) -> bool:
    if facts.record in ("context", "cache") or proposed is None or proposed > tx.now + _DAY:
        return False
    in_force = earliest(row.expires_at, tx.tenant.schedule.deadlines(facts).expires_at)
    return in_force is None or proposed < in_force


def _as_if_written_again(
    services: Services, service: Caller, space: Space
) -> Iterator[tuple[Ref, Proposal]]:
    """No transaction is open while the caller screens one."""
    after: queries.batches.Position | None = ()
    while after is not None:
        with services.transaction(service) as tx:
            rows = queries.retention.LIVE_MEMORIES.batch(tx, space.id, after, _UNSEALED_AT_A_TIME)
            current = queries.memories.current_versions(tx, (memory.ref for memory in rows))
            opened = unseal_intact(tx, [version.revision for version in current.values()])
        yield from ((row.ref, _proposal(space, row, payload)) for row, payload in opened)
        after = queries.batches.position(rows[-1]) if len(rows) == _UNSEALED_AT_A_TIME else None


def _proposal(space: Space, revision: Revision, payload: Payload) -> Proposal:
    return Proposal(
        owner=space.owner,
        # The writer's role is not kept, only its principal.
        role="user" if payload["written_by"] == space.owner else "agent",
        kind=revision.kind,
        source=revision.source,
        sensitivity=revision.sensitivity,
        fields=dict(payload["fields"]),
        promoted=payload["run_id"] is not None,
        from_other_owner=any(
            Ref.parse(source, "mem").space != space.id for source in payload["derived_from"]
        ),
    )


@use_case
def try_sample(services: Services, caller: Caller, sample: Sample) -> TrialResult:
    caller.require_role("admin")
    document = sample.policy
    if isinstance(document, str):
        document = parse_document(document.encode())
    policy = caller.tenant.write_policy if document is None else documents.write_policy(document)
    draft = screen.from_fields(services, caller, caller.space_to_write(sample.owner), sample)
    decision = decide(
        policy,
        Proposal(
            owner=sample.owner,
            role=sample.role,
            kind=sample.kind,
            source=sample.provenance.source or ("user" if sample.role == "user" else "model"),
            sensitivity=sample.sensitivity,
            fields=dict(draft.fields),
            promoted=sample.promoted,
            rewords_user=sample.rewords_user,
            from_other_owner=sample.from_other_owner,
        ),
    )
    return TrialResult.model_validate(
        {
            "outcome": _OUTCOMES[decision.verdict],
            "reasons": [asdict(reason) for reason in decision.reasons],
            "sensitivity": decision.sensitivity,
            "kept": None if decision.verdict == "reject" else decision.fields,
        }
    )
