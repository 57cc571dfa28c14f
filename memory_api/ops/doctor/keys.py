"""Check that the master key can be had, and opens the database."""

import stat
from collections.abc import Iterator

from memory_api.core.crypto.key_source import master_key_of
from memory_api.core.crypto.master_key import KeyFile, MasterKey
from memory_api.core.crypto.wrapped_keys import WrappedKeys
from memory_api.ops.doctor.database import Patient
from memory_api.store import deployment, tenants
from memory_api.store.maintenance.inspection import Finding

NAME = "master key"
_ROTATE = "`memsteward master-key rotate`"


def check(patient: Patient) -> Iterator[Finding]:
    master_key = master_key_of(patient.settings)
    file = KeyFile(patient.settings.master_key_file)
    if patient.is_new and not master_key.exists() and not file.exists():
        master_key.require_creatable()
        yield Finding(NAME, "ok", f"The first start will create {master_key.name}.")
        return
    master_key.keys()
    yield from _against_database(patient, master_key)
    if isinstance(master_key, WrappedKeys) and not master_key.exists():
        master_key.require_creatable()
        yield Finding(NAME, "warning", f"It is still only in {file.name}.", "Start, to wrap it.")
    elif file.exists() and not isinstance(master_key, KeyFile):
        mend = "Delete it, once you have a copy of the key in use."
        yield Finding(NAME, "warning", f"{file.name} is no longer used.", mend)
    elif file.exists() and file.path.stat().st_mode & stat.S_IROTH:
        yield Finding(NAME, "warning", f"Every user may read {file.name}.", "Give it mode 600.")


def _against_database(patient: Patient, master_key: MasterKey) -> Iterator[Finding]:
    name, connection = master_key.name, patient.connection
    if not connection or not patient.key:
        yield Finding(NAME, "ok", f"{name} holds a key. There is no database to try it on.")
        return
    deployment.require_key(connection, master_key)
    if broken := tenants.with_broken_keys(connection, master_key):
        detail = f"It does not open the keys of {len(broken)} tenants, such as {broken[0]}."
        yield Finding(NAME, "failure", detail, "Restore a backup.")
        return
    stored, listed = deployment.key(connection), master_key.keys()
    if len(stored.copies()) > 1:
        yield Finding(NAME, "warning", "A rotation is unfinished.", f"Run {_ROTATE} again.")
    elif len(listed) == 1:
        yield Finding(NAME, "ok", f"{name} opens the database.")
    else:
        position = listed.index(stored.key_in_force(master_key).keys()[0]) + 1
        detail = f"The database needs only key {position} of the {len(listed)} in {name}."
        is_done = position == 1 and patient.settings.master_key
        mend = "Drop the others." if is_done else f"Once every server has them all, run {_ROTATE}."
        yield Finding(NAME, "warning", detail, mend)
