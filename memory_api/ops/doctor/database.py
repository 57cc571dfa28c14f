"""Reach the database without creating or migrating it, and check its rights, room and schema."""

import os
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass

from memory_api.core.errors import SetupError
from memory_api.core.files import require_writable
from memory_api.core.settings import Settings
from memory_api.db import embedded, migrations
from memory_api.db.pool import Connection, connect
from memory_api.ops.startup import database_url
from memory_api.store import deployment
from memory_api.store.maintenance import inspection, probes
from memory_api.store.maintenance.inspection import Finding
from memory_api.store.maintenance.restore_check import require_whole_schema
from memory_api.store.tables.keys import DeploymentKey


@dataclass
class Patient:
    """What could be learnt of the database, for the other checks to compare with."""

    settings: Settings
    connection: Connection | None = None
    schema: str | None = None
    key: DeploymentKey | None = None
    is_new: bool = False  # Known to have had no first start.

    @property
    def current(self) -> Connection | None:
        """The connection, if there is a deployment whose tables are as this release has them."""
        return self.connection if self.key and self.schema == migrations.newest_version() else None


def reach(patient: Patient, stack: ExitStack) -> Iterator[Finding]:
    settings = patient.settings
    if not settings.database_url:
        patient.is_new = not os.path.lexists(embedded.data_folder(settings.home))
        try:
            require_writable(settings.home)
        except OSError as error:
            raise SetupError(
                f"The embedded database needs to write to {settings.home} ({error.strerror}): "
                "set MEMSTEWARD_DATABASE_URL, or MEMSTEWARD_HOME to another folder."
            ) from None
        if patient.is_new:
            yield Finding("database", "ok", f"The first start will create it in {settings.home}.")
            return
    url = stack.enter_context(database_url(settings))
    patient.connection = connection = stack.enter_context(connect(url))
    yield Finding("database", "ok", "It answers.")
    patient.schema = migrations.schema_version(connection)
    patient.key = deployment.find_key(connection) if patient.schema else None
    patient.is_new = not patient.key


def check(patient: Patient) -> Iterator[Finding]:
    if not patient.connection:
        return
    if probes.has_room(patient.connection):
        yield Finding("disk", "ok", "The database's disk is not full.")
    else:
        yield Finding("disk", "failure", "The database's disk is full.", "Enlarge it.")
    yield from inspection.inspect(patient.connection)


def check_schema(patient: Patient) -> Iterator[Finding]:
    name, newest = "schema", migrations.newest_version()
    if not patient.connection or not (patient.schema or patient.is_new):
        return
    if not patient.schema:
        yield Finding(name, "ok", "The first start will create the tables.")
    elif patient.schema not in migrations.versions():
        yield Finding(name, "failure", "A newer release has migrated it.", "Upgrade memsteward.")
    elif patient.schema != newest:
        detail = f"It is at version {patient.schema}, and this release's is {newest}."
        yield Finding(name, "warning", detail, "Back up, then run `memsteward migrate` or serve.")
    elif deployment.is_restoring(patient.connection):
        mend = "Wait for it or, if it was interrupted, run `memsteward restore` again."
        yield Finding(name, "failure", "A restore has not finished.", mend)
    else:
        require_whole_schema(patient.connection)
        yield Finding(name, "ok", f"It is up to date, at version {newest}.")
