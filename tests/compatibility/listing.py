"""Everything that the API shows of a deployment, as questions that can be asked again."""

import json
from urllib.parse import urlencode

from tests.compatibility.stored_data import key_of
from tests.harness.api import Api


class Asker:
    """A question is `KEY|METHOD|ADDRESS|BODY`, and an answer the status and what is shown."""

    def __init__(self, url):
        self._api = Api(url, "none")
        self.answers = {}

    def close(self):
        self._api.close()

    def get(self, key, path, /, **params):
        return self.ask(f"{key}|GET|{path}{'?' if params else ''}{urlencode(params)}|")

    def items(self, key, path, /, **params):
        return self.get(key, path, limit=500, **params).get("items", [])

    def post(self, key, path, body):
        return self.ask(f"{key}|POST|{path}|{json.dumps(body)}")

    def ask(self, question):
        key, method, address, body = question.split("|", 3)
        headers = {"Authorization": f"Bearer {key_of(key)}"}
        reply = self._api.request(method, address, content=body or None, headers=headers)
        shown = _lasting(reply)
        self.answers[question] = {"status": reply.status_code, "shown": shown}
        return shown


def _lasting(reply):
    """Leaves out what a release is free to change: wording, scores, cursors and a checksum."""
    if reply.is_error:
        return {"code": reply.json()["code"]}
    if reply.url.path == "/v1/export":
        return [json.loads(line) | {"sha256": None} for line in reply.content.splitlines()]
    if reply.url.path == "/v1/search":
        return [result["memory"] for result in reply.json()["results"]]
    if reply.url.path == "/v1/events":  # Each position is sealed afresh.
        return [event | {"position": None} for event in reply.json()["items"]]
    return reply.json()


def differences(expected, found, place=""):
    """Where `found` lacks or changes something. It may have fields that were added since."""
    if isinstance(expected, dict) and isinstance(found, dict):
        for name, value in expected.items():
            if name in found:
                yield from differences(value, found[name], f"{place}.{name}")
            else:
                yield f"{place}.{name}: missing"
    elif isinstance(expected, list) and isinstance(found, list) and len(expected) == len(found):
        for index, pair in enumerate(zip(expected, found, strict=True)):
            yield from differences(*pair, f"{place}[{index}]")
    elif expected != found:
        yield f"{place}: {found!r:.200} in place of {expected!r:.200}"
