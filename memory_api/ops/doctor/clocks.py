"""Check this machine's clock, by which memories expire and tokens lapse."""

from collections.abc import Iterator

from memory_api.core.clock import Clock
from memory_api.ops.doctor.database import Patient
from memory_api.store import deployment
from memory_api.store.maintenance import probes
from memory_api.store.maintenance.inspection import Finding

NAME = "clock"
_WARNING_SECONDS = 2
_FAILURE_SECONDS = 60  # The most that single sign-on forgives.
_MEND = "Set it by NTP, here and on the database's host."


def check(patient: Patient, clock: Clock) -> Iterator[Finding]:
    if not patient.connection:
        yield Finding(NAME, "ok", f"It says {clock():%F %T} UTC. There is none to compare it with.")
        return
    before, theirs, after = clock(), probes.time_of(patient.connection), clock()
    ahead, behind = (before - theirs).total_seconds(), (theirs - after).total_seconds()
    skew = max(ahead, behind)
    began = deployment.load(connection).created_at if (connection := patient.current) else after
    if skew > _WARNING_SECONDS:
        detail = (
            f"It is {skew:,.0f} seconds {'ahead of' if ahead > 0 else 'behind'} the database's."
        )
        yield Finding(NAME, "failure" if skew > _FAILURE_SECONDS else "warning", detail, _MEND)
    elif (began - after).total_seconds() > _FAILURE_SECONDS:
        detail = f"It says {after:%F %T} UTC, which is before this deployment's first start."
        yield Finding(NAME, "failure", detail, _MEND)
    else:
        yield Finding(NAME, "ok", f"It says {after:%F %T} UTC, as the database's does.")
