"""Every way to change something: the request to the service beside the same step in the model."""

from dataclasses import replace
from itertools import count
from math import inf

from tests.harness.checks import ORDER
from tests.model import erasure, transcripts
from tests.model.access import Key, Unspecified, require
from tests.model.reads import labels_of
from tests.model.records import DAY, Copy, Message, Revision, Run

NAME = "Karl"
# Each sentence gets a number of its own. "Karla" is no mention of the name.
FORMS = [
    *["Note {} was taken today.", "Likes {}."] * 3,
    f"Met {NAME} at {{}}.",
    f"Met {NAME.upper()} at {{}}.",
    f"Met {NAME}a at {{}}.",
]


def _as_labels(given):
    return {n: v if n == "sensitivity" else frozenset(v) or None for n, v in given.items()}


def _ids(revisions):
    return [revision.memory.id for revision in revisions]


class Changes:
    def __init__(self, model, wire, admin, random):
        self.model, self.wire, self.admin, self.random = model, wire, admin, random
        self.repeatable = []
        self._numbers = count(1)

    def _sentence(self):
        return self.random.choice(FORMS).format(f"n{next(self._numbers):04d}x")

    def _fresh_text(self):
        return self._sentence() + (f" {self._sentence()}" if self.random.random() < 0.3 else "")

    def _deadline(self, ttl):
        return self.model.now + ttl if ttl else inf

    def _written(self, revision, outcome, memory):
        assert outcome == ("review" if revision.waits else "stored")
        revision.memory.id = revision.memory.id or memory["id"]
        assert (memory["id"], memory["revision"]) == (revision.memory.id, revision.number)
        self.wire.trace[-1] += f" {outcome} {memory['id']} {memory['revision']}"

    def _write(self, key, route, body, predict):
        revision, reply = self.wire.change(key, route, body, predict)
        if revision:
            self._written(revision, reply["outcome"], reply.get("memory", reply))
        return revision, reply

    def write(
        self, key, owner, slot=None, labels=None, ttl=None, orders=False, quote=None, **fields
    ):
        source = "tool" if orders else "user"
        more = ORDER["content"] if orders else quote
        new = Revision(
            content=self._fresh_text() + (f" {more}" if more else ""),
            source="model" if key.maker else source,
            gives_orders=orders and not key.maker,
            since=self.model.now,
            asked=self._deadline(ttl),
            **fields,
        )
        provenance = {"source": source, "ref": new.ref, "origin": new.origin}
        body = {
            "owner": owner,
            "content": new.content,
            "kind": new.kind,
            "key": slot,
            "subjects": new.subjects,
            "ttl_seconds": ttl,
            "provenance": {**provenance, "derived_from": _ids(new.sources)},
            **(labels or {}),
        }
        given = _as_labels(labels or {})
        again = replace(new)
        written, _ = self._write(
            key, "POST /v1/memories", body, lambda: self.model.write(key, owner, new, slot, given)
        )
        if written and not (quote or slot or ttl or orders or new.sources or key.maker):
            self.repeatable.append((written, again, body, given))

    def repeat(self, key, first, again, body, given):
        """A duplicate, but only to a key that can read the first."""
        new = replace(again, since=self.model.now)
        revision, reply = self.wire.change(
            key,
            "POST /v1/memories",
            body,
            lambda: self.model.write(key, first.owner, new, labels=given),
        )
        if revision is new:
            self.model.note("duplicate kept secret", first.live and not first.seen_by(key))
            self._written(new, reply["outcome"], reply["memory"])
        elif revision:
            self.model.note("duplicate")
            assert (reply["outcome"], reply["memory"]["id"]) == ("duplicate", revision.memory.id)

    def remember_over_mcp(self, key, owner, slot):
        new = Revision(content=self._fresh_text(), since=self.model.now)
        body = {"owner": owner, "content": new.content, "key": slot or ""}
        key = replace(key, over_mcp=True)
        self._write(key, "MCP remember", body, lambda: self.model.write(key, owner, new, slot))

    def summarize(self, key, owner, sources):
        memories = {source.memory for source in sources}
        for other in self.model.live(Revision):
            if other.kind == "summary" and {s.memory for s in other.sources} == memories:
                raise Unspecified  # A duplicate, if the same sentences are picked.
        new = Revision(content="", kind="summary", sources=sources, since=self.model.now)
        body = {"owner": owner, "memory_ids": _ids(sources)}
        written, reply = self._write(
            key, "POST /v1/summaries", body, lambda: self.model.write(key, owner, new)
        )
        if written:
            new.content = reply["memory"]["content"]
            assert {*new.content.split()} <= {w for s in sources for w in s.content.split()}

    def change(self, key, base, reword, labels=None, ttl=None, purges=False):
        content = self._fresh_text() if reword else None
        # New metadata keeps a change from being a duplicate.
        body = {"expected_revision": base.number, "metadata": {"n": next(self._numbers)}}
        optional = {"content": content, "ttl_seconds": ttl, "purge_history": purges}
        body |= {name: value for name, value in optional.items() if value} | (labels or {})
        changed = content, _as_labels(labels or {}), ttl and self._deadline(ttl), purges
        route = f"PATCH /v1/memories/{base.memory.id}"
        self._write(key, route, body, lambda: self.model.change(key, base, *changed))

    def correct_over_mcp(self, key, memory):
        base, content = memory.current, self._fresh_text()
        body = {"memory_id": memory.id, "content": content}
        key = replace(key, over_mcp=True)
        self._write(key, "MCP correct", body, lambda: self.model.change(key, base, content))

    def decide(self, key, memory, action):
        route = f"POST /v1/memories/{memory.id}/{action}"
        self.wire.change(key, route, None, lambda: self.model.decide(key, memory, action))

    def cache(self, key, owner, name, sources, ttl):
        times = {"since": self.model.now, "asked": self._deadline(ttl)}
        text = self._fresh_text()
        entry = Copy(type="cache", id=name, owner=owner, text=text, sources=sources, **times)
        body = {"owner": owner, "value": text, "ttl_seconds": ttl, "derived_from": _ids(sources)}
        self.wire.change(key, f"PUT /v1/cache/{name}", body, lambda: self.model.cache(key, entry))

    def start_run(self, key, owner, readers, parent):
        run = Run(owner=owner, maker=key.principal, readers=readers, run=parent)
        run.since = self.model.now
        body = {"owner": owner, "task": "Help.", "readers": readers}
        body |= {"parent_id": parent.id} if parent else {}
        _, reply = self.wire.change(key, "POST /v1/runs", body, lambda: self.model.start(key, run))
        if reply:
            run.id = reply["id"]
            self.wire.trace[-1] += f" {run.id}"

    def say(self, key, run, role, quote=None):
        """Gives the message, unless it is refused."""
        message = Message(role, self._sentence() + (f" {quote}" if quote else ""))
        sent = {"role": role, "content": message.text}
        body = {"expected_revision": len(run.messages), "messages": [sent]}

        def predict():
            self.model.advance_run(key, run)
            transcripts.append(self.model, run, message)
            return message

        return self.wire.change(key, f"POST /v1/runs/{run.id}/steps", body, predict)[0]

    def promote(self, key, run, role, slot):
        """A new message, and then its promotion."""
        message = self.say(key, run, role)
        if not (message and message.is_certain) or message.states:
            return
        source = "user" if role == "user" and not key.maker else "model"
        floor = None if source == "user" else self.model.exposure(run)
        new = Revision(
            content=message.text, source=source, run=run, message=message, since=self.model.now
        )
        body = {"candidates": [{"message": len(run.messages), "key": slot}]}
        _, reply = self.wire.change(
            key,
            f"POST /v1/runs/{run.id}/promote",
            body,
            lambda: self.model.write(key, run.owner, new, slot, floor=floor),
        )
        (result,) = reply["results"]
        self._written(new, result["outcome"], result["memory"])
        assert labels_of(result["memory"]) == new.labels
        self.model.note("promoted")

    def finish_run(self, key, run):
        route, body = f"POST /v1/runs/{run.id}/finish", {"status": "succeeded"}
        self.wire.change(key, route, body, lambda: self.model.advance_run(key, run, finish=True))

    def delete_run(self, key, run):
        route = f"DELETE /v1/runs/{run.id}"
        self.wire.change(key, route, None, lambda: self.model.delete_run(key, run))

    def erase(self, key, by, target, mcp=False):
        named = [m.id for m in target] if by == "memory_ids" else getattr(target, "id", target)
        route, body = "POST /v1/erasures", {by: named}
        if mcp:
            route, body = "MCP forget", {"memory_id": named[0]}
            key = replace(key, over_mcp=True)
        seen = {memory for memory in self.model.memories if memory.seen_by(key)}
        went, reply = self.wire.change(
            key, route, body, lambda: erasure.erase(self.model, key, by, target)
        )
        if not reply:
            return
        model, revisions = self.model, [r for r in went if isinstance(r, Revision)]
        whole = [r for r in revisions if r is r.memory.current]
        counts = reply["counts"]
        # With the summaries that went for a quote.
        assert counts["memories"] + counts["summaries"] == sum(not m.live for m in seen)
        withdrawn = {m.id for m in seen if m.live and m.withdrawn and key.is_models}
        assert withdrawn == {*reply["withdrawn"]} & {m.id for m in seen}
        if by == "memory_ids" and any(memory.live for memory in target):
            assert reply["status"] == "withdrawn"
        elif any(record.fate == "kept" for record in went):
            model.note(f"erasure by {by} held")
            assert reply["status"] == "held"
        elif not model.holds:
            assert reply["status"] == "completed"
        model.note(f"erased by {by}", went)
        model.note("erased with a source", any(r.lineage & {*went} for r in whole))
        model.note("erased across owners", len({record.owner for record in went}) > 1)
        model.note("revision erased alone", any(r.memory.live for r in revisions))

    def make_key(self, ttl=None, **grant):
        key = Key(**grant, expires=self._deadline(ttl))
        body = grant | ({"expires_at": self.wire.moment(key.expires).isoformat()} if ttl else {})
        _, reply = self.wire.change(self.admin, "POST /v1/keys", body, lambda: None)
        return replace(key, id=reply["id"], secret=reply["key"])

    def make_token(self, maker, owners, ttl, read_only, read_owners):
        def predict():
            require(maker.role != "user" and all(map(maker.reaches, owners + read_owners)), 403)
            require(read_only or maker.read_only or all(map(maker.writes, owners)), 403)
            narrower = {"owners": owners, "owner_prefixes": None, "expires": self._deadline(ttl)}
            narrower["read_only"] = read_only or maker.read_only
            return replace(maker, role="agent", maker=maker, read_owners=read_owners, **narrower)

        body = {"owners": owners, "ttl_seconds": ttl} | ({"read_only": True} if read_only else {})
        body["read_owners"] = read_owners
        token, reply = self.wire.change(maker, "POST /v1/tokens", body, predict)
        return token and replace(token, id="", secret=reply["key"])

    def _as_admin(self, key, route, body, change=lambda: None):
        def predict():
            require(key.role == "admin", 403)
            change()

        return self.wire.change(key, route, body, predict)[1]

    def revoke(self, key, other):
        def change():
            require(not other.revoked, 404)
            other.revoked = True
            self.model.note("revoked")

        self._as_admin(key, f"DELETE /v1/keys/{other.id}", None, change)

    def hold(self, key, owner):
        route = "POST /v1/holds" + ("" if self.model.keeps_for(owner) else "?confirm=true")
        if reply := self._as_admin(key, route, {"owner": owner, "reason": "Case 17"}):
            self.model.holds[reply["id"]] = owner

    def release(self, key, hold_id):
        self._as_admin(
            key, f"DELETE /v1/holds/{hold_id}", None, lambda: self.model.release(hold_id)
        )

    def retain(self, key, rules):
        named = [
            {"name": f"rule-{n}", "max_age": f"PT{match.pop('max_age')}S", "match": match}
            for n, match in enumerate(map(dict, rules))
        ]
        route = "PUT /v1/policies/retention"
        if any(r["max_age"] < DAY and {"memory", "pending"} & {*r["records"]} for r in rules):
            self._as_admin(key, route, {"rules": named}, lambda: require(False, 409))
        if self._as_admin(key, f"{route}?confirm=true", {"rules": named}):
            before = len(self.model.live(Revision))
            self.model.rules = rules
            self.model.settle()
            self.model.note("expired by a new policy", len(self.model.live(Revision)) < before)
