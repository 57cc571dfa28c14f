"""An HTTP client for one key, with shorthands for what most tests need."""

import httpx

ALICE, BOB = "user:alice", "user:bob"


def ok(response, *statuses):
    """The reply's JSON, after checking its status."""
    assert response.status_code in (statuses or (200, 201)), response.text
    return response.json() if response.content else None


def problem(response, status, code=None):
    body = ok(response, status)
    assert response.headers["content-type"] == "application/problem+json"
    assert body["status"] == status
    assert code in (None, body["code"]), body
    return body


class Api(httpx.Client):
    def __init__(self, url, key, tenant=None):
        headers = {"Authorization": f"Bearer {key}"}
        # Plain HTTP on loopback: loading the certificate store would only slow each client down.
        super().__init__(base_url=url, headers=headers, timeout=60, verify=False, trust_env=False)
        self.url, self.key, self.tenant = url, key, tenant
        self._made = []

    def close(self):
        for client in self._made:
            client.close()
        super().close()

    def with_key(self, key):
        self._made.append(Api(self.url, key, self.tenant))
        return self._made[-1]

    def agent(self, principal="agent:helper", **grant):
        body = {"role": "agent", "principal": principal, **grant}
        return self.with_key(ok(self.post("/v1/keys", json=body))["key"])

    def user(self, principal=ALICE, **grant):
        return self.agent(principal, role="user", **grant)

    def token(self, *owners, **options):
        body = {"owners": list(owners or [ALICE]), **options}
        return self.with_key(ok(self.post("/v1/tokens", json=body))["key"])

    def write(self, content, owner=ALICE, **fields):
        return self.post("/v1/memories", json={"owner": owner, "content": content, **fields})

    def remember(self, content, owner=ALICE, **fields):
        """Write a memory that is stored or held for review, and return it."""
        return ok(self.write(content, owner, **fields), 201, 202)["memory"]

    def remember_all(self, contents, owner=ALICE, **fields):
        memories = [{"owner": owner, "content": content, **fields} for content in contents]
        return [
            result["memory"]
            for start in range(0, len(memories), 500)
            for result in ok(
                self.post("/v1/memories/batch", json={"memories": memories[start : start + 500]})
            )["results"]
        ]

    def chat(self, *messages, conversation="chat-7", owner=ALICE, **fields):
        """Add to a conversation. A string is a user's message."""
        said = [{"role": "user", "content": m} if isinstance(m, str) else m for m in messages]
        body = {"owner": owner, "conversation": conversation, "messages": said, **fields}
        return self.post("/v1/conversations", json=body)

    def say(self, *messages, **fields):
        """The same, giving the memories of the results."""
        return [result["memory"] for result in ok(self.chat(*messages, **fields))["results"]]

    def read(self, memory):
        return self.get(f"/v1/memories/{memory['id']}")

    def change(self, memory, **fields):
        body = {"expected_revision": memory["revision"], **fields}
        return self.patch(f"/v1/memories/{memory['id']}", json=body)

    def search(self, query, *owners, **options):
        """The memories found, best first."""
        body = {"query": query, "owners": list(owners or [ALICE]), **options}
        return [hit["memory"] for hit in ok(self.post("/v1/search", json=body))["results"]]

    def summarize(self, *memories, owner=ALICE):
        body = {"owner": owner, "memory_ids": [memory["id"] for memory in memories]}
        return ok(self.post("/v1/summaries", json=body), 201, 202)["memory"]

    def erase(self, **target):
        return ok(self.post("/v1/erasures", json=target), 200, 202)

    def items(self, path, **params):
        """Every item of a list, across its pages."""
        found = []
        while True:
            page = ok(self.get(path, params=params))
            found += page["items"]
            if page["next_cursor"] is None:
                return found
            params["cursor"] = page["next_cursor"]
