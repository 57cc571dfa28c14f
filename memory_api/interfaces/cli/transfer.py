"""Commands that move data in and out: import, export, backup and restore."""

import json
import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Literal

import typer

from memory_api.core.errors import SetupError
from memory_api.core.files import written_atomically
from memory_api.core.ids import DEFAULT_TENANT
from memory_api.interfaces.cli.common import AsJson, TenantName, opened, progress


def import_file(
    file: Path,
    owner: Annotated[str, typer.Option(help="Whose memories these become.")],
    tenant: TenantName = DEFAULT_TENANT,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Count, and keep nothing.")] = False,
    date_order: Annotated[
        Literal["day-first", "month-first"] | None,
        typer.Option(help="How to read a date such as 01/02/2026."),
    ] = None,
    encoding: Annotated[str | None, typer.Option(help="If it is not detected.")] = None,
    keep_confirmations: Annotated[
        bool,
        typer.Option("--keep-confirmations", help="Confirm what our own export marks confirmed."),
    ] = False,
    restore_erased: Annotated[
        bool, typer.Option("--restore-erased", help="Also bring back what has been erased.")
    ] = False,
    partial: Annotated[
        bool, typer.Option("--partial", help="Accept our own export without its closing line.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Import a ChatGPT, Claude, mem0, MCP memory, CSV, JSON Lines or memsteward file.

    Repeating an import adds nothing, so run it again to resume.
    """
    from rich.console import Console
    from rich.progress import Progress

    from memory_api.ops.imports.formats import read_items
    from memory_api.ops.imports.items import ImportOptions
    from memory_api.ops.imports.service import Importer
    from memory_api.ops.imports.tally import OUTCOMES
    from memory_api.ops.startup import check_embedder
    from memory_api.store.caller import Caller

    errors = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)
    bar = Progress(console=errors, transient=True, disable=not errors.is_terminal)
    with opened() as services, bar:
        task = bar.add_task("Importing", total=None)
        options = ImportOptions(
            date_order=date_order,
            encoding=encoding,
            partial=partial,
            max_unpacked_bytes=services.settings.max_unpacked_bytes,
            progress=lambda read, total: bar.update(task, completed=read, total=total),
        )
        importer = Importer(
            services,
            Caller.service(services.tenant_named(tenant)),
            owner,
            dry_run=dry_run,
            keep_confirmations=keep_confirmations,
            restore_erased=restore_erased,
            report=lambda place, message: errors.print(f"{place}: {message}"),
        )
        if not dry_run:
            check_embedder(services)
        tally = importer.run(read_items(file, options))

    if len(tally.former_owners) > 1:
        mixed = f"The file names {len(tally.former_owners)} owners. All go to the one given."
        tally.caveats.append(mixed)
        errors.print(mixed)
    counts = {outcome: tally.outcomes[outcome] for outcome in OUTCOMES}
    if as_json:
        notes = {"skipped_for": tally.skipped, "warnings": tally.caveats, "dry_run": dry_run}
        typer.echo(json.dumps(counts | notes))
    else:
        for reason, count in tally.skipped.items():
            typer.echo(f"Skipped {count}: {reason}")
        summary = ", ".join(f"{count} {outcome}" for outcome, count in counts.items())
        typer.echo(f"Dry run, nothing was kept: {summary}" if dry_run else summary)
    raise typer.Exit(1 if counts["broken"] else 0)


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
