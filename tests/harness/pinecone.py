"""A stand-in on loopback for one Pinecone index, written from its published REST API.

It serves the real client. Unlike Pinecone, it is consistent at once, and scores by cosine only.
"""

import json
import math
import operator
import threading
from collections import defaultdict
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

KEY, INDEX = "stand-in-key", "memories"
_DEFAULT = "__default__"
_LONGEST_PAGE, _MOST_IDS, _LONGEST_URL = 100, 1000, 16 * 1024
_RANGES = {"$gt": operator.gt, "$gte": operator.ge, "$lt": operator.lt, "$lte": operator.le}


class Refused(Exception):
    """With a status and a message."""


def _holds(value, test, wanted):
    values = value if isinstance(value, list) else [value]
    if test in _RANGES:
        return isinstance(value, int | float) and _RANGES[test](value, wanted)
    if test in ("$eq", "$ne"):
        return (wanted in values) == (test == "$eq")
    if test in ("$in", "$nin"):
        return any(each in wanted for each in values) == (test == "$in")
    if test == "$exists":
        return (value is not None) == wanted
    raise Refused(400, f"{test} is not a valid operator")


def _matches(metadata, conditions):
    def meets(name, condition):
        if name in ("$and", "$or"):
            return (all if name == "$and" else any)(_matches(metadata, c) for c in condition)
        tests = condition if isinstance(condition, dict) else {"$eq": condition}
        return all(_holds(metadata.get(name), *test) for test in tests.items())

    return all(meets(*each) for each in (conditions or {}).items())


def _stored(value):
    """Metadata is flat, and its numbers come back as floats."""
    if isinstance(value, list) and all(isinstance(each, str) for each in value):
        return value
    if not isinstance(value, str | int | float):
        raise Refused(400, "Metadata value must be a string, number, boolean or list of strings")
    return float(value) if type(value) is int else value


class _Index:
    """Each operation takes a request's fields and the vectors of its namespace, by id."""

    def __init__(self, url):
        self.url = url
        self.environment = {"PINECONE_API_KEY": KEY, "PINECONE_CONTROLLER_HOST": url}
        self.namespaces = defaultdict(dict)
        self.requests = []  # The path of each.
        self.fails = lambda path: None  # A status to give in place of the reply.
        self.lock = threading.Lock()

    def client(self):
        from pinecone import Pinecone

        return Pinecone(api_key=KEY, host=self.url).index(host=self.url)

    def answer(self, method, path, asked):
        operation = {
            ("GET", f"/indexes/{INDEX}"): self._describe,
            ("POST", "/describe_index_stats"): self._statistics,
            ("POST", "/vectors/upsert"): self._upsert,
            ("GET", "/vectors/list"): self._list,
            ("GET", "/vectors/fetch"): self._fetch,
            ("POST", "/query"): self._query,
            ("POST", "/vectors/delete"): self._delete,
        }.get((method, path))
        self.requests.append(path)
        if status := self.fails(path) or (operation is None and 404):
            raise Refused(status, "The request failed")
        if len(asked.get("ids", ())) > _MOST_IDS:
            raise Refused(400, f"At most {_MOST_IDS} ids")
        return operation(asked, self.namespaces[asked.get("namespace") or _DEFAULT])

    def _describe(self, asked, vectors):
        return {
            "name": INDEX,
            "host": self.url,
            "status": {"ready": True, "state": "Ready"},
            "schema": {"fields": {}},
            "deployment": {"deployment_type": "managed", "cloud": "aws", "region": "us-east-1"},
            "deletion_protection": "disabled",
        }

    def _statistics(self, asked, vectors):
        counts = {name: len(held) for name, held in self.namespaces.items() if held}
        return {
            "namespaces": {name: {"vectorCount": count} for name, count in counts.items()},
            "totalVectorCount": sum(counts.values()),
        }

    def _upsert(self, asked, vectors):
        for vector in asked["vectors"]:
            if "metadata" in vector:
                vector["metadata"] = {k: _stored(v) for k, v in vector["metadata"].items()}
        vectors.update((vector["id"], vector) for vector in asked["vectors"])
        return {"upsertedCount": len(asked["vectors"])}

    def _list(self, asked, vectors):
        limit = int(asked.get("limit", _LONGEST_PAGE))
        if not 0 < limit <= _LONGEST_PAGE:
            raise Refused(400, f"limit must be from 1 to {_LONGEST_PAGE}")
        after = bytes.fromhex(asked.get("paginationToken", "")).decode()
        ids = sorted(i for i in vectors if i > after and i.startswith(asked.get("prefix", "")))
        more = {"pagination": {"next": ids[limit - 1].encode().hex()}} if len(ids) > limit else {}
        return {"vectors": [{"id": id_} for id_ in ids[:limit]], **more}

    def _fetch(self, asked, vectors):
        return {"vectors": {id_: vectors[id_] for id_ in asked["ids"] if id_ in vectors}}

    def _query(self, asked, vectors):
        near = asked.get("vector") or vectors.get(asked["id"], {}).get("values")
        shown = {"id", asked.get("includeValues") and "values"}
        shown.add(asked.get("includeMetadata") and "metadata")

        def match(vector):
            product = sum(map(operator.mul, near, vector["values"]))
            score = product / (math.hypot(*near) * math.hypot(*vector["values"]) or 1)
            return {"score": score, **{name: vector[name] for name in shown & vector.keys()}}

        chosen = [
            v for v in vectors.values() if _matches(v.get("metadata", {}), asked.get("filter"))
        ]
        matches = sorted(map(match, chosen if near else ()), key=lambda each: -each["score"])
        return {"matches": matches[: asked["topK"]], "namespace": asked.get("namespace", "")}

    def _delete(self, asked, vectors):
        if not vectors:
            raise Refused(404, "Namespace not found")
        for id_, vector in list(vectors.items()):
            is_chosen = "filter" in asked and _matches(vector.get("metadata", {}), asked["filter"])
            if is_chosen or asked.get("deleteAll") or id_ in asked.get("ids", ()):
                del vectors[id_]
        return {}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        address, index = urlsplit(self.path), self.server.index
        asked = {k: v if k == "ids" else v[0] for k, v in parse_qs(address.query).items()}
        asked |= json.loads(self.rfile.read(int(self.headers["Content-Length"] or 0)) or "{}")
        try:
            if self.headers["Api-Key"] != KEY:
                raise Refused(401, "Invalid API key")
            if len(self.path) > _LONGEST_URL:
                raise Refused(414, "URI too long")
            with index.lock:
                status, reply = 200, index.answer(self.command, address.path, asked)
        except Refused as refusal:
            status, message = refusal.args
            reply = {"error": {"code": "UNKNOWN", "message": message}, "status": status}
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    do_POST = do_GET

    def log_message(self, *args):
        pass


@contextmanager
def pinecone_index():
    """Gives the index `INDEX`. Use its `client()`, or put its `environment` in a command's."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.index = _Index(f"http://127.0.0.1:{server.server_port}")
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield server.index
        finally:
            server.shutdown()
