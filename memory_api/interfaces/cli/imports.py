"""The import command."""

import json
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from memory_api.core.errors import SetupError
from memory_api.core.ids import DEFAULT_TENANT
from memory_api.interfaces.cli.common import AsJson, TenantName, opened

if TYPE_CHECKING:
    from rich.console import Console

    from memory_api.ops.imports.tally import Tally

_SECONDS_BETWEEN_LINES = 10


def import_file(
    file: Annotated[
        str,
        typer.Argument(
            help="A file, a folder, sqlite:FILE, qdrant:FOLDER_OR_URL, chroma:FOLDER_OR_URL or"
            " pinecone:INDEX."
        ),
    ],
    owner: Annotated[str | None, typer.Option(help="Whose memories these become.")] = None,
    owner_field: Annotated[
        str | None, typer.Option(help="In place of --owner: the field that names each row's.")
    ] = None,
    text_field: Annotated[
        str | None, typer.Option(help="The field with the text, if it is not found.")
    ] = None,
    table: Annotated[
        str | None,
        typer.Option(
            "--table", "--collection", "--namespace", help="Which part of a store to read."
        ),
    ] = None,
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
    """Import chats, memories or notes from files, or from another store.

    Repeating an import adds nothing, so run it again to resume.
    """
    from rich.console import Console

    from memory_api.ops.imports.formats import read_items
    from memory_api.ops.imports.items import ImportOptions
    from memory_api.ops.imports.service import Importer
    from memory_api.ops.imports.stores import service as stores
    from memory_api.ops.startup import check_embedder
    from memory_api.store.caller import Caller

    if (owner is None) == (not owner_field):
        raise SetupError("Say whose memories these become: give either --owner or --owner-field.")
    store = stores.named_by(file)
    if table and not store:
        raise SetupError("--table, --collection and --namespace are for a store, not a file.")
    errors = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)
    with opened() as services, _progress(errors) as progress:
        options = ImportOptions(
            date_order=date_order,
            encoding=encoding,
            owner_field=owner_field,
            text_field=text_field,
            table=table,
            partial=partial,
            max_unpacked_bytes=services.settings.max_unpacked_bytes,
            progress=progress,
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
        entries = stores.read_items(*store, options) if store else read_items(Path(file), options)
        if not dry_run:
            check_embedder(services)
        tally = importer.run(entries)

    if owner and len(tally.former_owners) > 1:
        mixed = (
            f"The file names {len(tally.former_owners)} owners. All go to the one given."
            " --owner-field would send each row to its own."
        )
        tally.caveats.append(mixed)
        errors.print(mixed)
    _summarize(tally, dry_run=dry_run, as_json=as_json)
    raise typer.Exit(1 if tally.outcomes["broken"] else 0)


@contextmanager
def _progress(errors: "Console") -> Iterator[Callable[[int, int], None]]:
    """A bar on a terminal, and in a log a line now and then."""
    from rich.progress import Progress

    last = time.monotonic()

    def show(read: int, total: int) -> None:
        nonlocal last
        bar.update(task, completed=read, total=total)
        if bar.disable and total and time.monotonic() - last >= _SECONDS_BETWEEN_LINES:
            last = time.monotonic()
            errors.print(f"Importing: {100 * read // total}% read")

    with Progress(console=errors, transient=True, disable=not errors.is_terminal) as bar:
        task = bar.add_task("Importing", total=None)
        yield show


def _summarize(tally: "Tally", *, dry_run: bool, as_json: bool) -> None:
    from memory_api.ops.imports.tally import OUTCOMES

    counts = {outcome: tally.outcomes[outcome] for outcome in OUTCOMES}
    if as_json:
        notes = {"skipped_for": tally.skipped, "warnings": tally.caveats, "dry_run": dry_run}
        typer.echo(json.dumps(counts | {"statements": tally.statements} | notes))
        return
    for reason, count in tally.skipped.items():
        typer.echo(f"Skipped {count}: {reason}")
    if tally.statements:
        typer.echo(f"Statements picked from longer turns: {tally.statements}")
    summary = ", ".join(f"{count} {outcome}" for outcome, count in counts.items())
    typer.echo(f"Dry run, nothing was kept: {summary}" if dry_run else summary)
