"""Small results that are dear to work out, kept in the process under keys that hold no content."""

from typing import TypeVar

_Key = TypeVar("_Key")
_Value = TypeVar("_Value")


class Memo(dict[_Key, _Value]):
    """It starts afresh when full, which needs no lock and no bookkeeping on a hit."""

    def __init__(self, size: int) -> None:
        self._size = size

    def keep(self, key: _Key, value: _Value) -> _Value:
        if len(self) >= self._size:
            self.clear()
        self[key] = value
        return value
