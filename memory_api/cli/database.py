import typer

from memory_api.cli.opening import opened
from memory_api.errors import SetupError

app = typer.Typer(help="The embedded database.", no_args_is_help=True)


def migrate() -> None:
    """Bring the database up to this release, without serving."""
    with opened():
        typer.echo("The database is up to date.")


@app.command()
def url() -> None:
    """Print a superuser URL for psql and pg_dump. A stopped database is started and left up."""
    from memory_api import embedded
    from memory_api.settings import load_settings

    settings = load_settings()
    if settings.database_url:
        raise SetupError("There is no embedded database, since MEMSTEWARD_DATABASE_URL is set.")
    typer.echo(embedded.start_detached(settings.home))


@app.command()
def stop() -> None:
    """Stop a database that `db url` left running."""
    from memory_api import embedded
    from memory_api.settings import load_settings

    embedded.stop(load_settings().home)
