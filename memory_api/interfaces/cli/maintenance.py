"""Commands that maintain a deployment: its jobs, database, index and ledger."""

import json
import signal
from typing import Annotated

import typer

from memory_api.core.errors import SetupError
from memory_api.interfaces.cli.common import AsJson, opened, progress


def scrub(
    everything: Annotated[
        bool, typer.Option("--all", help="Rewrite every partition, and the memories' tables.")
    ] = False,
    strict: Annotated[
        bool, typer.Option("--strict", help="Exit with 1 if the host keeps erased rows anywhere.")
    ] = False,
) -> None:
    """Remove erased vectors, terms and keys from the database's files and WAL."""
    from memory_api.ops import conversion
    from memory_api.ops import scrub as scrubbing

    with opened() as services:
        is_converted = conversion.convert(services)
        result = scrubbing.scrub(services, everything=everything)
    if not is_converted:
        result.obstacles.append("Data of release 0.1.0 is still in the clear: see the log above.")
    rewritten = f"Partitions rewritten: {len(result.rewritten)}."
    left = [f"{copy.what} {copy.mend}" for copy in result.left]
    if result.obstacles or (strict and left):
        lines = [f"The scrub is incomplete. {rewritten}", *result.obstacles, *left]
        typer.echo("\n  ".join(lines), err=True)
        raise typer.Exit(1)
    if left:
        lines = [f"Scrubbed as far as the host allows. {rewritten} What is left:", *left]
        typer.echo("\n  ".join(lines))
    elif result.cleared_log:
        typer.echo(f"Scrubbed. {rewritten} Old WAL is removed.")
    else:
        typer.echo("Nothing has been deleted since the last scrub.")


def download_models() -> None:
    """Fetch the configured models now, as when building an image. It needs no database."""
    from memory_api.core.settings import load_settings
    from memory_api.ops import models

    typer.echo(f"Ready: {', '.join(models.download(load_settings()))}.")


def reindex() -> None:
    """Embed every memory with the model now configured. If interrupted, run it again."""
    from memory_api.ops.reindex import service as reindexing

    with opened() as services:
        indexed = reindexing.reindex(services, progress)
    typer.echo(
        f"The index now uses {services.embedder.name}. Revisions embedded: {indexed:,}. "
        "Restart any server that has another model."
    )


def sweep(
    tenant: Annotated[str | None, typer.Option(help="Sweep only this tenant.")] = None,
    as_json: AsJson = False,
) -> None:
    """Make one retention pass now: destroy what has expired, and finish deferred work."""
    from memory_api.governance.retention import sweeper
    from memory_api.ops import conversion

    with opened() as services:
        report = sweeper.sweep(
            services, only=None if tenant is None else services.tenant_named(tenant).id
        )
        if tenant is None and not conversion.convert(services):
            report.failures += 1
    counts = dict(sorted(report.counts.items()))
    if as_json:
        typer.echo(json.dumps({"counts": counts, "failures": report.failures}))
    else:
        lines = [f"{name.replace('_', ' ')}: {count}" for name, count in counts.items()]
        typer.echo("\n".join(lines) or "Nothing was swept.")
    if report.failures:
        raise SetupError(f"{report.failures} parts of the sweep failed: see the log above.")


def worker() -> None:
    """Run the background jobs in this process, until it is stopped."""
    from memory_api.ops.worker import working

    with opened() as services, working(services):
        typer.echo("memsteward is running its background jobs")
        while True:
            signal.pause()


db = typer.Typer(help="The embedded database.", no_args_is_help=True)


def migrate(
    citus: Annotated[
        bool, typer.Option("--citus", help="Distribute the owners' tables over a Citus cluster.")
    ] = False,
) -> None:
    """Bring the database up to this release, without serving."""
    from memory_api.ops.database import distribute

    with opened() as services:
        typer.echo("The database is up to date.")
        if citus:
            typer.echo(f"Tables distributed now: {len(distribute(services))}.")


@db.command()
def url() -> None:
    """Print a superuser URL for psql and pg_dump. A stopped database is started and left up."""
    from memory_api.core.settings import load_settings
    from memory_api.db import embedded

    settings = load_settings()
    if settings.database_url:
        raise SetupError("There is no embedded database, since MEMSTEWARD_DATABASE_URL is set.")
    typer.echo(embedded.start_detached(settings.home))


@db.command()
def stop() -> None:
    """Stop a database that `db url` left running."""
    from memory_api.core.settings import load_settings
    from memory_api.db import embedded

    embedded.stop(load_settings().home)


ledger = typer.Typer(help="The erasure ledger.", no_args_is_help=True)


@ledger.command()
def reset() -> None:
    """Go on after the ledger was lost or damaged, keeping the entries that are intact.

    What the lost entries erased, revoked or held is no longer protected against a restore.
    """
    from memory_api.core.settings import load_settings
    from memory_api.ops import ledger_reset as resetting

    kept, lost = resetting.reset(load_settings())
    typer.echo(f"Began a new ledger. Entries kept: {kept}. Damaged lines dropped: {lost}.")
    typer.echo(
        "Restoring a dump or snapshot from before now can undo the erasures, purges, revocations, "
        "tightened labels and holds whose entries were lost. If this database was itself just "
        "restored, repeat them. Then take new backups and destroy the old dumps."
    )


@ledger.command()
def move(
    place: Annotated[str, typer.Argument(help="s3://bucket/prefix, or a folder.")],
) -> None:
    """Move the ledger, the audit checkpoints and a wrapped master key. Safe to run again.

    Servers that still name the old place answer 503 from then on.
    """
    from memory_api.core.settings import load_settings
    from memory_api.ops import ledger_move

    named = ledger_move.place_named(place)
    was_copied = ledger_move.move(load_settings(), named)
    setting = f"MEMSTEWARD_LEDGER_URL={named}"
    if not isinstance(named, str):
        setting = f"MEMSTEWARD_LEDGER_DIR={named} and no MEMSTEWARD_LEDGER_URL"
    typer.echo(f"The ledger {'has been' if was_copied else 'was already'} moved to {named}.")
    typer.echo(f"Restart every server and worker with {setting}.")
