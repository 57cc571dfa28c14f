"""What identifies a message, in keyed hashes of which none that is stored covers a secret.

A message that had one is found by its outline, and is then compared outside its stored gaps. So no
later policy makes it new.
"""

from collections.abc import Iterable
from functools import cache, cached_property, partial
from uuid import UUID

from memory_api.core.chat_messages import Message, id_of, name_of, origin_of, role_of
from memory_api.core.crypto.tenant_keys import TenantKeys
from memory_api.runs.conversations.gaps import Gaps, Words, each_of
from memory_api.runs.conversations.wording import authors_and_text, said_without
from memory_api.store.tables.conversations import KnownMessage
from policies.detectors import SECRETS

_VALUES = {*SECRETS, "contact"}  # All that a policy can cut out of a text.


class Mark:
    def __init__(self, digest: "_Digests", message: Message) -> None:
        role, self.named_origin = role_of(message), origin_of(message)
        authors, self._said = authors_and_text(message)
        self._message = message
        form = (role, name_of(message), *authors)
        self.outline = digest.outline(*form, len(self._said.split()))
        self._digest = partial(digest.text, self.outline.hex())
        self.text = self._digest(self._said)
        id_ = self.named_origin or id_of(message)
        self.id = digest.id(id_) if id_ else None
        self.is_turn = role not in ("system", "developer")
        self._outside: dict[Gaps, bytes] = {(): self.text}

    @cached_property
    def _words(self) -> Words:
        return Words(self._said)

    def gaps_in(self, redacted: str) -> Gaps:
        """`redacted` is what `said_by` gives, less its secrets."""
        return () if redacted == self._said else self._words.gaps_in(redacted)

    def outside(self, gaps: Gaps) -> bytes:
        """The hash of the rest of its text, or nothing if the gaps do not fit it."""
        if gaps not in self._outside:
            rest = self._words.outside(gaps)
            self._outside[gaps] = self._digest(rest, gaps) if rest else b""
        return self._outside[gaps]

    def detected(self, gaps: Gaps) -> int:
        """How many of them a detector finds in this message alone, whatever the policy is."""
        return sum(gap in self._detected for gap in each_of(gaps))

    @cached_property
    def _detected(self) -> set[Gaps]:
        return set(each_of(self.gaps_in(said_without(self._message, _VALUES))))

    def says(self, row: KnownMessage) -> bool:
        if not row.gaps:
            return self.text == row.text_hash
        return self.outline == row.text_hash and self.outside(tuple(row.gaps)) == row.rest_hash


class _Digests:
    def __init__(self, keys: TenantKeys, space: UUID, conversation: str) -> None:
        self.outline = cache(partial(keys.digest, "message outline", space, conversation))
        self.text = partial(keys.digest, "message")
        self.id = partial(keys.digest, "message id", space, conversation)


def marks_of(
    keys: TenantKeys, space: UUID, conversation: str, messages: Iterable[Message]
) -> list[Mark]:
    return list(map(partial(Mark, _Digests(keys, space, conversation)), messages))
