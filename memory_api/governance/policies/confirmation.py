"""Refuse a retention policy that would destroy data soon, until the admin confirms it."""

from memory_api.core.errors import Conflict
from memory_api.governance.policies.schemas import RetentionImpact
from retention.rules import DURATIONS
from retention.schedule import Schedule

_MOST_IN_DETAIL = 10


class WouldDestroy(Conflict):
    code = "would_destroy"


class WouldArchive(Conflict):
    code = "would_archive"


def require_harmless(schedule: Schedule, impact: RetentionImpact) -> None:
    if not impact.would_destroy:
        return
    durations = [
        {"rule": rule.name, "field": field, "duration": written[field], "words": span.in_words()}
        for rule, written in zip(schedule.rules, schedule.document["rules"], strict=True)
        for field in DURATIONS
        if (span := getattr(rule, field))
    ]
    suspect_first = sorted(durations, key=lambda d: d["rule"] not in impact.short_lived_rules)
    spelled = "; ".join(
        "{rule}: {field} {duration} is {words}".format(**duration)
        for duration in suspect_first[:_MOST_IN_DETAIL]
    )
    harms = ["gives memories a life under a day"] if impact.short_lived_rules else []
    if count := impact.expire_within_a_day:
        harms.append(f"would expire {count} of the stored records within 24 hours")
    raise WouldDestroy(
        f"Nothing was changed: this policy {' and '.join(harms)} ({spelled}). "
        "If that is meant, put it again with `confirm=true`.",
        durations=durations,
        **impact.model_dump(exclude={"dry_run"}),
    )
