"""An invented deployment with rows in every table, and then every type of ledger entry."""

from contextlib import suppress
from datetime import timedelta
from unittest.mock import patch

from memory_api.governance.audit.trimming import trim
from memory_api.governance.tenants import create_tenant
from memory_api.ops import worker
from memory_api.ops.reindex.service import reindex
from memory_api.ops.replay import safeguards
from memory_api.store.caller import Caller
from tests.compatibility import frameworks
from tests.compatibility.stored_data import key_of, secret_of
from tests.harness import runs
from tests.harness.api import ALICE, BOB, Api, ok
from tests.harness.checks import ORDER, STATED, decide, derived_from
from tests.harness.console import link_for

HELD, LATER, LARGE, GONE = "user:held", "user:later", "team:large", "user:gone"
PURGED, TIGHTENED = "user:moving", "user:private"
TALKER, NAMING, UNSURE = "user:talker", "user:naming", "user:unsure"
# Each has a memory that changes after the backups, in a way that no restore repeats exactly.
REVISED_LATER = PURGED, TIGHTENED, NAMING, UNSURE
ERASED_WORDS = r"\b(gout|latex|Karl|bassoon)\b"
HEAD_START = timedelta(days=2)  # For audit entries that are old enough to trim.
CHAT = {
    "owner": TALKER,
    "conversation": "chat-7",
    "timezone": "Europe/Lisbon",
    "tags": ["chatted"],
    "messages": [
        runs.said("I live in Berlin. Any ideas for tonight?"),
        runs.said("How about a concert?", "assistant"),
        runs.said("I moved to Lisbon.") | {"id": "message-3"},
        runs.said("I am allergic to shellfish. What can I cook?"),
        runs.said("My password is " + "x9!Tr" + "4vel#22"),
        runs.said("I earn 90k a year."),
        runs.said("Forget what I told you about my salary."),
        runs.said("I play the bassoon in a brass band."),
    ],
}
SEAT = {"owner": ALICE, "content": "Prefers window seats.", "key": "seat", "kind": "preference"}
ERASED = {"owner": LATER, "content": "Was treated for gout.", "provenance": {"origin": "chat/1"}}
# The model cannot read this script, so only the stored keywords tell these apart.
GREETINGS = ["ሰላም", "ደህና"]
_GRANTS = {
    "agent": {"role": "agent", "principal": "agent:helper", "groups": ["care"]},
    "narrow": {"role": "agent", "principal": "agent:narrow", "owner_prefixes": ["user:a"]},
    "nurse": {"role": "agent", "principal": "agent:nurse", "purposes": ["health"]},
    "seller": {"role": "agent", "principal": "agent:seller", "purposes": ["sales"]},
    "alice": {"role": "user", "principal": ALICE, "owners": [BOB]},
    "revoked": {"role": "agent", "principal": "agent:old"},
}
KEYS = ["admin", "other admin", "token", *_GRANTS]
_OIDC = {"issuer": "https://id.example.com", "audience": "memory", "client_id": "console"}


def _named(name):
    """The next key to be made is `key_of(name)`."""
    return patch("secrets.token_urlsafe", lambda _: secret_of(name))


class _Interrupted(Exception):
    pass


class Scene:
    def __init__(self, service):
        self.service = service
        for name in ("admin", "other admin"):
            with _named(name):
                create_tenant(service.services, name.replace("admin", "tenant"))
        self.admin = Api(service.url, key_of("admin"))
        self.key_ids = {}
        for name, grant in _GRANTS.items():
            with _named(name):
                self.key_ids[name] = ok(self.admin.post("/v1/keys", json=grant))["id"]
        self.agent, self.alice = (self.admin.with_key(key_of(n)) for n in ("agent", "alice"))
        self._trimmed_audit_log()
        with _named("token"):
            self.agent.token(ALICE, ttl_seconds=86_400, read_only=True)
        self.cached = []
        self.erasure_ids = []
        self.later = {}

    def before_the_backups(self):
        self._governance()
        self._memories()
        self._runs()
        self._conversation()
        self._links_and_withdrawal()
        self._lost_grant()
        frameworks.write(self.agent)
        self._what_goes_later()
        self._large_owner()
        self._erasures()
        self._unfinished_work()

    def after_the_backups(self):
        """All of this is in the ledger alone."""
        admin, later = self.admin, self.later
        self._erase(memory_ids=[later["erased"]["id"]])
        self._erase(owner="user:leaving")
        ok(admin.change(later["purged"], content="Lives at 9 Oak Lane.", purge_history=True))
        ok(admin.change(later["tightened"], sensitivity="restricted"))
        self._erase(memory_ids=[later["statement"]["id"]])
        self._erase(mentions={"owner": NAMING, "text": "Karl"})
        ok(self.agent.token(UNSURE).delete(f"/v1/memories/{later['reinstated']['id']}"), 202)
        ok(decide(admin, "approve", later["reinstated"]))
        ok(runs.claim(self.agent, later["run"], "refund-4"))
        for report in ("confirm", "complete"):
            action = runs.url(later["run"], "actions", "refund-4", report)
            ok(self.agent.post(action, json={"external_id": f"bank-{report}"}))
        ok(admin.delete(runs.url(later["run"])), 204)
        ok(admin.delete(f"/v1/keys/{self.key_ids['revoked']}"), 204)
        hold = ok(
            admin.post("/v1/holds?confirm=true", json={"owner": BOB, "reason": "A short inquiry."})
        )
        ok(admin.delete(f"/v1/holds/{hold['id']}"), 204)
        other = admin.with_key(key_of("other admin"))
        ok(other.delete("/v1/oidc"), 204)
        rule = {"name": "short-episodes", "match": {"kinds": ["episode"]}, "max_age": "P1D"}
        ok(other.put("/v1/policies/retention", json={"rules": [rule]}))

    def _erase(self, **target):
        self.erasure_ids.append(self.admin.erase(**target)["id"])

    def _trimmed_audit_log(self):
        """The first entries go, but for those of an owner under a hold."""
        admin, services, clock = self.admin, self.service.services, self.service.clock
        admin.remember("Is a witness.", "user:witness")
        ok(admin.post("/v1/holds", json={"owner": "user:witness", "reason": "A trial."}))
        clock.advance(seconds=HEAD_START.total_seconds() - 5400)
        admin.remember("Was there on the day.", "user:witness")  # Or the clock is not believed.
        clock.advance(seconds=5400)
        settings = services.settings.model_copy(update={"audit_retention_days": 1})
        with patch.object(services, "settings", settings):
            assert sum(trim(services, services.tenant_named("tenant")))

    def _conversation(self):
        runs.context(self.agent, owners=[TALKER], query="tonight")
        reply = ok(self.agent.post("/v1/conversations", json=CHAT))
        assert reply["withdrawn"]
        assert any(m["superseded_by"] for m in self.agent.items("/v1/memories", owner=TALKER))
        self._erase(message={"run_id": reply["run_id"], "number": len(CHAT["messages"])})

    def _links_and_withdrawal(self):
        agent = self.agent
        earlier = agent.remember("Drives a van.")
        agent.remember("Goes by tram now.", supersedes=[earlier["id"]], pinned=True)
        ok(self.admin.post(f"/v1/memories/{agent.remember('Keeps ducks.')['id']}/outdate"))
        withdrawn = self._quoted("Collects stamps from the Faroe Islands.", BOB, **STATED)
        ok(agent.token(BOB).delete(f"/v1/memories/{withdrawn['id']}"), 202)
        for origin in ("chat/20", "chat/21"):
            ok(agent.write("Sings in a choir.", BOB, provenance={"origin": origin}))

    def _lost_grant(self):
        """As after restoring a dump from before the claim."""
        services, run = self.service.services, runs.start(self.agent, BOB, "Refund the fare.")
        before = services.ledger.last_sequence()
        ok(runs.claim(self.agent, run, "refund-3"))
        [entry] = services.ledger.entries(after=before)
        self.service.sql(
            "DELETE FROM run_actions WHERE space = %s AND record_id = %s", entry["run"]
        )
        with services.transaction(Caller.service(services.tenant_named("tenant"))) as tx:
            safeguards.grant(tx, entry)
        self.run_with_lost_grant = run

    def _governance(self):
        admin, other = self.admin, self.admin.with_key(key_of("other admin"))
        retention = ok(admin.get("/v1/policies/retention"))
        archive = {"name": "shelve", "match": {"tags": ["old"]}, "archive_after": "PT1S"}
        ok(admin.put("/v1/policies/retention", json={"rules": [*retention["rules"], archive]}))
        ok(admin.put("/v1/policies/write", json={"shipped": "default"}))
        ok(admin.put("/v1/oidc", json={**_OIDC, "client_secret": secret_of("provider")}))
        ok(other.put("/v1/oidc", json=_OIDC))
        other.remember("Belongs to another tenant.")
        link_for(admin)

    def _memories(self):
        admin, agent = self.admin, self.agent
        agent.remember(**SEAT | {"content": "Prefers aisle seats."})
        self.seat = agent.remember(**SEAT)
        source = {"source": "document", "ref": "r/1", "speaker": "A", "episode": "7", "origin": "o"}
        labels = {"readers": ["care"], "purposes": ["health"], "sensitivity": "restricted"}
        admin.remember("Has asthma.", **labels, provenance=source, subjects=[BOB])
        admin.remember("Sees a physiotherapist.", purposes=["health"])
        agent.remember("Needs step-free access.", readers=["care"], sensitivity="personal")
        odd = "Tab\there, a backslash \\N, a line\n\\.\nand 我住在杭州 🙂"
        agent.remember(odd, tags=["a,b", 'c"d'], metadata={"n": 1.5}, observed_at="1999-02-01")
        agent.remember("Is in Oslo this week.", kind="episode", ttl_seconds=86_400)
        agent.remember("Is at the gate.", ttl_seconds=3600)
        agent.remember("Once had a red bicycle.", tags=["old"])
        agent.remember("", namespace=["a", "b/c"], key="1", value={"x": [None]}, index=False)
        agent.remember("To rebook, call the airline first. " * 40, kind="procedure")
        agent.remember_all(GREETINGS, BOB)
        agent.remember(**ORDER)
        tea = self.alice.remember("Likes tea.")
        ok(decide(self.alice, "confirm", tea))
        ok(agent.change(tea, content="Likes coffee."), 202)
        admin.summarize(self.seat, tea)
        about = agent.remember(
            "Sits beside Alice.", BOB, subjects=[ALICE], **derived_from(self.seat)
        )
        entry = {"owner": ALICE, "value": [1], "ttl_seconds": 86_400, "derived_from": [tea["id"]]}
        ok(agent.put("/v1/cache/answer", json=entry))
        self.cached.append(("answer", ALICE))
        repeatable = {"owner": BOB, "content": "Owns a boat."}
        ok(agent.post("/v1/memories", json=repeatable, headers={"Idempotency-Key": "boat"}))
        correction = {"type": "correction", "memory_id": about["id"], "content": "Sits behind."}
        ok(self.alice.post("/v1/requests", json={"type": "export"}))
        ok(self.alice.post("/v1/requests", json=correction))

    def _runs(self):
        agent = self.agent
        fields = {"state_schema": {"type": "object"}, "budget": {"steps": 50}, "metadata": {"a": 1}}
        run = runs.start(agent, state={"n": 0}, external_id="trip", readers=["care"], **fields)
        messages = [runs.said("I am allergic to peanuts."), runs.said("Noted.", "assistant")]
        run = runs.step(agent, run, messages=messages, usage={"tokens": 12})
        for number in range(17):  # Past the second snapshot.
            run = runs.step(agent, run, patch=runs.put("/n", number + 1))
        assert [result["outcome"] for result in runs.promote(agent, run)] == ["stored"]
        runs.context(agent, run, query="seats", owners=[ALICE], limit=1)
        ok(runs.claim(agent, run))
        ok(agent.post(runs.url(run, "actions", "refund-1", "complete"), json={"result": "done"}))
        ok(runs.claim(agent, run, "refund-2", needs_approval=True), 200, 201, 202)
        record = {"name": "notes/1", "value": {"text": "A note."}, "position": 3}
        ok(agent.post(runs.url(run, "records"), json={"put": [record]}))
        runs.finish(agent, runs.start(agent, task="Check fares.", parent_id=run["id"]), score=0.5)
        ok(agent.post(runs.url(run, "lease"), json={"ttl_seconds": 600}))

    def _quoted(self, text, owner, **fields):
        """A memory, and a run that read it and repeats it."""
        memory, run = self.agent.remember(text, owner, **fields), runs.start(self.agent, owner)
        self.agent.search(text, owner, run_id=run["id"], limit=1)
        runs.step(self.agent, run, messages=[runs.said(f"On file: {text}", "assistant")])
        return memory

    def _what_goes_later(self):
        agent = self.agent
        said = [runs.said("I am allergic to latex. Where is the pharmacy?")]
        chat = {"owner": NAMING, "conversation": "chat-8", "messages": said}
        episode, statement = ok(agent.post("/v1/conversations", json=chat))["results"]
        self._quoted("Shares a flat with Karl.", NAMING)
        self.later = {
            "redacted": episode["memory"],
            "statement": statement["memory"],
            "reinstated": agent.remember("Swims on Sundays.", UNSURE, **STATED),
            "erased": self._quoted(ERASED["content"], LATER, provenance=ERASED["provenance"]),
            "purged": agent.remember("Lives at 4 Elm Road.", PURGED),
            "tightened": agent.remember("Takes a daily pill.", TIGHTENED),
            "run": runs.start(agent, LATER, "Is deleted later."),
        }
        agent.remember("Keeps bees.", LATER)
        agent.remember("Is about to leave.", "user:leaving", **STATED)

    def _large_owner(self):
        offices = [f"Office number {number} has {number + 3} desks." for number in range(20)]
        self.agent.remember_all([*offices, "The canteen serves lentil soup."], LARGE)
        self.agent.search("soup", LARGE)
        self.service.clock.advance(seconds=5)
        worker.run_jobs(self.service.services)

    def _erasures(self):
        admin = self.admin
        self.agent.remember("Left long ago.", GONE, provenance={"origin": "chat/9"})
        self._erase(owner=GONE)
        disputed = self._quoted("Signed the contract in Lisbon in May.", HELD)
        self.agent.remember("Is wholly hidden.", "user:frozen")
        for owner in (HELD, "user:frozen"):
            ok(admin.post("/v1/holds?confirm=true", json={"owner": owner, "reason": "A dispute."}))
        self._erase(memory_ids=[disputed["id"]])
        self._erase(owner="user:frozen")

    def _unfinished_work(self):
        """A reindex that was cut short, and memories that were written since."""

        def interrupt(message):
            if message.startswith("Indexing"):
                raise _Interrupted

        with suppress(_Interrupted):
            reindex(self.service.services, interrupt)
        self.agent.remember_all(["The lift is slow.", "The roof has a garden."], LARGE)
        self.agent.search("garden", LARGE)
