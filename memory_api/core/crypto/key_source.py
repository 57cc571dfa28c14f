"""Choose where the master key comes from."""

from memory_api.core.bucket import Bucket
from memory_api.core.crypto.master_key import GivenKeys, KeyFile, MasterKey
from memory_api.core.crypto.wrapped_keys import Folder, WrappedKeys
from memory_api.core.errors import SetupError
from memory_api.core.kms import KmsKey
from memory_api.core.settings import MASTER_KEY_VARIABLE, Settings


def master_key_of(settings: Settings) -> MasterKey:
    """Reads nothing yet."""
    if settings.master_key and settings.kms_key:
        raise SetupError(
            f"{MASTER_KEY_VARIABLE} and MEMSTEWARD_KMS_KEY are both set: keep one. To move to KMS, "
            "unset the first, and pass its value to `memsteward master-key wrap`."
        )
    if settings.master_key:
        return GivenKeys.parse(settings.master_key.get_secret_value(), MASTER_KEY_VARIABLE)
    file = KeyFile(settings.master_key_file)
    if not settings.kms_key:
        return file
    kms_keys = [KmsKey(name) for name in settings.kms_key.replace(",", " ").split() or [""]]
    place = Bucket(settings.ledger_url) if settings.ledger_url else Folder(settings.ledger_folder)
    return WrappedKeys(kms_keys, place, file)
