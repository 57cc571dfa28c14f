"""The command that checks a deployment."""

import json
import logging

import typer

from memory_api.core.errors import SetupError
from memory_api.interfaces.cli.common import AsJson


def doctor(as_json: AsJson = False) -> None:
    """Check the database, the ledger, the key, the model and the clock. Changes nothing."""
    from memory_api.ops.doctor.service import examine

    logging.basicConfig(handlers=[logging.NullHandler()])  # The findings say it all.
    findings = []
    for finding in examine():
        findings.append(finding)
        if not as_json:
            typer.echo(f"{finding.status:<8} {finding.name}: {finding.detail}")
            if finding.mend:
                typer.echo(f"{'':<8} Mend: {finding.mend}")
    if as_json:
        typer.echo(json.dumps({"checks": [finding._asdict() for finding in findings]}))
    if failed := dict.fromkeys(each.name for each in findings if each.status == "failure"):
        raise SetupError(f"These checks failed: {', '.join(failed)}.")
