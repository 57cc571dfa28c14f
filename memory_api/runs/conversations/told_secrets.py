"""Know a conversation's latest secrets again in a later call, by keyed hashes kept with its run.

Each caller has a key of its own. Otherwise one could send guesses, and see which is redacted.
Whatever knows a secret again also confirms a guess at it, so each hash goes after a while.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

from memory_api.store.tables.runs import Run
from memory_api.store.transaction import Transaction
from retention.fingerprints import keyed
from retention.json_text import Range

_MOST = 20
_KEPT = timedelta(days=7)  # Any sooner, and a chat that goes on after a weekend would store one.
_HASH_DIGITS = 8
_HEAD = 128  # Hashed at each word of a text, so a private key's whole length would cost too much.
_PLACE = "told secrets"
_STARTS = re.compile(r"(?<![0-9A-Za-z])(?=\S)")
_ENDS = re.compile(r"(?<=\S)(?![0-9A-Za-z])")


class ToldSecrets:
    def __init__(self, tx: Transaction, run: Run) -> None:
        self._keys, self._now, grant = tx.keys, int(tx.now.timestamp()), tx.caller.grant
        teller = (grant.principal, grant.in_model_hands)
        self._key = self._keys.digest(_PLACE, run.space, run.external_hash, *teller)
        # Sealed, since a length tells much about a password.
        kept = self._keys.unseal_setting(run.told_secrets, _PLACE) if run.told_secrets else ()
        self._ends = {(length, hashed): end for length, hashed, end in kept if end > self._now}

    def __bool__(self) -> bool:
        return bool(self._ends)

    def found_in(self, text: str) -> Iterator[Range]:
        if not (lengths := {length for length, _ in self._ends}):
            return
        for start in map(re.Match.start, _STARTS.finditer(text)):
            for end in (start + length for length in lengths):
                is_word = end <= len(text) and _ENDS.match(text, end)
                if is_word and self._mark(text, start, end) in self._ends:
                    yield start, end

    def columns_with(self, secrets: Iterable[str]) -> dict[str, Any]:
        """The run's, once it has been told these too."""
        marks = (self._mark(secret, 0, len(secret)) for secret in secrets)
        added = dict.fromkeys(marks, self._now + int(_KEPT.total_seconds()))
        earlier = {mark: end for mark, end in self._ends.items() if mark not in added}
        kept = [(*mark, end) for mark, end in (earlier | added).items()][-_MOST:]
        if not kept:
            return {"told_secrets": None, "told_until": None}
        return {
            "told_secrets": self._keys.seal_setting(kept, _PLACE),
            "told_until": datetime.fromtimestamp(min(end for *_, end in kept), UTC),
        }

    def _mark(self, text: str, start: int, end: int) -> tuple[int, str]:
        head = text[start : min(end, start + _HEAD)].lower()
        return end - start, keyed(self._key, head)[:_HASH_DIGITS]


def drop_old(tx: Transaction, runs: Sequence[Run]) -> Counter[str]:
    """A step of the sweeper."""
    for run in runs:
        tx.update(run, **ToldSecrets(tx, run).columns_with(()))
    return Counter()
