"""The command's entry point. Commands import the service only when they run, to start quickly."""

import signal
import sys
from importlib import metadata
from typing import Annotated

import typer

from memory_api.core.errors import Problem, SetupError
from memory_api.interfaces.cli import (
    checks,
    doctor,
    imports,
    keys,
    maintenance,
    master_key,
    mcp,
    serve,
    transfer,
)

app = typer.Typer(
    help="Long-term memory for AI agents, with governance.",
    no_args_is_help=True,
    add_completion=False,
    # A traceback with local variables could show content or keys.
    pretty_exceptions_enable=False,
)
app.command()(serve.serve)
app.command()(serve.demo)
app.command()(mcp.mcp)
app.command()(maintenance.migrate)
app.command()(maintenance.download_models)
app.command("import")(imports.import_file)
app.command()(transfer.backup)
app.command()(transfer.restore)
app.command()(maintenance.scrub)
app.command()(maintenance.reindex)
app.command()(checks.drill)
app.command()(doctor.doctor)
app.add_typer(master_key.app, name="master-key")
app.command()(maintenance.sweep)
app.command()(maintenance.worker)
app.add_typer(maintenance.db, name="db")
app.add_typer(maintenance.ledger, name="ledger")
app.add_typer(keys.tenants, name="tenants")
app.add_typer(keys.app, name="keys")
app.command()(transfer.export)
app.add_typer(checks.audit, name="audit")
app.add_typer(checks.receipt, name="receipt")


def _print_version(asked: bool) -> None:
    if asked:
        typer.echo(f"memsteward {metadata.version('memsteward')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the release.")
    ] = False,
) -> None:
    pass


def main() -> None:
    runs_until_stopped = sys.argv[1:2] in (["serve"], ["worker"])
    # Unwind instead of dying, so that the embedded database is stopped first.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0 if runs_until_stopped else 143))
    try:
        app(prog_name="memsteward")
    except (SetupError, Problem) as error:
        sys.exit(f"memsteward: {error}")
