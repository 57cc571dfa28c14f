"""Give input past each limit to a server, and to commands, whose memory is capped. Linux only.

python -m benchmarks.limits
"""

import json
import resource
import socket
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import repeat
from pathlib import Path
from random import Random

import httpx

from benchmarks import limit_files
from benchmarks.server import Server, post, processor_seconds, server_in
from memory_api.core.settings import MIB
from memory_api.interfaces.console import cookies

# Python needs up to 26 bytes for each byte of JSON, and a body may have 16 MiB.
HEADROOM = 768 * MIB
_FULL = 16 * MIB - 1024
_MCP = {"Accept": "application/json, text/event-stream", "Content-Type": "application/json"}


@dataclass(frozen=True)
class Case:
    name: str
    send: Callable[[], int]
    refusal: int


def _many(item: str, size: int = _FULL) -> str:
    return ",".join(repeat(item, size // (len(item) + 1)))


def _names() -> str:
    return ",".join(f'"{number:x}":0' for number in range(_FULL // 11))


def _endless() -> Iterator[bytes]:
    return repeat(b" " * MIB, HEADROOM // MIB + 64)


def cases(client: httpx.Client) -> list[Case]:
    """`client` has an admin's key."""
    run = f"/v1/runs/{post(client, '/v1/runs', {'owner': 'a', 'task': 'Try.'})['id']}"
    return [*_rest(client, run), *_mcp(client), *_console(client), *_wire(client)]


def _rest(client: httpx.Client, run: str) -> Iterator[Case]:
    def case(name: str, path: str, body: str, fill: Callable[[], str], refusal: int) -> Case:
        def send() -> int:
            method = "PUT" if path.startswith(("/v1/cache", "/v1/policies")) else "POST"
            return client.request(method, path, content=body.replace("…", fill())).status_code

        return Case(name, send, refusal)

    def text() -> str:
        return "x" * _FULL

    memory, batch = '{"owner":"a","content":"b",%s}', '{"memories":[…]}'
    one, many, search = "/v1/memories", "/v1/memories/batch", "/v1/search"
    yield case("body", one, "…", lambda: " " * (17 * MIB), 413)
    yield case("content", one, '{"owner":"a","content":"…"}', text, 413)
    yield case("value", one, memory % '"value":"…"', text, 413)
    yield case("metadata", one, memory % '"metadata":{"a":[…]}', lambda: _many("{}"), 413)
    yield case("nesting", one, "…", lambda: "[" * _FULL, 422)
    yield case("owner", one, '{"owner":"…"}', text, 422)
    yield case("tags", one, memory % '"tags":[…]', lambda: _many("0"), 422)
    yield case("unknown fields", one, "{…}", _names, 422)
    yield case("batch", many, batch, lambda: _many('{"owner":"a"}'), 422)
    yield case("batch of faults", many, batch, lambda: _many("0"), 422)
    yield case("owners", search, '{"owners":[…]}', lambda: _many('"a"'), 422)
    yield case("owners of faults", search, '{"owners":[…]}', lambda: _many("0"), 422)
    yield case("query", search, '{"owners":["a"],"query":"…"}', text, 413)
    yield case("filter", search, '{"owners":["a"],"filter":{"metadata":{…}}}', _names, 422)
    yield case("state", "/v1/runs", '{"owner":"a","task":"b","state":"…"}', text, 413)
    yield case("cached value", "/v1/cache/a", '{"owner":"a","value":"…"}', text, 413)
    doubling = ",".join(json.dumps({"op": "copy", "from": "", "path": f"/{n}"}) for n in range(60))
    patch = '{"expected_revision":0,"patch":[{"op":"add","path":"/a","value":"%s"},…]}'
    yield case("patch", f"{run}/steps", patch % ("x" * 1000), lambda: doubling, 422)
    candidates = '{"candidates":[…]}'
    yield case("candidates", f"{run}/promote", candidates, lambda: _many('{"message":1}'), 422)
    yield case("messages", f"{run}/promote", '{"messages":[…]}', lambda: _many("0"), 422)
    yield case("records", f"{run}/records", '{"put":[…]}', lambda: _many("0"), 422)
    yield case("policy", "/v1/policies/write", "…", text, 413)
    yield Case("chunked body", lambda: client.post(one, content=_endless()).status_code, 413)


def _mcp(client: httpx.Client) -> Iterator[Case]:
    def call(arguments: str, beside: str = "") -> int:
        """The status, or 422 for a tool's error, which comes inside a 200."""
        params = f'{{"name":"remember","arguments":{{"owner":"a",{arguments}}}}}'
        body = f'{{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{params}{beside}}}'
        reply = client.post("/mcp", content=body, headers=_MCP)
        is_refused = reply.is_success and reply.json()["result"]["isError"]
        return 422 if is_refused and "internal_error" not in reply.text else reply.status_code

    def chunked() -> int:
        return client.post("/mcp", content=_endless(), headers=_MCP).status_code

    yield Case("MCP content", lambda: call(f'"content":"{"x" * _FULL}"'), 422)
    yield Case("MCP tags", lambda: call(f'"content":"b","tags":[{_many("0")}]'), 413)
    yield Case("MCP unknown fields", lambda: call('"content":"b"', f",{_names()}"), 413)
    yield Case("MCP chunked body", chunked, 413)


def _console(client: httpx.Client) -> Iterator[Case]:
    def token(cookie: str) -> str:
        return cookies.csrf_token(client.cookies[cookie])

    def submit(path: str, body: str | Iterator[bytes]) -> int:
        return client.post(f"/console/{path}", content=body).status_code

    client.get("/console/sign-in")
    key = client.headers["Authorization"].removeprefix("Bearer ")
    submit("sign-in", f"csrf_token={token(cookies.VISIT)}&key={key}")
    form = f"csrf_token={token(cookies.SIGN_IN)}&reason=b&owner="
    yield Case("stranger's chunked form", lambda: submit("sign-in", _endless()), 413)
    yield Case("chunked form", lambda: submit("admin/holds/new", _endless()), 413)
    yield Case("form's fields", lambda: submit("admin/holds/new", form + "&" * (3 * MIB)), 422)
    # Too varied to be compressed into the address of a redirect.
    escapes = "".join(f"%{letter:x}" for letter in Random(0).choices(b"abcdefgh", k=MIB))
    yield Case("form's escapes", lambda: submit("admin/holds/new", form + escapes), 422)


def _wire(client: httpx.Client) -> Iterator[Case]:
    """What never ends, from a stranger. The server hangs up, which here counts as its 431."""

    def endless(start: bytes, unit: bytes) -> int:
        with socket.create_connection((client.base_url.host, client.base_url.port), 60) as wire:
            with suppress(ConnectionError):
                wire.sendall(start)
                for block in repeat(unit * (MIB // len(unit)), 64):
                    wire.sendall(block)
                return 0
            return 431

    head = b"GET /healthz HTTP/1.1\r\n"
    chunks = head + b"Transfer-Encoding: chunked\r\n\r\n0\r\n"
    yield Case("address", lambda: endless(b"GET /", b"a"), 431)
    yield Case("header", lambda: endless(head + b"A: ", b"a"), 431)
    yield Case("headers", lambda: endless(head, b"A: b\r\n"), 431)
    yield Case("trailers", lambda: endless(chunks, b"A: b\r\n"), 431)


def _status_bytes(pid: int, name: str) -> int:
    lines = Path("/proc", str(pid), "status").read_text().splitlines()
    return next(int(line.split()[1]) * 1024 for line in lines if line.startswith(f"{name}:"))


def cap_memory(pid: int, headroom: int = HEADROOM) -> None:
    """From now on, the process may take only this much more."""
    most = _status_bytes(pid, "VmData") + headroom
    resource.prlimit(pid, resource.RLIMIT_DATA, (most, most))


def _report(name: str, outcome: object, expected: object, seconds: float, peak: int) -> bool:
    remark = "" if outcome == expected else f"  expected {expected}"
    print(f"{name:24} {outcome}  {seconds:5.2f} s  {peak / MIB:4.0f} MiB{remark}", flush=True)
    return outcome == expected


def _requests_refused(server: Server) -> Iterator[bool]:
    assert server.pid
    with server.client() as client:
        every = cases(client)
        cap_memory(server.pid)
        for case in every:
            Path("/proc", str(server.pid), "clear_refs").write_text("5")  # Resets the peak.
            before = processor_seconds(server.pid)
            status = case.send()
            seconds = processor_seconds(server.pid) - before
            peak = _status_bytes(server.pid, "VmHWM")
            yield _report(case.name, status, case.refusal, seconds, peak)


def _files_refused(home: str) -> Iterator[bool]:
    for name, (write, said) in limit_files.FILES.items():
        arguments = write(Path(home))
        ending = limit_files.run_capped(home, arguments)
        outcome = "refused" if ending.status == 1 and said in ending.errors else ending.errors[-99:]
        yield _report(name, outcome, "refused", ending.seconds, ending.peak)


def main() -> int:
    print("For each: the reply, processor time, and the process's peak of resident memory.")
    with tempfile.TemporaryDirectory() as home, server_in(home) as server:
        refused = [*_requests_refused(server), *_files_refused(home)]
    return 0 if all(refused) else 1


if __name__ == "__main__":
    sys.exit(main())
