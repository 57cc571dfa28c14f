"""Commands that serve: the API, and the demo."""

from contextlib import suppress
from typing import Annotated

import typer

from memory_api.core.errors import Conflict
from memory_api.core.ids import DEFAULT_TENANT
from memory_api.interfaces.cli.common import opened

_FIRST_START = """
The admin key of tenant "{tenant}" is shown only this once:

  {key}

Try it:

  curl {url}/v1/memories -H 'Authorization: Bearer {key}' \\
    -d '{{"owner": "user:alice", "content": "Prefers aisle seats."}}'

Back up {master_key}, apart from the database.
Nothing that is stored can be read without it.
"""


def serve(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535)] = 8750,
    workers: Annotated[
        int | None,
        typer.Option(min=1, help="How many processes serve.", show_default="one for each core"),
    ] = None,
    first_tenant: Annotated[
        bool, typer.Option(help='Create the tenant "default" if need be, and print its admin key.')
    ] = True,
) -> None:
    """Migrate the database, then serve the API."""
    from memory_api.core.logs import configure_logging
    from memory_api.core.settings import load_settings
    from memory_api.core.telemetry import require_extra
    from memory_api.governance.tenants import create_tenant
    from memory_api.interfaces import server
    from memory_api.ops.startup import load_models, open_services

    settings = load_settings()
    configure_logging(settings)
    require_extra(settings)
    with server.listen(host, port) as listener, open_services(settings, adopt=True) as services:
        load_models(services)
        url = server.url_of(listener)
        typer.echo(f"memsteward is serving at {url} (API reference: {url}/docs)")
        typer.echo(f"The console is at {settings.public_url or url}/console")
        if first_tenant:
            with suppress(Conflict):
                key = create_tenant(services, DEFAULT_TENANT).secret
                details = {"url": url, "key": key, "master_key": services.master_key.name}
                typer.echo(_FIRST_START.format(tenant=DEFAULT_TENANT, **details))
        server.serve(services, listener, workers)


def demo(
    keep: Annotated[
        bool, typer.Option("--keep", help="Keep the tenant, with more data, for the console.")
    ] = False,
) -> None:
    """Take a narrated tour, on a throwaway tenant."""
    from memory_api.interfaces.demo.tour import run_demo

    with opened() as services:
        run_demo(services, keep=keep)
