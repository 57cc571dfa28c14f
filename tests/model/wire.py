"""Requests to the real service, each held to the status that the model predicts."""

import json
from collections import Counter
from datetime import datetime, timedelta
from http.client import HTTPConnection
from math import inf
from urllib.parse import urlencode, urlsplit

from tests.model.access import Refused, require

_TOOL_ERRORS = {"forbidden": 403, "labels_loosened": 403, "not_found": 404}


class Wire:
    """Plain `http.client`, since httpx would take a third of a long run's time."""

    def __init__(self, url, model, epoch):
        self._connection = HTTPConnection(urlsplit(url).netloc, timeout=120)
        self.model, self.epoch = model, epoch
        self.calls = Counter()
        self.trace = []

    def close(self):
        self._connection.close()

    def now(self):
        return self.moment(self.model.now)

    def moment(self, seconds):
        return self.epoch + timedelta(seconds=seconds)

    def seconds(self, moment):
        return (datetime.fromisoformat(moment) - self.epoch).total_seconds() if moment else inf

    def change(self, key, route, body, predict, **query):
        return self._call("changes", key, route, body, predict, query)

    def read(self, key, route, predict, body=None, **query):
        return self._call("reads", key, route, body, predict, query)

    def _call(self, counted_as, key, route, body, predict, query):
        """Gives what `predict` returns and the reply, or two Nones if both sides refuse."""
        refusal = predicted = None
        try:
            self.model.note("key no longer valid", not key.valid(self.model.now))
            require(key.valid(self.model.now), 401)
            predicted = predict()
        except Refused as refused:
            refusal = refused.status
        status, reply = self.send(key, route, body, query)
        self.calls[counted_as] += 1
        self.calls[f"{counted_as} refused"] += bool(refusal)
        line = f"{self.model.now} {key.principal} {route} {query or ''} {body or ''} -> {status}"
        if counted_as == "changes":
            self.trace.append(line)
        self.last = f"{line}\n{key}"
        assert status == refusal if refusal else status < 300, (refusal, status, reply)
        return (None, None) if refusal else (predicted, reply)

    def send(self, key, route, body=None, query=None):
        method, path = route.split()
        headers = {"Authorization": f"Bearer {key.secret}", "Content-Type": "application/json"}
        is_tool = method == "MCP"
        if is_tool:
            call = {"name": path, "arguments": body}
            body = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}
            method, path = "POST", "/mcp"
            headers["Accept"] = "application/json, text/event-stream"
        path += f"?{urlencode(query)}" if query else ""
        self._connection.request(method, path, body and json.dumps(body).encode(), headers)
        response = self._connection.getresponse()
        lines = [json.loads(line) for line in response.read().splitlines()]
        if is_tool and response.status == 200:
            result = lines[0]["result"]
            if not result.get("isError"):
                return 200, result["structuredContent"]
            return _TOOL_ERRORS.get(result["content"][0]["text"].partition(":")[0], 500), result
        return response.status, lines if path.startswith("/v1/export") else next(iter(lines), {})
