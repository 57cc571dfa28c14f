"""Read the events feed, and delete the copies that it names."""

import logging
import time
from collections import defaultdict
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from threading import Event as Signal

from memsteward.client import Client
from memsteward.copies import progress
from memsteward.copies.base import Copies
from memsteward.copies.originals import MEMORY_ID, look_up
from memsteward.copies.progress import Progress
from memsteward.errors import Forbidden, Gone, Invalid, Unauthenticated
from memsteward.models import Event, Reply
from memsteward.plans import Call, fetch

_AT_ONCE = 100
_FINAL = ("erased", "expired")

log = logging.getLogger("memsteward.copies")


class _Page(Reply):
    items: list[Event]
    next_cursor: str | None
    position: str


class Follower:
    """Each store has a position of its own, which moves only once its copies are deleted."""

    def __init__(
        self,
        client: Client,
        stores: Mapping[str, Copies],
        file: str | PathLike[str],
        *,
        recheck_seconds: float | None = 24 * 3600,
        narrow_key: bool = False,
    ) -> None:
        """`narrow_key` accepts an agent's key, which is told only of what it could read."""
        if not isinstance(stores, Mapping) or not stores:
            raise ValueError('stores: must give each store a name, as in {"cache": copies}')
        self._client, self._stores, self._file = client, dict(stores), Path(file)
        self._recheck_seconds, self._key_is_accepted = recheck_seconds, narrow_key
        saved = progress.load(self._file)
        self._progress = {name: saved.get(name, Progress()) for name in stores}
        self._unchecked: dict[str, dict[str, set[str | None]]] = {}

    def catch_up(self) -> None:
        """Do all that is due. If a store fails, serve the others and then raise its error."""
        self._check_key()
        failures: dict[str, Exception] = {}
        while self._take_turns(failures):
            pass
        for name, error in failures.items():
            error.add_note(f"The store {name!r} has not caught up.")
            raise error

    def run(self, stop: Signal | None = None, *, pause_seconds: float = 1.0) -> None:
        """Follow until `stop` is set. Outages are logged and waited out; a refused key raises."""
        stop, reported = stop or Signal(), set[str]()
        while not stop.is_set():
            failures: dict[str, Exception] = {}
            has_more = False
            try:
                self._check_key()
                has_more = self._take_turns(failures)
            except (_NarrowKey, Unauthenticated, Forbidden, Invalid):
                raise
            except Exception as error:
                failures = dict.fromkeys(self._stores, error)
            for name in failures.keys() - reported:
                # Only its type: a store's error may quote what is stored.
                log.error("%s is falling behind (%s)", name, type(failures[name]).__name__)
            for name in reported - failures.keys():
                log.warning("%s is following again", name)
            reported = set(failures)
            stop.wait(0 if has_more else pause_seconds)

    def _check_key(self) -> None:
        if not self._key_is_accepted and self._client.whoami().role != "admin":
            raise _NarrowKey(
                "The follower needs an admin's key: any other is not told of memories that it"
                " cannot read, whose copies would stay. To accept that, pass narrow_key=True."
            )
        self._key_is_accepted = True

    def _take_turns(self, failures: dict[str, Exception]) -> bool:
        """A batch for each store, so that no long check delays an erasure. True if more is due."""
        has_more = False
        for name in [name for name in self._stores if name not in failures]:
            try:
                has_more |= self._follow(name) or self._recheck(name)
            except (Unauthenticated, Forbidden, Invalid):
                raise
            except Exception as error:
                failures[name] = error
        return has_more

    def _follow(self, name: str) -> bool:
        copies, noted = self._stores[name], self._progress[name]
        after = copies.position(noted.follower, noted.position)
        try:
            page = self._page(after)
        except Gone:
            log.warning("%s missed events that have been pruned, so every copy is checked", name)
            after, page = None, self._page(None)
        if after is None:
            self._unchecked.pop(name, None)
            self._note(name, checked_at=None)
        if memory_ids := {event.id for event in page.items}:
            # A copy may have been made anew since its memory changed, and that one is to stay.
            changed = memory_ids - {event.id for event in page.items if event.type in _FINAL}
            keep = {v for memory_id in changed for v in look_up(self._client, memory_id).versions}
            copies.delete(sorted(memory_ids), keep)
        if page.position != after:
            copies.note_position(noted.follower, page.position)
        self._note(name, position=page.position)
        return page.next_cursor is not None

    def _page(self, after: str | None) -> _Page:
        call = Call("GET", "/v1/events", query={"after": after, "limit": _AT_ONCE})
        try:
            return self._client.perform(fetch(_Page, call))
        except Invalid as error:
            error.add_note("The kept position is not this tenant's. Check the URL and the key.")
            raise

    def _recheck(self, name: str) -> bool:
        """Compare a batch of copies with their memories, if a check of all is due."""
        copies, checked_at = self._stores[name], self._progress[name].checked_at
        if name not in self._unchecked:
            period = self._recheck_seconds
            if checked_at is not None and (period is None or time.time() < checked_at + period):
                return False
            found = defaultdict(set)
            for memory_id, version in copies.listed():
                if MEMORY_ID.fullmatch(memory_id):
                    found[memory_id].add(version)
            self._unchecked[name] = found
        unchecked = self._unchecked[name]
        for _ in range(min(_AT_ONCE, len(unchecked))):
            memory_id = next(reversed(unchecked))
            original = look_up(self._client, memory_id)
            allowed: set[str | None] = set(original.versions)
            # A copy with no version is current only if no change can have gone unseen.
            if original.never_changed or (original.memory and checked_at is not None):
                allowed.add(None)
            is_stale = not unchecked[memory_id] <= allowed
            # The service answers for another tenant's memory as for an erased one.
            if is_stale and (original.memory or self._client.is_own_id(memory_id)):
                copies.delete([memory_id], original.versions)
            unchecked.popitem()
        if not unchecked:
            del self._unchecked[name]
            self._note(name, checked_at=time.time())
        return bool(unchecked)

    def _note(self, name: str, **changes: object) -> None:
        noted = {**self._progress, name: self._progress[name].model_copy(update=changes)}
        if noted != self._progress:
            progress.save(self._file, noted)
            self._progress = noted


class _NarrowKey(ValueError):
    """No waiting would mend it."""
