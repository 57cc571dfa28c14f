"""The master key, which wraps every key in the database: in a file, or given as a setting.

Wherever it is kept, it is a list, newest first. It has several keys only around a rotation.
"""

import base64
import binascii
import os
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from memory_api.core.crypto import primitives
from memory_api.core.errors import SetupError, Unavailable
from memory_api.core.files import remove_drafts, require_writable, written_atomically

_PREFIX = b"memsteward-master-key-1:"
_OTHER_SOURCES = "set MEMSTEWARD_MASTER_KEY or MEMSTEWARD_KMS_KEY"


class KeyUnusable(SetupError):
    """The master key cannot be had, or is wrong. The message is for the operator."""


class WrongMasterKey(KeyUnusable):
    """There is a master key, but not the one that something was wrapped with."""


class KeyRefusal(Unavailable):
    """This server's master key is missing or not the database's. Tell the operator."""

    code = "key_unusable"


@contextmanager
def refusing_if_unusable() -> Iterator[None]:
    """For a request, whose reply must not say where the key is kept."""
    try:
        yield
    except KeyUnusable as error:
        raise KeyRefusal from error


class MasterKey(ABC):
    name: str  # Where it is kept, for messages.

    @abstractmethod
    def keys(self) -> Sequence[bytes]:
        """Newest first."""

    @abstractmethod
    def exists(self) -> bool: ...

    @abstractmethod
    def create_if_missing(self) -> None: ...

    @abstractmethod
    def require_creatable(self) -> None:
        """Raises as `create_if_missing` would, but creates nothing."""

    def wrap(self, key: bytes, place: bytes) -> bytes:
        return primitives.seal(self.keys()[0], key, place)

    def unwrap(self, wrapped: bytes, place: bytes) -> bytes:
        return primitives.unseal(self._opener(wrapped, place), wrapped, place)

    def that_opens(self, wrapped: bytes, place: bytes) -> "MasterKey":
        """The one key of the list that this was wrapped with."""
        return GivenKeys([self._opener(wrapped, place)], self.name)

    def _candidates(self) -> Iterator[bytes]:
        yield from self.keys()

    def _opener(self, wrapped: bytes, place: bytes) -> bytes:
        for key in self._candidates():
            with suppress(primitives.BrokenSeal):
                primitives.unseal(key, wrapped, place)
                return key
        raise WrongMasterKey(
            f"{self.name} is not the master key of this database: put the right one back."
        )


class GivenKeys(MasterKey):
    """A list that the operator keeps, and changes."""

    def __init__(self, keys: Sequence[bytes], name: str) -> None:
        self._keys, self.name = keys, name

    @classmethod
    def parse(cls, text: str, name: str) -> "GivenKeys":
        """Lines of a key file, or bare base64, with commas or white space between them."""
        words = text.encode(errors="replace").replace(b",", b" ").split() or [b""]
        keys = []
        for position, word in enumerate(words, 1):
            if (key := _decoded(word)) is None:
                raise KeyUnusable(
                    f"Key {position} of {len(words)} in {name} is not a master key: give what "
                    "`master.key` holds or `memsteward master-key new` prints, without quotes."
                )
            keys.append(key)
        return cls(list(dict.fromkeys(keys)), name)

    def keys(self) -> Sequence[bytes]:
        return self._keys

    def exists(self) -> bool:
        return True

    def create_if_missing(self) -> None:
        pass

    def require_creatable(self) -> None:
        pass


class KeptKeys(MasterKey):
    """A list that memsteward keeps, so that a rotation can change it."""

    @abstractmethod
    def add_new_key(self) -> None:
        """From now on a new key is the newest. The earlier ones still unwrap."""

    @abstractmethod
    def destroy_earlier_keys(self) -> None: ...


class KeyFile(KeptKeys):
    """Reads its file at each use, which is rare, so that no process outlives a rotation."""

    def __init__(self, path: Path) -> None:
        self.path, self.name = path, str(path)

    def keys(self) -> Sequence[bytes]:
        try:
            lines = self.path.read_bytes().split()
        except OSError as error:
            raise KeyUnusable(
                f"The master key {self.path} cannot be read ({error.strerror}): "
                f"put back the one that this database was created with, or {_OTHER_SOURCES}."
            ) from None
        keys = [key for line in lines if line.startswith(_PREFIX) and (key := _decoded(line))]
        if not keys or len(keys) != len(lines):
            raise KeyUnusable(f"{self.path} is not a master key: put the right one back.")
        return keys

    def exists(self) -> bool:
        return os.path.lexists(self.path)  # Unlike pathlib, it survives a folder that is closed.

    def create_if_missing(self) -> None:
        if self.exists():
            return
        with self._creating():
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with suppress(FileExistsError), written_atomically(self.path, replace=False) as file:
                file.write(as_line(primitives.new_key()))

    def require_creatable(self) -> None:
        with self._creating():
            require_writable(self.path.parent)

    @contextmanager
    def _creating(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise KeyUnusable(
                f"The master key {self.path} cannot be written ({error.strerror}): "
                f"{_OTHER_SOURCES}, or set MEMSTEWARD_HOME to a folder that you can write to."
            ) from None

    def add_new_key(self) -> None:
        self._replace([primitives.new_key(), *self.keys()])

    def destroy_earlier_keys(self) -> None:
        self._replace(self.keys()[:1])

    def _replace(self, keys: Sequence[bytes]) -> None:
        # Replacing a link would leave the old key where it points.
        path = self.path.resolve()
        try:
            replace_key_file(path, b"".join(map(as_line, keys)))
        except OSError as error:
            raise SetupError(
                f"The master key {path} cannot be replaced ({error.strerror}): "
                "make its folder writable, and run the command again."
            ) from None


def replace_key_file(path: Path, content: bytes) -> None:
    before = path.stat()
    remove_drafts(path)
    with written_atomically(path) as file:
        # Run by root, this must not lock out the account that serves.
        if before.st_uid != os.geteuid():
            os.fchown(file.fileno(), before.st_uid, before.st_gid)
        file.write(content)


def as_line(key: bytes) -> bytes:
    return _PREFIX + base64.b64encode(key) + b"\n"


def _decoded(word: bytes) -> bytes | None:
    with suppress(binascii.Error):
        key = base64.b64decode(word.removeprefix(_PREFIX), validate=True)
        if len(key) == primitives.KEY_BYTES:
            return key
    return None
