"""The master key: a file in the home, which wraps every key in the database."""

import base64
import binascii
from contextlib import suppress
from pathlib import Path

from memory_api.errors import SetupError
from memory_api.files import written_atomically
from memory_api.sealing import primitives

_PREFIX = b"memsteward-master-key-1:"


class MasterKey:
    """Reads its file at each use, which is rare, so that no process outlives a rotation."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def create_if_missing(self) -> None:
        line = _PREFIX + base64.b64encode(primitives.new_key()) + b"\n"
        with suppress(FileExistsError), written_atomically(self.path, replace=False) as file:
            file.write(line)

    def wrap(self, key: bytes, place: bytes) -> bytes:
        return primitives.seal(self._read(), key, place)

    def unwrap(self, wrapped: bytes, place: bytes) -> bytes:
        try:
            return primitives.unseal(self._read(), wrapped, place)
        except primitives.BrokenSeal:
            raise SetupError(
                f"{self.path} is not the master key of this database: put the right one back."
            ) from None

    def _read(self) -> bytes:
        try:
            line = self.path.read_bytes().strip()
        except OSError as error:
            raise SetupError(
                f"The master key {self.path} cannot be read ({error.strerror}): "
                "put back the one that this database was created with."
            ) from None
        with suppress(binascii.Error):
            key = base64.b64decode(line.removeprefix(_PREFIX), validate=True)
            if line.startswith(_PREFIX) and len(key) == primitives.KEY_BYTES:
                return key
        raise SetupError(f"{self.path} is not a master key: put the right one back.")
