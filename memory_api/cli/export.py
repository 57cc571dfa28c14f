import json
import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer

from memory_api.cli.opening import TenantName, opened
from memory_api.errors import SetupError
from memory_api.files import written_atomically
from memory_api.identity.default_tenant import DEFAULT_TENANT


def export(
    owner: Annotated[str, typer.Option(help="Whose data, such as user:alice.")],
    tenant: TenantName = DEFAULT_TENANT,
    output: Annotated[
        Path | None, typer.Option(dir_okay=False, help="Written whole or not at all.")
    ] = None,
    held: Annotated[bool, typer.Option("--held", help="Add what a hold keeps hidden.")] = False,
) -> None:
    """Write all that is kept for one owner, as JSON Lines."""
    from memory_api.export import service
    from memory_api.identity.caller import Caller
    from memory_api.outputs import require_fit_for_output

    with opened() as steward:
        caller = Caller.service(steward.tenant_named(tenant))
        try:
            if output:
                require_fit_for_output(steward.settings, output)
            with written_atomically(output) if output else nullcontext(sys.stdout.buffer) as file:
                for chunk in service.export(steward, caller, owner, held=held):
                    file.write(chunk)
        except OSError as error:
            where = output or "The output"
            raise SetupError(f"{where} cannot be written ({error.strerror}).") from None
    end = json.loads(chunk)
    typer.echo(f"Exported {sum(end['counts'].values())} records.", err=True)
    if end["damaged"]:
        raise SetupError(f"{end['damaged']} records are damaged, and were left out.")
