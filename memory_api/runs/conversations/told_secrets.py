"""Know a conversation's latest secrets again in a later call, by keyed hashes kept with its run.

Each caller has a key of its own. Otherwise one could send guesses, and see which is redacted.
"""

import re
from collections.abc import Iterable, Iterator

from memory_api.store.caller import Caller
from memory_api.store.tables.runs import Run
from retention.fingerprints import keyed
from retention.json_text import Range

_MOST = 20
_HASH_DIGITS = 8
_HEAD = 128  # Hashed at each word of a text, so a private key's whole length would cost too much.
_PLACE = "told secrets"
_STARTS = re.compile(r"(?<![0-9A-Za-z])(?=\S)")
_ENDS = re.compile(r"(?<=\S)(?![0-9A-Za-z])")


class ToldSecrets:
    def __init__(self, caller: Caller, run: Run) -> None:
        self._keys, grant = caller.tenant.keys, caller.grant
        teller = (grant.principal, grant.in_model_hands)
        self._key = self._keys.digest(_PLACE, run.space, run.external_hash, *teller)
        # Sealed, since a length tells much about a password.
        kept = self._keys.unseal_setting(run.told_secrets, _PLACE) if run.told_secrets else ()
        self._marks: list[tuple[int, str]] = [(length, hashed) for length, hashed in kept]

    def __bool__(self) -> bool:
        return bool(self._marks)

    def found_in(self, text: str) -> Iterator[Range]:
        if not (marks := set(self._marks)):
            return
        lengths = {length for length, _ in marks}
        for start in map(re.Match.start, _STARTS.finditer(text)):
            for end in (start + length for length in lengths):
                is_word = end <= len(text) and _ENDS.match(text, end)
                if is_word and self._mark(text, start, end) in marks:
                    yield start, end

    def lacks_any(self, secrets: Iterable[str]) -> bool:
        return any(self._mark(secret, 0, len(secret)) not in self._marks for secret in secrets)

    def sealed_with(self, secrets: Iterable[str]) -> bytes | None:
        """The run's column, once it has been told these too."""
        added = dict.fromkeys(self._mark(secret, 0, len(secret)) for secret in secrets)
        marks = [*(mark for mark in self._marks if mark not in added), *added][-_MOST:]
        return self._keys.seal_setting(marks, _PLACE) if marks else None

    def _mark(self, text: str, start: int, end: int) -> tuple[int, str]:
        head = text[start : min(end, start + _HEAD)].lower()
        return end - start, keyed(self._key, head)[:_HASH_DIGITS]
