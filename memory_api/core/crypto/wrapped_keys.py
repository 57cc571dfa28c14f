"""The master key, wrapped by KMS and kept beside the ledger, so that no dump holds it."""

import base64
import binascii
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Protocol

from memory_api.core.bucket import Stored
from memory_api.core.crypto import primitives
from memory_api.core.crypto.master_key import (
    GivenKeys,
    KeptKeys,
    KeyFile,
    KeyUnusable,
    as_line,
    replace_key_file,
)
from memory_api.core.errors import SetupError
from memory_api.core.files import written_atomically
from memory_api.core.kms import KmsFailure, KmsKey

FILE_NAME = "master.key.kms"
_PREFIX = b"memsteward-kms-wrapped-key-1:"


class Place(Protocol):
    """A bucket, or a `Folder`."""

    url: str

    def get_stored(self, name: str) -> Stored | None: ...
    def put_if_absent(self, name: str, data: bytes) -> bool: ...
    def put_if_unchanged(self, name: str, data: bytes, version: str) -> bool: ...


class Folder:
    def __init__(self, path: Path) -> None:
        self._path, self.url = path, str(path)

    def get_stored(self, name: str) -> Stored | None:
        with suppress(FileNotFoundError):
            data = (self._path / name).read_bytes()
            return Stored(data, primitives.digest(data).hex())
        return None

    def put_if_absent(self, name: str, data: bytes) -> bool:
        self._path.mkdir(mode=0o700, parents=True, exist_ok=True)
        try:
            with written_atomically(self._path / name, replace=False) as file:
                file.write(data)
        except FileExistsError:
            return False
        return True

    def put_if_unchanged(self, name: str, data: bytes, version: str) -> bool:
        """Not atomic: rotations take turns, and a killed one has no write still on its way."""
        stored = self.get_stored(name)
        if not stored or stored.version != version:
            return False
        replace_key_file((self._path / name).resolve(), data)
        return True


class WrappedKeys(KeptKeys):
    """Stays in memory, and is fetched again only when something does not open, as after a rotation.

    So a running server outlasts an absent KMS or bucket.
    """

    def __init__(self, kms_keys: Sequence[KmsKey], place: Place, earlier: KeyFile) -> None:
        self.name = f"{place.url}/{FILE_NAME}"
        self._kms_keys, self._place = kms_keys, place
        self._earlier = earlier  # Stands in until there is a wrapped key, which it then becomes.
        self._opened: dict[bytes, bytes] = {}  # From each line to its key, newest first.
        self._fetching = threading.Lock()  # Or a slow fetch could put an older list back.

    def keys(self) -> Sequence[bytes]:
        return list(self._opened.values()) or self._fetch()

    def exists(self) -> bool:
        return bool(self._opened or self._stored())

    def create_if_missing(self) -> None:
        if not self.exists():
            self.store(self._earlier.keys() if self._earlier.exists() else [primitives.new_key()])

    def require_creatable(self) -> None:
        self._wrapped(primitives.new_key())

    def store(self, keys: Sequence[bytes]) -> None:
        """Unless there is a wrapped key already, which is then the one to use."""
        content = b"".join(map(self._wrapped, keys))
        with self._explained():
            self._place.put_if_absent(FILE_NAME, content)
        self._fetch()

    def add_new_key(self) -> None:
        stored = self._required()
        self._replace(stored, self._wrapped(primitives.new_key()) + stored.data)

    def destroy_earlier_keys(self) -> None:
        stored = self._required()
        self._replace(stored, stored.data.split()[0] + b"\n")

    def _candidates(self) -> Iterator[bytes]:
        yield from self._opened.values()
        yield from self._fetch()

    def _fetch(self) -> Sequence[bytes]:
        with self._fetching:
            stored = self._stored()
            if not stored and not self._opened and self._earlier.exists():
                return self._earlier.keys()
            lines = (stored or self._required()).data.split() or [b""]
            self._opened = {line: self._opened.get(line) or self._unwrapped(line) for line in lines}
            return list(self._opened.values())

    def _replace(self, stored: Stored, content: bytes) -> None:
        with self._explained():
            if not self._place.put_if_unchanged(FILE_NAME, content, stored.version):
                raise SetupError(f"{self.name} was changed meanwhile: run the command again.")
        self._fetch()

    def _stored(self) -> Stored | None:
        with self._explained():
            return self._place.get_stored(FILE_NAME)

    def _required(self) -> Stored:
        if stored := self._stored():
            return stored
        raise KeyUnusable(
            f"The wrapped master key {self.name} is missing: put your copy back or, to move to "
            "KMS, run `memsteward master-key wrap`."
        )

    def _wrapped(self, key: bytes) -> bytes:
        with self._explained():
            ciphertext = self._kms_keys[0].encrypt(as_line(key))
            self._kms_keys[0].decrypt(ciphertext)  # A role may be allowed only one of the two.
        return _PREFIX + base64.b64encode(ciphertext) + b"\n"

    def _unwrapped(self, line: bytes) -> bytes:
        ciphertext = b""
        with suppress(binascii.Error):
            ciphertext = base64.b64decode(line.removeprefix(_PREFIX), validate=True)
        if not ciphertext or not line.startswith(_PREFIX):
            raise KeyUnusable(f"{self.name} is not a wrapped master key: put your copy back.")
        failures = []
        with self._explained():
            for kms_key in self._kms_keys:
                try:
                    text = kms_key.decrypt(ciphertext).decode(errors="replace")
                except KmsFailure as failure:
                    failures.append(failure)
                else:
                    return GivenKeys.parse(text, self.name).keys()[0]
            raise failures[0]

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise KeyUnusable(
                f"The wrapped master key {self.name} cannot be used ({error.strerror}): set "
                "MEMSTEWARD_LEDGER_DIR or MEMSTEWARD_LEDGER_URL to a place that you can write to."
            ) from None
        except SetupError as error:
            raise KeyUnusable(str(error)) from None
