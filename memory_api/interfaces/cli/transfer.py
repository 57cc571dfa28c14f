"""Commands that move data out and back: export, backup and restore."""

import json
import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer

from memory_api.core.errors import SetupError
from memory_api.core.files import written_atomically
from memory_api.core.ids import DEFAULT_TENANT
from memory_api.interfaces.cli.common import TenantName, opened, progress


def export(
    owner: Annotated[str, typer.Option(help="Whose data, such as user:alice.")],
    tenant: TenantName = DEFAULT_TENANT,
    output: Annotated[
        Path | None, typer.Option(dir_okay=False, help="Written whole or not at all.")
    ] = None,
    held: Annotated[bool, typer.Option("--held", help="Add what a hold keeps hidden.")] = False,
) -> None:
    """Write all that is kept for one owner, as JSON Lines."""
    from memory_api.governance.export import service as exports
    from memory_api.ops.output_files import require_fit_for_output
    from memory_api.store.caller import Caller

    with opened() as services:
        caller = Caller.service(services.tenant_named(tenant))
        try:
            if output:
                require_fit_for_output(services.settings, output)
            with written_atomically(output) if output else nullcontext(sys.stdout.buffer) as file:
                for chunk in exports.export(services, caller, owner, held=held):
                    file.write(chunk)
        except OSError as error:
            where = output or "The output"
            raise SetupError(f"{where} cannot be written ({error.strerror}).") from None
    end = json.loads(chunk)
    typer.echo(f"Exported {sum(end['counts'].values())} records.", err=True)
    if end["damaged"]:
        raise SetupError(f"{end['damaged']} records are damaged, and were left out.")


_DATA = typer.Option("--data", help="The data file: ciphertext without keys.")
_KEYS = typer.Option("--keys", help="The key file: keep only the newest.")

_OLDER_KEYS = (
    "The key file is older than the data file, so what was written or changed in between is among "
    "them. If there is a newer key file, restore again with it, into an empty database."
)


def backup(
    data: Annotated[Path | None, _DATA] = None, keys: Annotated[Path | None, _KEYS] = None
) -> None:
    """Write a data file, a key file or both, from one snapshot."""
    from memory_api.ops.backups.write import back_up

    if not data and not keys:
        raise SetupError("Say what to write: --data FILE, --keys FILE or both.")
    with opened() as services:
        back_up(services, data=data, keys=keys, progress=progress)
    for path in filter(None, (data, keys)):
        typer.echo(f"Wrote {path} ({path.stat().st_size:,} bytes).")


def restore(data: Annotated[Path, _DATA], keys: Annotated[Path, _KEYS]) -> None:
    """Restore into an empty database, with the server stopped. If interrupted, run it again."""
    from memory_api.core.settings import load_settings
    from memory_api.ops.backups import restore as restoring

    done = restoring.restore(load_settings(), data, keys, progress=progress)
    typer.echo(f"Restored. Tenants: {done.tenants}. Memories indexed: {done.indexed:,}.")
    if done.began_ledger:
        typer.echo("The home had no ledger, so a new one was begun from the key file's copy.")
    typer.echo(f"Ledger entries replayed: {done.replayed:,}.")
    by_type = ", ".join(f"{name}: {count:,}" for name, count in sorted(done.keyless.items()))
    typer.echo(
        f"Records that had no key, and were left out: {done.keyless.total():,}"
        + (f" ({by_type})." if by_type else ".")
    )
    if done.derived:
        typer.echo(f"Records left out because they were made from those: {done.derived:,}.")
    if done.keyless_tenants:
        typer.echo(f"Tenants that had no key, and were left out: {done.keyless_tenants}.")
    if done.keys_are_older and (done.keyless or done.keyless_tenants):
        typer.echo(_OLDER_KEYS)
