"""Choose changes at random from a seed, and after each one read in several ways."""

import re
from collections import Counter
from contextlib import contextmanager
from math import inf

from memory_api.core.clock import system_clock
from memory_api.governance.tenants import delete_tenant
from tests.harness.api import ALICE, BOB, ok
from tests.harness.retention import sweep
from tests.model.access import LEVELS, Key, Unspecified
from tests.model.changes import NAME, Changes
from tests.model.choices import KINDS, OWNERS, PURPOSES, READERS, SPANS, TEAM, Choices
from tests.model.quotes import sentences
from tests.model.reads import QUERY, Reads
from tests.model.records import Copy, Run
from tests.model.wire import Wire

CAST = [
    {"role": "user", "principal": ALICE},
    {"role": "user", "principal": BOB, "owners": [TEAM], "groups": ["staff"]},
    {"role": "agent", "principal": "agent:a", "clearance": "restricted", "purposes": PURPOSES},
    {"role": "agent", "principal": "agent:b", "owner_prefixes": ["user:"], "groups": ["staff"]},
    {"role": "agent", "principal": "agent:c", "owners": [BOB], "read_owners": [ALICE]},
]


RULES = []


def step(action):
    """A rule: one kind of change, which is made a few times in a row."""
    RULES.append(action)
    return action


def often(action):
    action.repeats = 4
    return action


class Machine(Choices):
    """One tenant's life. `totals` gathers the counts of every machine."""

    def __init__(self, service, totals: Counter):
        super().__init__()
        self.service, self.totals = service, totals
        self.wire = Wire(service.url, self.model, system_clock().replace(microsecond=0))
        service.services.clock = self.wire.now
        self.client = service.new_tenant()
        me = ok(self.client.get("/v1/whoami"))
        self.admin = Key(
            "admin", me["principal"], clearance=me["clearance"], secret=self.client.key
        )
        self.do = Changes(self.model, self.wire, self.admin, self.random)
        self.reads = Reads(self.model, self.wire)
        self.keys.append(self.admin)

    def live(self, seed, steps):
        """Each life leaves out some rules, so that the others meet more often."""
        self.random.seed(seed)
        rules = self.random.sample(RULES, self.random.randint(len(RULES) // 2, len(RULES)))
        self.keys += [self.do.make_key(**grant) for grant in CAST]
        if self.chance(0.3):
            self.do.hold(self.admin, ALICE)
        for rule in self.random.choices(rules, k=steps):
            for _ in range(self.random.randint(1, getattr(rule, "repeats", 1))):
                with self.a_second_later():
                    rule(self)
                self.look_around()

    def close(self):
        self.totals.update(self.wire.calls + self.model.reached)
        self.wire.close()
        self.client.close()
        delete_tenant(self.service.services, self.client.tenant)

    @contextmanager
    def a_second_later(self):
        self.model.now += 1
        self.settle()
        try:
            with self.explained():
                yield
        except Unspecified:
            self.model.note("not sent")
        self.settle()

    def settle(self):
        self.model.settle()
        if self.model.awaits_a_sweep:
            self.sweep()

    def sweep(self):
        sweep(self.service, self.client)
        self.model.sweep()
        self.model.settle()
        self.model.note("swept")
        self.wire.trace.append("sweep")

    @contextmanager
    def explained(self):
        try:
            yield
        except AssertionError as error:
            error.add_note("\n".join(["After:", *self.wire.trace, "At:", self.wire.last]))
            raise

    # What the rules work on

    def memory(self, suits=lambda memory: True):
        """Rules can be switched off for a whole run, so this one sees that there are some."""
        while sum(m.live and m.current.kind != "summary" for m in self.model.memories) < 4:
            with self.a_second_later():
                self._write(self.owner(), derive=self.chance(0.5))
        with self.a_second_later():
            pass
        return self.mostly(self.model.memories, lambda memory: memory.live and suits(memory))

    def run(self):
        runs = [record for record in self.model.records if isinstance(record, Run)]
        if runs and any(run.live and not run.finished for run in runs) and self.chance(0.8):
            return self.mostly(runs, lambda run: run.live and not run.finished)
        parent = self.mostly(runs, lambda run: run.live) if runs and self.chance(0.5) else None
        owner = parent.owner if parent else self.owner()
        key = self.writer(owner, *filter(None, [parent]))
        self.do.start_run(key, owner, self.some(READERS) if self.chance(0.5) else [], parent)
        self.model.settle()
        return self.run()

    def _write(self, owner, derive=False, slot=None):
        sources = self.sources() if derive and self.model.memories else ()
        owner = sources[0].owner if sources and not slot and self.chance(0.75) else owner
        self.do.write(
            self.writer(owner, *(source.memory for source in sources)),
            owner,
            slot or self.slot(),
            self.labels(0.15),
            self.maybe(0.2, SPANS),
            orders=self.chance(0.12),
            kind=self.random.choice(KINDS),
            sources=sources,
            subjects=self.some(OWNERS, 1) if self.chance(0.2) else [],
            ref=self.maybe(0.3, ["ticket/1", "ticket/2"]),
            origin=self.maybe(0.15, ["chat/1", "chat/2"]),
        )

    # Rules

    @step
    @often
    def write(self):
        if self.chance(0.15):
            self.do.remember_over_mcp(self.writer(owner := self.owner()), owner, self.slot())
        elif self.do.repeatable and self.chance(0.2):
            first, *rest = self.mostly(self.do.repeatable, lambda write: write[0].live)
            keys = [key for key in self.keys if not key.maker]
            self.do.repeat(self.mostly(keys, lambda key: key.writes(first.owner)), first, *rest)
        else:
            memory = self.memory(lambda memory: memory.slot)
            self._write(memory.owner, self.chance(0.3), self.maybe(0.5, [memory.slot]))

    @step
    @often
    def derive(self):
        owner = self.owner() if self.chance(0.2) else self.memory().owner
        self.memory()
        sources = self.sources()
        key = self.writer(owner, *(source.memory for source in sources))
        if self.chance(0.5):
            self._write(owner, derive=True)
        elif self.chance(0.6):
            self.do.summarize(key, owner, sources)
        else:
            self.do.cache(key, owner, self.random.choice("xy"), sources, self.random.choice(SPANS))

    @step
    @often
    def correct(self):
        of_source = self.chance(0.5)
        memory = self.memory(lambda memory: not of_source or self.is_source(memory))
        key = self.writer(memory.owner, memory)
        if memory.current.kind == "summary":
            return
        if self.chance(0.15):
            self.do.correct_over_mcp(key, memory)
            return
        base = self.mostly(memory.revisions, lambda r: r in (memory.current, memory.queued))
        reword = self.chance(0.55)
        labels = self.labels(0.1 if reword else 0.45)
        self.do.change(key, base, reword, labels, self.maybe(0.15, SPANS), self.chance(0.15))

    @step
    @often
    def review(self):
        if self.chance(0.25):
            self.random.choice([self.outlive_a_source, self.reject_over_history])()
            return
        action = self.random.choice(["approve", "approve", "confirm", "confirm", "reject"])
        memory = self.memory(lambda memory: action == "confirm" or memory.drafts)
        self.do.decide(self.key(lambda key: key.governs(memory.owner)), memory, action)

    def reject_over_history(self):
        """A slot is rewritten from a source, which is corrected. The rewrite is then rejected."""
        self.do.write(self.admin, ALICE)
        source, slot = self.model.memories[-1], f"slot-{self.model.now}"
        for sources in ((), (source.current,)):
            with self.a_second_later():
                self.do.write(self.admin, ALICE, slot, sources=sources)
        memory = self.model.memories[-1]
        with self.a_second_later():
            self.do.change(self.admin, source.current, reword=True)
        with self.a_second_later():
            self.do.decide(self.admin, memory, "reject")
        self.reads.history(self.admin, memory)

    def outlive_a_source(self):
        """A person builds on a memory that waits for review, which is then rejected or lapses."""
        self.do.write(self.admin, ALICE, ttl=SPANS[-1], orders=True)
        source = self.model.memories[-1]
        with self.a_second_later():
            self.do.write(self.admin, ALICE, sources=(source.current,))
        heir = self.model.memories[-1]
        with self.a_second_later():
            self.do.decide(self.admin, heir, "approve")
        with self.a_second_later():
            if self.chance(0.7):
                self.do.decide(self.admin, source, "reject")
            else:
                self.model.now = max(self.model.now, source.current.expires)
        self.reads.get(self.admin, heir)

    @step
    @often
    def withdraw(self):
        if any(m.live and m.withdrawn for m in self.model.memories) and self.chance(0.45):
            memory = self.memory(lambda memory: memory.withdrawn)
            key = self.key(lambda key: key.governs(memory.owner))
            if self.chance(0.15):
                self.do.erase(key, "memory_ids", [memory])
            else:
                self.do.decide(key, memory, self.random.choice(["approve", "approve", "reject"]))
            return
        of_source = self.chance(0.6)
        memory = self.memory(lambda memory: not of_source or self.is_source(memory))
        if self.chance(0.3):
            # A model's own note, on which someone else builds.
            self.do.remember_over_mcp(self.writer(ALICE), ALICE, None)
            memory = self.model.memories[-1]
            with self.a_second_later():
                self.do.write(self.writer(ALICE, memory), ALICE, sources=(memory.current,))
            with self.a_second_later():
                pass
        key = self.writer(memory.owner, memory)
        self.do.erase(key, "memory_ids", [memory], mcp=not key.maker)

    @step
    @often
    def work_in_a_run(self):
        run = self.run()
        key = self.writer(run.owner, run)
        if self.chance(0.6):
            self.do.promote(key, run, self.random.choice(["user", "assistant"]), self.slot())
        elif self.chance(0.6):
            # A context that shows messages would also go when one of them is redacted.
            recall = self.reads.search if run.messages else self.reads.context
            recall(key, [run.owner], run)
        else:
            self.random.choice([self.do.finish_run, self.do.delete_run])(key, run)

    @step
    @often
    def quote_and_erase(self):
        """A run repeats a memory before its erasure, and again afterwards."""
        memory = self.memory(lambda memory: memory.current.kind != "summary")
        owner = memory.owner
        quotes = self.quotes(memory)
        self.do.start_run(self.admin, owner, [], None)
        run = self.model.records[-1]
        self.repeat(run, quotes)
        if self.chance(0.35):
            self.do.say(self.admin, run, "user", f"Ask {NAME}a or {NAME.lower()} first.")
            self.erase_mentions(owner)
        else:
            self.do.erase(self.writer(owner, memory), "memory_ids", [memory], self.chance(0.15))
        self.settle()
        if run.live and self.chance(0.3):
            self.reads.messages(self.admin, run)
            self.do.start_run(self.admin, self.owner(), [], run)
            run = self.model.records[-1]
        self.repeat(run, quotes)
        self.reads.messages(self.admin, run)

    @step
    def quote_and_withdraw(self):
        """A run repeats a memory before a model withdraws it and afterwards. It may come back."""
        memory = self.memory(lambda m: m.current.kind != "summary" and not m.withdrawn)
        owner, quotes = self.owner() if self.chance(0.3) else memory.owner, self.quotes(memory)
        self.do.start_run(self.admin, owner, [*READERS, ALICE], None)
        run = self.model.records[-1]

        def look():
            for key in self.keys:
                self.reads.messages(key, run)

        if owner != memory.owner:
            self.reads.search(self.admin, [memory.owner], run)
        self.repeat(run, quotes)
        with self.a_second_later():
            key = self.writer(memory.owner, memory)
            self.do.erase(key, "memory_ids", [memory], mcp=not key.maker)
        with self.a_second_later():
            self.repeat(run, quotes)
        look()
        if memory.live and memory.withdrawn and self.chance(0.6):
            with self.a_second_later():
                self.do.decide(self.admin, memory, "approve")
            look()

    @staticmethod
    def quotes(memory):
        said = memory.current.content
        # The order is in many memories, and is no one's quote.
        return [q for q in (said, *sentences(said)) if re.search(r"n\d+x\.$", q)] or [None]

    def repeat(self, run, quotes):
        for role in ("user", "assistant"):
            self.do.say(self.admin, run, role, self.random.choice(quotes))

    @step
    def quote_in_an_episode(self):
        """An episode that was not made from a memory repeats it, and then the memory goes."""
        memory = self.memory(lambda memory: memory.current.kind != "summary")
        owner = memory.owner
        quotes = [q for q in sentences(memory.current.content) if re.search(r"n\d+x\.$", q)]
        quote, labels = self.random.choice(quotes or [None]), self.labels(0.3)
        self.do.write(self.admin, owner, labels=labels, kind="episode", quote=quote)
        episode = self.model.memories[-1]
        with self.a_second_later():
            if self.chance(0.3):
                self.do.write(self.admin, owner, sources=(episode.current,), quote=quote)
        with self.a_second_later():
            key = self.writer(owner, memory)
            if self.chance(0.25) and memory.current.kind != "summary":
                self.do.change(key, memory.current, reword=True, purges=True)
            else:
                self.do.erase(key, "memory_ids", [memory], self.chance(0.15))
        self.reads.get(self.admin, episode)
        # Left there, the quote's fate could depend on whether an expired revision has been swept.
        with self.a_second_later():
            if episode.live and quote and quote in episode.current.content:
                self.do.erase(self.admin, "memory_ids", [episode])

    def erase_mentions(self, owner):
        key = self.key(lambda key: key.governs(owner))
        self.do.erase(key, "mentions", {"owner": owner, "text": NAME})

    @step
    def manage_keys(self):
        if self.chance(0.45):
            owners = self.some(OWNERS)
            maker = self.key(lambda key: key.role != "user" and all(map(key.reaches, owners)))
            ttl = self.random.choice(SPANS[:3])
            only_read = self.some(OWNERS, 1) if self.chance(0.3) else []
            token = self.do.make_token(maker, owners, ttl, self.chance(0.3), only_read)
            self.keys += filter(None, [token])
        elif self.chance(0.5):
            grant = {"role": "agent", "principal": self.random.choice(READERS)}
            grant |= {"owners": self.some(OWNERS)} if self.chance(0.6) else {}
            if "owners" in grant and self.chance(0.5):
                grant["read_owners"] = self.some(OWNERS)
            grant |= {"clearance": self.random.choice(LEVELS), "purposes": self.some(PURPOSES)}
            self.keys.append(self.do.make_key(self.maybe(0.3, SPANS), **grant))
        else:
            others = [key for key in self.keys if key.id]
            makers = [key.maker for key in self.keys if key.maker in others]
            self.do.revoke(self.an_admin(), self.random.choice(others + makers * 3))

    @step
    def pass_time(self):
        self.memory()
        deadlines = sorted({r.expires for r in self.model.records if r.live} - {inf})
        if deadlines and self.chance(0.8):
            # To the very second of an expiry, or to the one before it.
            self.model.now = self.random.choice(deadlines[:4]) - self.chance(0.25)
        else:
            self.model.now += self.random.choice(SPANS)

    @step
    def govern(self):
        if self.chance(0.4):
            self.do.retain(self.an_admin(), self.retention_rules())
        elif self.model.holds and self.chance(0.5):
            hold_id, owner = self.random.choice(list(self.model.holds.items()))
            self.reads.export(self.admin, owner, held=True)
            self.do.release(self.an_admin(), hold_id)
        else:
            self.do.hold(self.an_admin(), owner := self.owner())
            self.reads.export(self.admin, owner, held=True)

    @step
    def erase(self):
        memory = self.memory(self.is_source)
        by = self.random.choice(
            ["memory_ids"] * 2 + ["owner", "subject", "run_id", "provenance_ref", "mentions"]
        )
        if by == "mentions":
            self.erase_mentions(memory.owner)
            return
        if by == "memory_ids":
            self.do.erase(self.writer(memory.owner, memory), by, [memory], mcp=self.chance(0.3))
            return
        targets = {"owner": self.owner, "subject": self.owner, "run_id": self.run}
        target = targets[by]() if by in targets else memory.current.ref or "ticket/1"
        key = self.key(lambda key: key.governs(getattr(target, "owner", target)))
        self.do.erase(key, by, target)
        if by == "owner" and key.role == "admin":  # Or few keys would be left to reach them.
            self.keys += [self.do.make_key(**grant) for grant in CAST if target in str(grant)]

    # Checks

    def look_around(self):
        with self.explained():
            if self.chance(0.06):
                self.sweep()
            if self.chance(0.5):
                self.reads.listing(self.admin)
            for _ in range(9):
                self.look(self.key())

    def look(self, key):
        model, reads, owner = self.model, self.reads, self.owner()
        owners = self.some([o for o in OWNERS if key.reaches(o) or self.chance(0.1)] or OWNERS)
        choices = [
            (2, lambda: reads.listing(key, self.maybe(0.5, OWNERS))),
            (2, lambda: reads.listing(key, pending=True)),
            (1, lambda: reads.listing(key, as_of=self.random.choice([1, *times]))),
            (2, lambda: reads.search(key, owners, query=self.maybe(0.8, [QUERY]))),
            (1, lambda: reads.context(key, owners)),
            (1, lambda: reads.recall_over_mcp(key, owners[0])),
            (
                1,
                lambda: reads.export(self.key(lambda k: k.governs(owner)), owner, self.chance(0.5)),
            ),
        ]
        times = [record.since for record in model.records]
        for weight, read, records in (
            (3, reads.get, model.memories),
            (3, reads.history, model.memories),
            (2, reads.copy, [r for r in model.records if isinstance(r, Copy)]),
            (1, reads.messages, [r for r in model.records if isinstance(r, Run)]),
        ):
            if records:
                record = self.mostly(records, lambda r: r.live or self.chance(0.2))
                choices.append((weight, lambda read=read, record=record: read(key, record)))
        weights, looks = zip(*choices, strict=True)
        self.random.choices(looks, weights)[0]()
