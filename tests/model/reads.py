"""Every way to read, each compared whole with the model: nothing more, and nothing less."""

import re
from dataclasses import replace
from math import inf

from tests.model import withdrawal
from tests.model.access import Labels, require
from tests.model.quotes import MARKER, mentions, redacted, sentences
from tests.model.records import Copy, Revision, Run

QUERY = "What was noted?"


def labels_of(view):
    def names(listed):
        return frozenset(listed) - {"(nobody)"} if listed else None

    return Labels(names(view["readers"]), names(view["purposes"]), view["sensitivity"])


class Reads:
    def __init__(self, model, wire):
        self.model, self.wire = model, wire

    def agree(self, views, revisions):
        expected = {(revision.memory.id, revision.number): revision for revision in revisions}
        shown = sorted((view["id"], view["revision"]) for view in views)
        assert shown == sorted(expected), (
            f"leaked {set(shown) - set(expected)}, lost {set(expected) - set(shown)}"
        )
        for view in views:
            revision = expected[view["id"], view["revision"]]
            which = (
                view["id"],
                view["revision"],
                view["content"],
                revision.content,
                view["expires_at"],
            )
            assert (view["owner"], view["content"]) == (revision.owner, revision.content), which
            assert (view["status"] == "pending") == revision.is_pending, which
            is_withdrawn = revision is revision.memory.current and revision.memory.withdrawn
            assert any(r["rule"] == "withdrawn" for r in view["reasons"]) == is_withdrawn, which
            assert (view["trust"] == "confirmed") == revision.confirmed, which
            assert self.wire.seconds(view["expires_at"]) == revision.expires, which
            if revision is revision.memory.current or not revision.waits:
                assert labels_of(view) == revision.memory.labels, which

    def _if_seen(self, key, record):
        self.model.note("kept out by a label", self._only_labels_bar(key, record))
        require(record.seen_by(key), 404)
        return record

    @staticmethod
    def _only_labels_bar(key, record):
        in_reach = record.live and key.reaches(record.owner)
        return in_reach and not isinstance(record, Run) and not record.seen_by(key)

    def get(self, key, memory):
        route = f"GET /v1/memories/{memory.id}"
        seen, view = self.wire.read(key, route, lambda: self._if_seen(key, memory))
        if seen:
            self.agree([view], [memory.current])

    def history(self, key, memory):
        route = f"GET /v1/memories/{memory.id}/history"
        seen, page = self.wire.read(key, route, lambda: self._if_seen(key, memory), limit=500)
        if seen:
            self.agree(page["items"], [r for r in memory.revisions if r.seen_by(key)])

    def listing(self, key, owner=None, pending=False, as_of=None):
        def predict():
            require(owner is None or key.reaches(owner), 403)
            return [
                revision
                for revision in self.model.live(Revision)
                if owner in (None, revision.owner) and revision.seen_by(key) and listed(revision)
            ]

        def listed(revision):
            memory = revision.memory
            if pending:
                return revision is (memory.current if memory.withdrawn else memory.queued)
            if revision.withdrawn_with and (as_of or inf) >= revision.withdrawn_at:
                return False
            if as_of:
                paused = any(start <= as_of < end for start, end in revision.pauses)
                return (revision.active_from or inf) <= as_of < revision.active_until and not paused
            return revision is revision.memory.current and not revision.waits

        query = {"limit": 500, "status": "pending" if pending else "active"}
        query |= {"owner": owner} if owner else {}
        query |= {"as_of": self.wire.moment(as_of).isoformat()} if as_of and not pending else {}
        expected, page = self.wire.read(key, "GET /v1/memories", predict, **query)
        if page:
            self.agree(page["items"], expected)

    def _recall(self, key, route, owners, run, **body):
        def predict():
            # If both refusals apply, a search gives the owner's, and a context the run's.
            require(route.endswith("context") or all(map(key.reaches, owners)), 403)
            require(not run or run.seen_by(key), 404)
            found = self.model.searchable(key, owners)
            # A context spends no line on words that have all been erased.
            return [r for r in found if route.endswith("search") or sentences(r.content)]

        body |= {"owners": owners, "limit": 200} | ({"run_id": run.id} if run else {})
        expected, reply = self.wire.read(key, route, predict, body)
        if run and expected:
            run.read.update(expected)
        return expected, reply

    def search(self, key, owners, run=None, query=QUERY):
        expected, reply = self._recall(key, "POST /v1/search", owners, run, query=query)
        if reply:
            self.agree([hit["memory"] for hit in reply["results"]], expected)

    def context(self, key, owners, run=None):
        options = {"query": QUERY, "max_tokens": 100_000}
        expected, reply = self._recall(key, "POST /v1/context", owners, run, **options)
        if reply:
            self._quotes_exactly(reply, expected)
        if reply and (run or expected):
            first = run or next(r for r in expected if r.memory.id == reply["memory_ids"][0])
            shown = {"id": reply["id"], "text": reply["text"], "sources": tuple(expected)}
            self.model.records.append(
                Copy(type="context", owner=first.owner, run=run, since=self.model.now, **shown)
            )
            self.model.settle()

    def recall_over_mcp(self, key, owner):
        body = {"query": QUERY, "owner": owner, "limit": 200}
        key = replace(key, over_mcp=True)
        predict = lambda: self.model.searchable(key, [owner])  # noqa: E731
        expected, reply = self.wire.read(key, "MCP recall", predict, body)
        if reply:
            self._quotes_exactly(reply, expected)

    def _quotes_exactly(self, reply, expected):
        assert sorted(reply["memory_ids"]) == sorted(r.memory.id for r in expected)
        allowed = " ".join(revision.content for revision in expected)
        for revision in self.model.records:
            if isinstance(revision, Revision) and revision.kind != "summary":
                for number in re.findall(r"n\d+x", revision.content):
                    assert (number in reply["text"]) == (number in allowed), revision.content

    def copy(self, key, copy):
        if copy.type == "context":
            route = f"GET /v1/contexts/{copy.id}"
            seen, reply = self.wire.read(key, route, lambda: self._if_seen(key, copy))
            assert not seen or reply["text"] == copy.text
            return

        def predict():
            require(key.reaches(copy.owner), 403)
            live = (c for c in self.model.live(Copy) if (c.owner, c.id) == (copy.owner, copy.id))
            return self._if_seen(key, next(live, copy))

        seen, reply = self.wire.read(key, f"GET /v1/cache/{copy.id}", predict, owner=copy.owner)
        assert not seen or reply["value"] == seen.text

    def messages(self, key, run):
        route = f"GET /v1/runs/{run.id}/messages"
        seen, page = self.wire.read(key, route, lambda: self._if_seen(key, run), limit=500)
        assert not seen or len(page["items"]) == len(run.messages)
        for index, item in enumerate(page["items"] if seen else ()):
            self._message(key, run, index, item["message"]["content"])

    def _message(self, key, run, index, shown):
        """Withdrawn words are shown as erased, to all but their owner and admins."""

        def is_masked(memory):
            could_read = key.reads(memory.owner, memory.labels)
            return memory.withdrawn and could_read and not key.speaks_for(memory.owner)

        message, hidden, states = run.messages[index], [], set()
        for memory, quotes, is_afresh in withdrawal.quotes_in(run, index):
            if is_masked(memory) and is_afresh:
                states.add("withdrawn quote said afresh")
            elif is_masked(memory):
                hidden += quotes
            elif memory.withdrawn and key.speaks_for(memory.owner):
                states.add(f"withdrawn quote shown to {key.role}")
            elif not memory.withdrawn and key.role == "agent":
                states.add("withdrawn quote returned")
        which = (run.id, shown, message)
        assert not any(mentions(shown, quote) for quote in hidden), ("leaked", *which)
        self.model.note("withdrawn quote hidden", hidden)
        # The model cannot tell what is close in meaning.
        may_restate = run.read and any(map(is_masked, run.withdrawals))
        if message.is_certain and not (may_restate and message.role == "assistant"):
            assert shown == redacted(message.text, sorted(hidden, key=len, reverse=True)), which
            self.model.reached.update(message.states | states)
        else:
            assert {*shown.split()} <= {*message.text.split(), MARKER}, which

    def export(self, key, owner, held=False):
        def predict():
            require(key.role == "admin" if held else key.governs(owner), 403)
            return [record for record in self.model.records if record.owner == owner]

        query = {"owner": owner} | ({"held": "true"} if held else {})
        records, lines = self.wire.read(key, "GET /v1/export", predict, **query)
        if not lines:
            return
        assert lines[-1]["complete"]
        shown = [line for line in lines if not line.get("held")]
        live = [record for record in records if record.live]
        self.agree(
            [line for line in shown if line["type"] in ("memory", "revision")],
            [record for record in live if isinstance(record, Revision)],
        )
        if key.role != "admin":
            live = [r for r in live if not isinstance(r, Copy) or (r.seen_by(key) and not r.run)]
        assert not (odd := _names_in(shown) ^ {_name_of(record) for record in live}), odd
        hidden = _names_in(line for line in lines if line.get("held"))
        if held and owner in self.model.holds.values():
            kept = {_name_of(r) for r in records if r.fate == "kept"}
            possible = {_name_of(r) for r in records if r.fate == "hidden"}
            self.model.note("kept by a hold", kept)
            self.model.note("destroyed before a hold", any(r.fate == "destroyed" for r in records))
            assert not kept - hidden, "destroyed under a hold"
            assert not hidden - kept - possible, "not destroyed"
        else:
            assert not hidden


def _name_of(record):
    if isinstance(record, Revision):
        return record.memory.id, record.number
    return record.text if isinstance(record, Copy) and record.type == "cache" else record.id


def _names_in(lines):
    names = set()
    for line in lines:
        if line["type"] in ("memory", "revision"):
            names.add((line["id"], line["revision"]))
        elif line["type"] in ("cache_entry", "context", "run"):
            names.add(line["value"] if line["type"] == "cache_entry" else line["id"])
    return names
