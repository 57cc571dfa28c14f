"""The paths that a model may name. Each is only a memory's key, and never reaches a disk."""

import re
import unicodedata
from urllib.parse import unquote

from anthropic.lib.tools import ToolError

ROOT = "/memories"
_LONGEST = 1024


def checked(path: str) -> str:
    """The path's one spelling. One that would leave the root on any system is refused."""
    if len(path) > _LONGEST:
        raise ToolError(f"A path can have at most {_LONGEST} characters.")
    names = [
        name for name in unicodedata.normalize("NFC", path).split("/") if name not in ("", ".")
    ]
    if not path.startswith("/") or names[:1] != [ROOT[1:]]:
        raise ToolError(f"A path must be {ROOT}, or start with {ROOT}/.")
    # An export may be unpacked by a program that decodes names.
    decoded = path
    while (further := unquote(decoded)) != decoded:
        decoded = further
    decoded = unicodedata.normalize("NFKC", decoded)
    if ".." in decoded.split("/") or re.search(r"[\\\x00-\x1f\x7f-\x9f\u2028\u2029]", decoded):
        raise ToolError("A path cannot have `..`, a backslash or a control character.")
    return "/" + "/".join(names)


def is_below(path: str, folder: str) -> bool:
    return path.startswith(folder + "/")
