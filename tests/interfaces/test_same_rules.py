"""One permission suite over every interface. Each has to give the same answers."""

import asyncio
import json
import re
from contextlib import closing
from uuid import uuid4

import pytest
from google.adk.memory.memory_entry import MemoryEntry
from google.genai.types import Content, Part

from memsteward import Client
from memsteward.adk import MemoryService, owner_name
from memsteward.errors import ApiError
from memsteward.langgraph import Store
from tests.harness import node
from tests.harness.adk import connected
from tests.harness.api import ok
from tests.harness.mcp import over_mcp
from tests.harness.mem0 import mem0_client, sdk

APP, QUERY = "travel", "Where does she sit?"
ALICE, BOB = owner_name(APP, "alice"), owner_name(APP, "bob")
SEAT = "Prefers aisle seats."
CARD = " ".join(["4111", "1111", "1111", "1111"])


class Refused(Exception):
    """With the API's code."""


class Rest:
    def write(self, api, owner, text):
        self.answer(api.write(text, owner))

    def read(self, api, owner):
        found = self.answer(api.post("/v1/search", json={"query": QUERY, "owners": [owner]}))
        return [hit["memory"]["content"] for hit in found["results"]]

    def answer(self, reply):
        if reply.is_error:
            raise Refused(reply.json()["code"])
        return reply.json()


class PythonClient:
    def write(self, api, owner, text):
        with connected(Client, api) as client:
            client.remember(owner, text)

    def read(self, api, owner):
        with connected(Client, api) as client:
            return [hit.memory.content for hit in client.recall(owner, QUERY)]


class Mcp:
    def write(self, api, owner, text):
        self.call(api, "remember", owner=owner, content=text)

    def read(self, api, owner):
        text = self.call(api, "recall", owner=owner, query=QUERY)["text"]
        return re.findall(r"^.*mem_[^\]]*\] (.*)$", text, re.MULTILINE)

    def call(self, api, tool, **arguments):
        # The SDK's error hides the reply by which a key is turned away.
        ping = {"jsonrpc": "2.0", "id": 1, "method": "ping"}
        accept = {"Accept": "application/json, text/event-stream"}
        Rest().answer(api.post("/mcp", json=ping, headers=accept))
        result = over_mcp(api, lambda client: client.call_tool(tool, arguments))
        if result.is_error:
            raise Refused(result.content[0].text.partition(":")[0])
        return result.structured_content


class Mem0:
    def write(self, api, owner, text):
        self.call(api, "add", text, user_id=owner)

    def read(self, api, owner):
        found = self.call(api, "search", QUERY, filters={"user_id": owner})
        return [result["memory"] for result in found["results"]]

    def call(self, api, method, *arguments, **options):
        Rest().answer(api.get("/mem0/v1/ping/"))  # The client's error for this has no code.
        try:
            return getattr(mem0_client(api), method)(*arguments, **options)
        except sdk().exceptions.MemoryError as error:
            raise Refused(error.details["code"]) from None


class LangGraphStore:
    def write(self, api, owner, text):
        with connected(Store, api, owner=owner) as store:
            store.put(("notes",), uuid4().hex, {"content": text})

    def read(self, api, owner):
        with connected(Store, api, owner=owner) as store:
            return [item.value["content"] for item in store.search((), query=QUERY)]


class AdkMemory:
    def write(self, api, owner, text):
        entry = MemoryEntry(author="user", content=Content(parts=[Part(text=text)]))
        self.call(api, owner, MemoryService.add_memory, memories=[entry])

    def read(self, api, owner):
        found = self.call(api, owner, MemoryService.search_memory, query=QUERY)
        return [entry.content.parts[0].text for entry in found.memories]

    def call(self, api, owner, method, **arguments):
        async def called():
            user_id = owner.removeprefix(owner_name(APP, ""))
            async with connected(MemoryService, api) as memory:
                return await method(memory, app_name=APP, user_id=user_id, **arguments)

        return asyncio.run(called())


class TypeScriptClient:
    def write(self, api, owner, text):
        self.call(api, owner, text, "await client.remember(owner, text)")

    def read(self, api, owner):
        program = "(await client.recall(owner, text)).map((hit) => hit.memory.content)"
        return self.call(api, owner, QUERY, program)

    def call(self, api, owner, text, expression, imports=""):
        node.build()
        program = f"""{imports}
            import {{ ApiError, Memsteward }} from "memsteward";
            const {{ URL: url, KEY: key, OWNER: owner, TEXT: text }} = process.env;
            const client = new Memsteward({{ url, key }});
            try {{
                console.log(JSON.stringify({{ value: {expression} }}));
            }} catch (error) {{
                if (!(error instanceof ApiError)) throw error;
                console.log(JSON.stringify({{ code: error.code }}));
            }}"""
        answer = json.loads(node.run_node(program, api, OWNER=owner, TEXT=text))
        if "code" in answer:
            raise Refused(answer["code"])
        return answer["value"]


class AiMiddleware(TypeScriptClient):
    """Called as the SDK calls it, since importing that takes seconds each time."""

    TURN = """
        import { memoryMiddleware } from "memsteward/ai";
        async function turn(options) {
            let shown, saved;
            const onSaved = ({ results }) => { saved = results.map((each) => each.outcome); };
            const model = { doGenerate({ prompt }) { shown = prompt; return { content: [] }; } };
            const params = { prompt: [{ role: "user", content: [{ type: "text", text }] }] };
            await memoryMiddleware(client, { owner, conversation: "chat", onSaved, ...options })
                .wrapGenerate({ model, params });
            return saved ?? shown[0].content[0].text;
        }"""

    def write(self, api, owner, text):
        if "rejected" in self.call(api, owner, text, "await turn({ context: false })", self.TURN):
            raise Refused("policy_rejected")

    def read(self, api, owner):
        return lines_of(self.call(api, owner, QUERY, "await turn({ save: false })", self.TURN))


class AgentsSession:
    def write(self, api, owner, text):
        async def turn(session):
            await session.add_items([{"role": "user", "content": text}])
            return await session.get_items(1)

        if self.call(api, owner, turn)[0]["content"] == "[erased]":
            raise Refused("policy_rejected")

    def read(self, api, owner):
        return lines_of(self.call(api, owner, lambda session: session.context(QUERY)))

    def call(self, api, owner, use):
        from memsteward.openai_agents import Session

        async def called():
            async with connected(Session, api, owner=owner, session_id=uuid4().hex) as session:
                return await use(session)

        return asyncio.run(called())


class AnthropicTool:
    """It sees only its own files."""

    SLOT = {"namespace": ["memory-tool"], "key": "/memories/seat"}

    def write(self, api, owner, text):
        self.call(api, owner, command="create", path=f"/memories/{uuid4().hex}", file_text=text)

    def read(self, api, owner):
        listed = self.call(api, owner, command="view", path="/memories")
        paths = re.findall(r"\t(/memories/\w+)", listed)
        return [self.call(api, owner, command="view", path=p).partition("\t")[2] for p in paths]

    def call(self, api, owner, **command):
        from anthropic.lib.tools import ToolError

        from memsteward.anthropic import MemoryTool

        with closing(connected(MemoryTool, api, owner=owner)) as tool:
            try:
                return tool.call(command)
            except ToolError as error:
                raise Refused(error.__cause__.code) from None


def lines_of(context):
    return re.findall(r"^(?:user|model)[^:]*: (.*)$", context, re.MULTILINE)


@pytest.fixture(
    params=[
        *(
            pytest.param(each, marks=pytest.mark.slow)
            for each in (TypeScriptClient, AiMiddleware, AgentsSession, AnthropicTool)
        ),
        Rest,
        PythonClient,
        Mcp,
        pytest.param(Mem0, marks=pytest.mark.slow),
        LangGraphStore,
        AdkMemory,
    ]
)
def interface(request):
    return request.param()


def refusal(use, *arguments):
    with pytest.raises((Refused, ApiError)) as raised:
        use(*arguments)
    return getattr(raised.value, "code", str(raised.value))


def kept(admin, owner=ALICE):
    memories = admin.items("/v1/memories", owner=owner)
    return [memory["content"] or memory["value"]["content"] for memory in memories]


def test_a_key_acts_only_for_the_owners_in_its_reach(interface, admin):
    admin.remember("Sits by the window.", BOB)
    narrow = admin.agent(owners=[ALICE])
    interface.write(narrow, ALICE, SEAT)
    assert interface.read(narrow, ALICE) == [SEAT]
    assert (
        refusal(interface.read, narrow, BOB)
        == refusal(interface.write, narrow, BOB, SEAT)
        == "forbidden"
    )
    assert kept(admin, BOB) == ["Sits by the window."]


@pytest.mark.parametrize(
    ("labels", "closed", "opening"),
    [
        ({"readers": ["team:crew"]}, {"groups": ["team:sales"]}, {"groups": ["team:crew"]}),
        ({"purposes": ["booking"]}, {"purposes": ["marketing"]}, {"purposes": ["booking"]}),
        ({"sensitivity": "restricted"}, {"clearance": "personal"}, {"clearance": "restricted"}),
    ],
    ids=["readers", "purposes", "clearance"],
)
def test_labels_decide_who_reads(interface, admin, labels, closed, opening):
    admin.remember(SEAT, ALICE, **labels, **getattr(interface, "SLOT", {}))
    assert interface.read(admin.agent(**closed), ALICE) == []
    assert interface.read(admin.agent(**opening), ALICE) == [SEAT]


def test_a_read_only_token_reads_and_cannot_write(interface, admin, agent):
    interface.write(agent, ALICE, SEAT)
    token = agent.token(ALICE, read_only=True)
    assert refusal(interface.write, token, ALICE, "Sits by the window.") == "forbidden"
    assert interface.read(token, ALICE) == kept(admin) == [SEAT]


def test_a_revoked_key_opens_nothing(interface, admin, agent):
    interface.write(agent, ALICE, SEAT)
    ok(admin.delete(f"/v1/keys/{ok(agent.get('/v1/whoami'))['id']}"), 204)
    assert refusal(interface.read, agent, ALICE) == "unauthenticated"
    assert refusal(interface.write, agent, ALICE, "Sits by the window.") == "unauthenticated"
    assert kept(admin) == [SEAT]


def test_the_write_policy_rejects_and_redacts(interface, admin, agent):
    rules = [
        {"name": "secrets", "when": "true", "action": "redact"},
        {"name": "addresses", "when": '"email" in detectors', "action": "reject"},
    ]
    ok(admin.put("/v1/policies/write", json={"rules": rules}))
    assert (
        refusal(interface.write, agent, ALICE, "Writes from al@example.com.") == "policy_rejected"
    )
    assert "al@example.com" not in admin.get("/v1/export", params={"owner": ALICE}).text
    interface.write(agent, ALICE, f"Pays for her seat with {CARD}.")
    assert interface.read(agent, ALICE) == kept(admin) == ["Pays for her seat with [redacted]."]
