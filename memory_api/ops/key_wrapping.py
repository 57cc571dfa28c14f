"""Put a master key that the operator has kept under KMS."""

from memory_api.core.crypto.key_source import master_key_of
from memory_api.core.crypto.master_key import GivenKeys
from memory_api.core.crypto.wrapped_keys import WrappedKeys
from memory_api.core.errors import SetupError
from memory_api.core.settings import Settings
from memory_api.db.pool import connect
from memory_api.ops.startup import database_url, has_deployment
from memory_api.store import deployment


def wrap(settings: Settings, text: str) -> str:
    """Returns where the wrapped key is. It never replaces one."""
    wrapped = master_key_of(settings)
    if not isinstance(wrapped, WrappedKeys):
        raise SetupError("There is no KMS key to wrap it with: set MEMSTEWARD_KMS_KEY.")
    given = GivenKeys.parse(text, "the input")
    if has_deployment(settings):
        with database_url(settings) as url, connect(url) as connection:
            deployment.require_key(connection, given)
    wrapped.store(given.keys())
    if wrapped.keys() != given.keys():
        raise SetupError(f"{wrapped.name} already holds another key, and is left as it is.")
    return wrapped.name
