"""What stands in for an external id, action key or record name that held erased words.

Such a row is found by a keyed hash of its name. The alias carries that hash, so the old name and
the alias both lead to the row. A keyed check ties the alias to its prefix and its place.
"""

import re
from base64 import b32decode, b32encode
from typing import Any
from urllib.parse import unquote

from memory_api.core.crypto.tenant_keys import TenantKeys
from retention.quotes import MARKER

_CHECK_BYTES = 3
_ALIAS = re.compile(rf"(.*){re.escape(MARKER)} ((?:[a-z2-7]{{8}})+)", re.DOTALL)


def make(keys: TenantKeys, place: Any, prefix: str, hashes: bytes) -> str:
    # Base 32 needs a multiple of five bytes, or it would add padding.
    size = _CHECK_BYTES + -(len(hashes) + _CHECK_BYTES) % 5
    check = keys.digest("alias", place, unquote(prefix), hashes.hex())[:size]
    return f"{prefix}{MARKER} {b32encode(hashes + check).decode().lower()}"


def hashes_in(keys: TenantKeys, place: Any, name: str, size: int) -> bytes | None:
    """None for an ordinary name. An adapter may have percent-encoded the alias."""
    if found := _ALIAS.fullmatch(name) or _ALIAS.fullmatch(unquote(name)):
        hashes = b32decode(found[2].upper())[:size]
        if len(hashes) == size and make(keys, place, found[1], hashes) == found[0]:
            return hashes
    return None
