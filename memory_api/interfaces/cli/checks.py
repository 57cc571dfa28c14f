"""Commands that verify the audit log, a receipt, or that erasure works."""

import json
import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from memory_api.core.errors import SetupError
from memory_api.interfaces.cli.common import opened, progress

if TYPE_CHECKING:
    from memory_api.governance.audit.verification import Report

audit = typer.Typer(help="The audit log.", no_args_is_help=True)

_MOST_FAULTS = 20
_WAY_OUT = (
    "If the database was restored, or the ledger replaced, "
    "record that with `memsteward audit acknowledge-gap`."
)


@audit.command("verify")
def verify_audit_log() -> None:
    """Check every tenant's log. Exits 0 only if nothing was edited, removed, moved or inserted."""
    from memory_api.governance.audit import verification

    with opened() as services:
        _conclude(verification.verify_all(services))


@audit.command("acknowledge-gap")
def acknowledge_gap() -> None:
    """Write into the log that entries are missing, as after a restore. Then verify it."""
    from memory_api.governance.audit import gaps, verification

    with opened() as services:
        gaps.acknowledge_all(services)
        _conclude(verification.verify_all(services))


def _conclude(reports: list["Report"]) -> None:
    for report in reports:
        faults, head = report.faults, report.head
        typer.echo(
            f"{report.name or f'tenant {report.tenant_id}, not in the database'}: "
            f"{'FAILED' if faults else 'verified'}, {report.entries} entries, "
            f"head {head.sequence} {head.link.hex()}".rstrip()
        )
        if report.trim_note:
            typer.echo(f"  note: {report.trim_note}")
        for gap in report.acknowledged:
            typer.echo(f"  gap: {gap}")
        for fault in faults[:_MOST_FAULTS]:
            typer.echo(f"  fault: {fault}")
        if len(faults) > _MOST_FAULTS:
            typer.echo(f"  and {len(faults) - _MOST_FAULTS} more faults")
    if any(report.missing or report.lost_checkpoint for report in reports):
        typer.echo(_WAY_OUT, err=True)
    if any(report.faults for report in reports):
        raise typer.Exit(1)
    typer.echo("The audit log holds.")


if TYPE_CHECKING:
    from memory_api.core.crypto.primitives import PublicKey

receipt = typer.Typer(help="Receipts of erasures.", no_args_is_help=True)

_MOST_BYTES = 1024 * 1024


@receipt.command("verify")
def verify_receipt(
    file: Annotated[typer.FileBinaryRead, typer.Argument(help="A receipt, or an erasure's JSON.")],
    public_key: Annotated[
        str | None,
        typer.Option(help="Check offline: a copy of /.well-known/jwks.json, or the `x` in it."),
    ] = None,
) -> None:
    """Check a receipt, and print what it says. Exits 0 only if it holds."""
    from memory_api.erasure import receipts

    keys = [_own_key()] if public_key is None else receipts.public_keys(_contents(public_key))
    claims = receipts.verify(file.read(_MOST_BYTES), keys)
    typer.echo("The receipt holds.", err=True)
    typer.echo(json.dumps(claims, indent=2))


@receipt.command("public-key")
def print_public_key() -> None:
    """Print the key that this home's receipts are checked against."""
    typer.echo(json.dumps({"keys": [_own_key().jwk]}))


def _own_key() -> "PublicKey":
    from memory_api.core.settings import load_settings
    from memory_api.ops.startup import has_deployment

    settings = load_settings()
    if not has_deployment(settings):
        # Opening it would begin a new deployment, whose key has signed nothing.
        raise SetupError(
            f"There is no deployment in {settings.home}: set MEMSTEWARD_HOME, or give --public-key."
        )
    with opened() as services:
        return services.signing_keys.receipts.public


def _contents(file_or_text: str) -> bytes:
    try:
        return Path(file_or_text).read_bytes()
    except OSError:
        return os.fsencode(file_or_text)


_EXTERNAL = "The files of an external database cannot be searched from here."


def drill() -> None:
    """Plant a marker in a throwaway tenant, erase it, and show that every copy is gone."""
    from rich.console import Console
    from rich.table import Table

    from memory_api.interfaces.server import serving_privately
    from memory_api.ops.drill.service import run_drill

    with opened() as services:
        report = run_drill(services, serving_privately, progress)
    table = Table("Place", "Before", "After", box=None, pad_edge=False)
    for finding in report.findings:
        before = "found" if finding.before else "NOT FOUND"
        table.add_row(finding.place, before, "STILL THERE" if finding.after else "gone")
    for place in report.unchecked:
        table.add_row(place, "not checked", "not checked")
    Console(highlight=False).print(table)
    typer.echo()
    for promise, is_kept in report.promises.items():
        typer.echo(f"{promise}: {'yes' if is_kept else 'NO'}")
    if report.unchecked:
        typer.echo(_EXTERNAL)
    for obstacle in report.obstacles:
        typer.echo(f"The scrub was incomplete. {obstacle}")
    for copy in report.left:
        typer.echo(f"Left by the scrub: {copy}")
    if report.failures:
        typer.echo("\nThe drill FAILED.")
        raise typer.Exit(1)
    typer.echo(
        f"\nThe drill passed{', for the places that were checked' * bool(report.unchecked)}."
    )
