"""Commands that make, wrap and replace the master key."""

import sys

import typer

from memory_api.interfaces.cli.common import opened, progress

app = typer.Typer(help="The key that wraps all others.", no_args_is_help=True)

_NEW_BACKUP = """\
Run `memsteward backup --keys FILE`. Earlier key files do not open with the new master key;
     earlier data files restore with the new key file."""
_OLD_COPIES = """\
Destroy your copies of the old master key. Until then, they open older dumps, snapshots and
     key files; after that, none of those can be restored."""
_AFTER_ROTATION = f"""\
Now:
  1. Back up the new {{name}}, apart from the database.
  2. {_NEW_BACKUP}
  3. {_OLD_COPIES}"""
_AFTER_ROTATION_OF_LIST = f"""\
Now:
  1. Keep the first key in {{name}}, and drop the others: the database no longer needs them.
  2. {_NEW_BACKUP}
  3. {_OLD_COPIES}"""
_NOTHING_TO_ROTATE = """\
Nothing was changed: the FIRST key in {name} already wraps everything, so keep it.
If that is the new key, the rotation is finished, and you can drop the others.
If it is the old key, put the new one before it, and run this again."""


@app.command()
def new() -> None:
    """Print a new key for MEMSTEWARD_MASTER_KEY. Nothing is stored or changed."""
    from memory_api.core.crypto import master_key, primitives

    typer.echo(master_key.as_line(primitives.new_key()).decode(), nl=False)


@app.command()
def wrap() -> None:
    """Move to KMS: wrap the master key on standard input, and keep it beside the ledger."""
    from memory_api.core.settings import load_settings
    from memory_api.ops import key_wrapping

    settings = load_settings()
    text = typer.prompt("Master key", hide_input=True) if sys.stdin.isatty() else sys.stdin.read()
    typer.echo(
        f"The wrapped key is {key_wrapping.wrap(settings, text)}. Back it up. Your copies of the "
        "key open the database without KMS until you run `memsteward master-key rotate`."
    )


@app.command()
def rotate() -> None:
    """Replace the master key and rewrap every other. If interrupted, run it again."""
    from memory_api.core.crypto.master_key import KeptKeys
    from memory_api.ops import key_rotation

    with opened() as services:
        done = key_rotation.rotate(services, progress)
    name = services.master_key.name
    if done is None:
        typer.echo(_NOTHING_TO_ROTATE.format(name=name))
        return
    typer.echo(
        f"The master key is replaced. Tenants: {done.tenants}. Record keys: {done.record_keys}."
    )
    if done.damaged_keys:
        typer.echo(f"Record keys that were already damaged: {done.damaged_keys}.", err=True)
    is_kept = isinstance(services.master_key, KeptKeys)
    typer.echo((_AFTER_ROTATION if is_kept else _AFTER_ROTATION_OF_LIST).format(name=name))
