"""The inputs that `benchmarks.growth` makes at two sizes: plain ones, and ones made to be slow."""

import json
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any
from uuid import uuid4

import httpx

from benchmarks.detectors import HOSTILE_UNITS
from benchmarks.neighbours import prose
from benchmarks.server import post
from memory_api.core.settings import KIB
from memory_api.ops.imports.formats import read_items
from memory_api.ops.imports.order import sources_first
from policies.detectors import redact_credentials
from retention import quotes

_CONTENT, _QUERY = 500 * KIB, 16 * KIB


@dataclass(frozen=True)
class Case:
    name: str
    size: int
    prepare: Callable[[int], Callable[[], object]]  # For a size, gives the act that is measured.


def _repeated(unit: str, size: int) -> str:
    return unit * (size // len(unit.encode()))


def in_process(folder: Path) -> Iterator[Case]:
    yield from _detectors()
    yield from _quotes()
    yield from _imports(folder / "upload")


def _detectors() -> Iterator[Case]:
    def redacting(unit: str, size: int) -> Callable[[], object]:
        return partial(redact_credentials, _repeated(unit, size))

    for unit in HOSTILE_UNITS:
        yield Case(f"detectors: {unit!r}", _CONTENT, partial(redacting, unit))


def _quotes() -> Iterator[Case]:
    def case(name: str, erased: Callable[[int], list[str]], text: Callable[[int], Any]) -> Case:
        def redact(texts: list[str], document: Any) -> object:
            return quotes.apply(document, quotes.Quotes(texts).find(document))

        return Case(f"quotes: {name}", 200 * KIB, lambda n: partial(redact, erased(n), text(n)))

    def same(_: int) -> list[str]:
        return [said]

    said, run_of = "Was treated for gout in May", partial(_repeated, "a ")
    yield case("many", same, partial(_repeated, f"{said}. "))
    yield case("many strings", same, lambda n: [said] * (n // 30))
    yield case("in JSON in JSON", same, lambda n: json.dumps(json.dumps([said] * (n // 35))))
    yield case("backslashes", same, lambda n: said + "\\" * n)
    yield case("one that repeats itself", lambda n: [run_of(n // 2)], run_of)
    yield case("one that nearly matches", lambda n: [f"{run_of(n // 4)}b {run_of(n // 4)}"], run_of)
    yield case(
        "many with one start",
        lambda n: [f"{run_of(130 + 2 * k)}b" for k in range(n // 2000)],
        run_of,
    )
    yield case(
        "markers that complete one",
        lambda _: [f"before it {quotes.MARKER} and after it", said],
        lambda n: "before it " * (n // 200) + said + " and after it" * (n // 200),
    )


def _imports(path: Path) -> Iterator[Case]:
    def case(name: str, content: Callable[[int], str], size: int = 20_000) -> Case:
        def prepare(count: int) -> Callable[[], object]:
            path.write_text(content(count))
            return lambda: deque(sources_first(read_items(path)), maxlen=0)

        return Case(f"import: {name}", size, prepare)

    def lines(record: Callable[[int], Any]) -> Callable[[int], str]:
        return lambda count: "".join(json.dumps(record(n)) + "\n" for n in range(count))

    def derived(number: int) -> Any:
        provenance = {"derived_from": [f"m{number + 1}"]}
        return {"memory": {"id": f"m{number}", "content": "Tea.", "provenance": provenance}}

    def turns(count: int, text: str = "Tea.") -> str:
        return json.dumps([{"chat_messages": [{"sender": "human", "text": text}] * count}])

    def long_first_turn(count: int) -> str:
        return turns(count).replace("Tea.", "Tea. " * 10 * count, 1)

    yield case("JSON Lines", lines(lambda n: {"text": f"Tea {n}.", "date": "2026-03-01"}))
    yield case("JSON", lambda n: json.dumps([{"memory": "Tea."}] * n))
    yield case("CSV rows", lambda n: "text,date\n" + "Tea.,01/02/2026\n" * n + "Tea.,13/02/2026\n")
    yield case("CSV columns", lambda n: "text" + ",a" * n + "\n" + ("Tea." + ",b" * n + "\n") * 3)
    yield case(
        "short CSV rows, many columns", lambda n: "text" + ",a" * n + "\n" + "Tea.\n" * n, 5000
    )
    yield case("turns", turns)
    yield case("turns after a long one", long_first_turn, 3000)
    yield case("sources last", lines(derived))
    yield case("a date", lambda n: json.dumps([{"text": "Tea.", "date": "1:11 1" * n}]))
    yield case("one string", lambda n: json.dumps([{"text": "x" * n}]), 60_000_000)
    yield case("remarks", lambda n: "/* a */ " * n + '["Tea."]')


def requests(client: httpx.Client) -> Iterator[Case]:
    def case(name: str, size: int, request: Callable[[int, str], tuple[str, Any]]) -> Case:
        """`request` gives the path and body for a size and a new owner, after any set-up."""
        return Case(name, size, lambda n: partial(post, client, *request(n, uuid4().hex)))

    def write(name: str, size: int, fields: Callable[[int], dict[str, Any]]) -> Case:
        return case(name, size, lambda n, o: ("/v1/memories", _memory(o, **fields(n))))

    def batch(owner: str, count: int, fields: Callable[[int], dict[str, Any]]) -> tuple[str, Any]:
        memories = [_memory(owner, **fields(number)) for number in range(count)]
        return "/v1/memories/batch", {"memories": memories}

    def filled(owner: str, count: int) -> list[str]:
        written = post(client, *batch(owner, count, lambda n: {"content": prose(80, n)}))
        return [result["memory"]["id"] for result in written["results"]]

    def search(name: str, size: int, fields: Callable[[int], dict[str, Any]]) -> Case:
        return case(name, size, lambda n, _: ("/v1/search", {"owners": ["asked"], **fields(n)}))

    def step(owner: str, **fields: Any) -> tuple[str, Any]:
        run = post(client, "/v1/runs", {"owner": owner, "task": "Try.", "state": {"a": []}})
        return f"/v1/runs/{run['id']}/steps", {"expected_revision": 0, **fields}

    def after_step(owner: str, action: str, messages: list[Any], body: Any) -> tuple[str, Any]:
        run = post(client, *step(owner, messages=messages))["id"]
        if action == "context":
            return "/v1/context", {"run_id": run, **body}
        return f"/v1/runs/{run}/{action}", body

    def talk(count: int) -> list[Any]:
        return [
            {"role": "user", "content": f"Remember that hen {n} is called Dot."}
            for n in range(count)
        ]

    def one_message(text: str) -> list[Any]:
        return [{"role": "user", "content": text}]

    def summary(count: int, owner: str) -> tuple[str, Any]:
        return "/v1/summaries", {"owner": owner, "memory_ids": filled(owner, count)}

    def summary_of_one(size: int, owner: str) -> tuple[str, Any]:
        memory = _memory(owner, content=prose(size, 0), index=False)
        source = post(client, "/v1/memories", memory)["memory"]["id"]
        return "/v1/summaries", {"owner": owner, "memory_ids": [source]}

    def keyed(size: int) -> dict[str, Any]:
        return {f"{n:x}": "tea" for n in range(size // 14)}

    def adding(path: str, count: int) -> list[Any]:
        return [{"op": "add", "path": path, "value": n} for n in range(count)]

    def records(count: int, owner: str) -> tuple[str, Any]:
        puts = [{"name": f"a/{n}", "value": n} for n in range(count)]
        return after_step(owner, "records", [], {"put": puts})

    post(client, *batch("asked", 200, lambda n: {"content": prose(80, n), "metadata": {"n": -1}}))
    yield write(
        "content: not indexed", _CONTENT, lambda n: {"content": prose(n, 0), "index": False}
    )
    yield write("content: prose", _CONTENT // 5, lambda n: {"content": prose(n, 0)})
    yield write("content: one word", _CONTENT // 5, lambda n: {"content": "a" * n})
    yield write("content: Chinese", _CONTENT // 10, lambda n: {"content": _repeated("喜欢喝茶", n)})
    yield write("content: accents", _CONTENT // 5, lambda n: {"content": "a" + _repeated("̖́", n)})
    yield write("metadata", 64 * KIB, lambda n: {"metadata": keyed(n)})
    yield write("value", _CONTENT, lambda n: {"value": keyed(n), "index": False})
    for name, fields in _BATCHES.items():
        yield case(f"batch: {name}", 500, partial(lambda f, n, o: batch(o, n, f), fields))
    yield search("query: prose", _QUERY, lambda n: {"query": prose(n, 0)})
    yield search("query: new words", _QUERY, lambda n: {"query": " ".join(keyed(n * 3))})
    yield search("query: dates", _QUERY, lambda n: {"query": _repeated("8 may 2023 in june ", n)})
    yield search("filter", 20_000, lambda n: {"filter": {"metadata": {"n": {"$in": [*range(n)]}}}})
    yield case("step: messages", 50_000, lambda n, o: step(o, messages=talk(n)))
    yield case("step: patch that appends", 50_000, lambda n, o: step(o, patch=adding("/a/-", n)))
    yield case("step: patch that inserts", 50_000, lambda n, o: step(o, patch=adding("/a/0", n)))
    yield case("records", 10_000, records)
    yield case("context: messages", 10_000, lambda n, o: after_step(o, "context", talk(n), {}))
    yield case(
        "context: one message",
        _CONTENT,
        lambda n, o: after_step(o, "context", one_message(prose(n, 0)), {}),
    )
    yield case("promotion: messages", 500, lambda n, o: after_step(o, "promote", talk(n), {}))
    yield case(
        "promotion: one message",
        200,
        lambda n, o: after_step(
            o, "promote", one_message(" ".join(m["content"] for m in talk(n))), {}
        ),
    )
    yield case("summary: memories", 500, summary)
    yield case("summary: one memory", _CONTENT // 5, summary_of_one)
    yield case("erasure", 500, lambda n, o: ("/v1/erasures", {"memory_ids": filled(o, n)}))


_BATCHES: dict[str, Callable[[int], dict[str, Any]]] = {
    "prose": lambda n: {"content": prose(80, n)},
    "one slot": lambda n: {"content": prose(80, n), "key": "seat", "index": False},
    "one text, many times": lambda n: {"observed_at": f"{1500 + n}-01-01", "index": False},
    "many owners": lambda n: {"owner": uuid4().hex, "index": False},
}


def _memory(whose: str, **fields: Any) -> dict[str, Any]:
    return {"owner": whose, "content": "Likes tea.", **fields}
