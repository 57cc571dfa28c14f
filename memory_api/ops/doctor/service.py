"""Run every check. Each runs whatever the others find."""

import difflib
import os
import traceback
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from functools import partial

from memory_api.core.clock import Clock, system_clock
from memory_api.core.errors import SetupError
from memory_api.core.settings import Settings, load_settings
from memory_api.core.telemetry import require_extra
from memory_api.ops.doctor import clocks, database, keys, ledgers, models
from memory_api.ops.doctor.database import Patient
from memory_api.store.maintenance import probes
from memory_api.store.maintenance.inspection import Finding

_PREFIX = "MEMSTEWARD_"


def examine(clock: Clock = system_clock) -> Iterator[Finding]:
    try:
        settings = load_settings()
    except SetupError as error:
        yield Finding("settings", "failure", str(error), "Mend it, for the other checks to run.")
        return
    yield from _guarded("settings", partial(_settings, settings))
    with ExitStack() as stack:
        patient = Patient(settings)
        yield from _guarded("database", partial(database.reach, patient, stack))
        for name, check in (
            ("database", database.check),
            ("schema", database.check_schema),
            (ledgers.NAME, ledgers.check),
            (keys.NAME, keys.check),
            (models.NAME, models.check),
            (clocks.NAME, partial(clocks.check, clock=clock)),
        ):
            yield from _guarded(name, partial(check, patient))


def _guarded(name: str, check: Callable[[], Iterable[Finding]]) -> Iterator[Finding]:
    try:
        yield from check()
    except SetupError as error:
        fault, _, mend = str(error).rpartition(": ")  # Each such message ends with its way out.
        if fault:
            yield Finding(name, "failure", f"{fault}.", mend[:1].upper() + mend[1:])
        else:
            yield Finding(name, "failure", mend, "Correct that setting.")
    except Exception as error:
        if probes.is_for_lack_of_rights(error):
            detail = "This login may not read memsteward's tables."
            yield Finding(name, "failure", detail, "Log in as their owner.")
            return
        # Not its message, which may quote a secret.
        where = traceback.extract_tb(error.__traceback__)[-1].name
        detail = f"The check failed with {type(error).__name__}, in {where}."
        yield Finding(name, "failure", detail, "Mend the other failures, and run this again.")


def _settings(settings: Settings) -> Iterator[Finding]:
    require_extra(settings)
    known = [name.upper() for name in Settings.model_fields]
    given = {name.removeprefix(_PREFIX) for name in os.environ if name.startswith(_PREFIX)}
    misspelt = [
        Finding("settings", "warning", f"{_PREFIX}{name} is ignored.", f"Write {_PREFIX}{meant}.")
        for name in sorted(given - set(known))
        for meant in difflib.get_close_matches(name, known, 1, cutoff=0.85)
    ]
    yield from misspelt or [Finding("settings", "ok", "They are valid.")]
