"""What the model remembers, and who sees each record. Times are whole seconds.

Nothing is ever removed: a record that has gone is marked, so lineage passes over gaps.
"""

from dataclasses import dataclass, field
from math import inf

from tests.model.access import Labels

DAY = 86_400


@dataclass(eq=False, kw_only=True)
class Record:
    id: str = ""  # Learnt from the reply.
    sources: tuple = ()  # The revisions that it was made from.
    run: "Run | None" = None  # The run that promoted it, that it shows, or that is its parent.
    since: int = 0  # Its age counts from here.
    asked: float = inf
    expires: float = inf
    # Then "kept" for a hold, "destroyed", or "hidden" while it may be either.
    fate: str = "live"

    def __post_init__(self):
        self.lineage = {r for source in self.sources for r in (source, *source.lineage)}

    @property
    def live(self):
        return self.fate == "live"


@dataclass(eq=False, kw_only=True)
class Revision(Record):
    content: str
    kind: str = "fact"
    source: str = "model"
    gives_orders: bool = False
    subjects: tuple = ()
    ref: str | None = None
    origin: str | None = None
    purges: bool = False
    by_person: bool = False  # An admin or the user wrote it, and named no model as its source.
    memory: "Memory | None" = None
    number: int = 0
    labels: Labels = field(default_factory=Labels)
    confirmed: bool = False
    waiting_since: int | None = None
    unlinked_if: tuple = ()  # The fates in which a rejected one's sources are forgotten.
    overtaken: bool = False  # A later revision became active while this one waited.
    active_from: int | None = None
    active_until: float = inf
    withdrawn_with: frozenset = frozenset()  # The memories that took it along.
    withdrawn_at: int = 0
    pauses: tuple = ()  # The periods for which it was back in review.
    message: "Message | None" = None  # What it was promoted from.

    @property
    def owner(self):
        return self.memory.owner

    @property
    def waits(self):
        return self.waiting_since is not None

    @property
    def is_models(self):
        return self.source == "model" and not (self.confirmed or self.by_person)

    @property
    def is_pending(self):
        return self.waits or (self is self.memory.current and self.memory.withdrawn)

    @property
    def is_a_persons(self):
        return self.source == "user" or self.confirmed

    @property
    def awaits_a_person(self):
        return self.live and self.is_a_persons and self.waits and bool(self.active_from)

    @property
    def is_spared(self):
        """By a rejection, a lapse or a correction of its source."""
        kin = self.memory.revisions if self is self.memory.current else [self]
        return any(r.live and r.is_a_persons for r in kin)

    @property
    def is_linked(self):
        """A proposal that never served gave its memory nothing, and takes its sources with it."""
        is_proposal = self.active_from is None and self is not self.memory.current
        return self.fate not in self.unlinked_if and not (is_proposal and self.fate == "destroyed")

    def seen_by(self, key):
        """The current labels govern the history, and a draft has its own as well."""
        if (self.withdrawn_with or self.memory.withdrawn) and not key.speaks_for(self.owner):
            return False
        its_own = not self.waits or key.reads(self.owner, self.labels)
        return self.live and key.reads(self.owner, self.memory.labels) and its_own


@dataclass(eq=False)
class Memory:
    owner: str
    slot: str | None
    revisions: list = field(default_factory=list)
    current: Revision | None = None
    queued: Revision | None = None  # What an approval or a rejection would be about.
    id: str = ""
    withdrawn_at: int = 0

    @property
    def live(self):
        return self.current.live

    @property
    def withdrawn(self):
        return bool(self.current.withdrawn_with)

    def usable_by(self, key):
        return self.seen_by(key) and not self.withdrawn

    @property
    def labels(self):
        return self.current.labels

    @property
    def ruled(self):
        """The revision that sets its life."""
        return next((r for r in self.revisions if r.awaits_a_person), self.current)

    @property
    def drafts(self):
        return [r for r in self.revisions if r.live and r.waits and not r.overtaken]

    @property
    def ancestors(self):
        linked = (revision for revision in self.revisions if revision.is_linked)
        parents = {source.memory for revision in linked for source in revision.sources}
        return parents.union(*(parent.ancestors for parent in parents))

    def seen_by(self, key):
        return self.current.seen_by(key)


@dataclass(eq=False, kw_only=True)
class Copy(Record):
    """A cache entry, whose id is its key, or a context."""

    type: str
    owner: str
    text: str = ""

    def seen_by(self, key):
        return (
            self.live
            and key.reaches(self.owner)
            and all(source.memory.usable_by(key) for source in self.sources)
            and (not self.run or self.run.seen_by(key))
        )


@dataclass(eq=False)
class Message:
    role: str
    text: str
    is_certain: bool = True  # If not, more of it may have been redacted.
    states: set = field(default_factory=set)  # They count as reached once it has been compared.


@dataclass(frozen=True)
class Guard:
    """What an erasure keeps out of a run."""

    quotes: list
    perhaps: list
    finds_restatements: bool  # The model cannot tell what is close in meaning.
    until: float
    is_half_spent: bool = False


@dataclass(eq=False, kw_only=True)
class Run(Record):
    owner: str
    maker: str
    readers: tuple = ()
    finished: bool = False
    only_by_tokens: bool = False
    messages: list = field(default_factory=list)
    guards: list = field(default_factory=list)
    read: set = field(default_factory=set)
    withdrawals: dict = field(default_factory=dict)  # For each memory, how many messages it had.

    @property
    def root(self):
        return self.run.root if self.run else self

    def seen_by(self, key):
        opens = key.role == "admin" or key.principal == self.maker or key.is_among(self.readers)
        return self.live and key.reaches(self.owner) and opens
