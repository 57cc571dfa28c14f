"""One real server of two processes, with every kind of telemetry on, is used and misused."""

import json
import secrets
import subprocess
import sys
import threading
from collections import Counter
from contextlib import contextmanager
from functools import partial
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import httpx
import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from prometheus_client.parser import text_string_to_metric_families

from memory_api.core import telemetry
from memory_api.core.errors import SetupError
from memory_api.core.settings import Settings
from tests.harness.api import Api, ok, problem
from tests.harness.checks import at_once
from tests.harness.postgres import create_database
from tests.harness.service import CHECKOUT, Command, serving

PRIVATE = "quillon"
OWNER = f"user:{PRIVATE}"
TRACE_ID = "4bf92f3577b34da6a3ce929d0e0e4736"
CALLS = 40


@contextmanager
def collector():
    received = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            received.append(self.rfile.read(int(self.headers["Content-Length"])))
            self.send_response(200)
            self.end_headers()

        def log_message(self, *args):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1/traces", received
        finally:
            server.shutdown()


def use_and_misuse(service, admin):
    for _ in range(2):
        admin.write(f"Owes money to {PRIVATE}.", OWNER, tags=[PRIVATE])
    problem(admin.write("ghp_" + secrets.token_hex(18), OWNER), 422)
    context = {"traceparent": f"00-{TRACE_ID}-00f067aa0ba902b7-01", "tracestate": f"a={PRIVATE}"}
    ok(admin.post("/v1/search", json={"query": PRIVATE, "owners": [OWNER]}, headers=context))
    problem(admin.get(f"/v1/cache/{PRIVATE}", params={"owner": OWNER}), 404)
    problem(admin.get(f"/{PRIVATE}"), 404)
    problem(admin.post("/v1/memories", json={PRIVATE: PRIVATE}), 422)
    problem(admin.with_key(PRIVATE).get("/v1/owners"), 401)
    assert admin.request(PRIVATE.upper(), "/v1/memories").is_client_error
    for params in ({"name": PRIVATE}, {"name": [PRIVATE]}):
        call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
        admin.post("/mcp", json=call, headers={"Accept": "application/json, text/event-stream"})
    # Postgres quotes the rule and the refused row in its error.
    service.sql(f"ALTER TABLE memories ADD CONSTRAINT {PRIVATE} CHECK (false) NOT VALID")
    problem(admin.write("Plays chess.", OWNER, tags=[PRIVATE, "2"]), 500)


@pytest.fixture(scope="module")
def seen(postgres, tmp_path_factory):
    home, url, token = (
        tmp_path_factory.mktemp("home"),
        create_database(postgres),
        secrets.token_hex(),
    )
    with serving(home, url) as service, collector() as (traces_url, traces):
        with service.new_tenant() as made:
            key = made.key
        command = Command(home, url, log_format="json", traces_url=traces_url, metrics_token=token)
        with command.server("--workers", 2) as (process, served), Api(served, key) as admin:
            use_and_misuse(service, admin)
            alone = partial(httpx.get, timeout=60, verify=False, trust_env=False)
            scrape = partial(
                alone, f"{served}/metrics", headers={"Authorization": f"Bearer {token}"}
            )
            at_once(*[partial(alone, f"{served}/healthz")] * CALLS)
            scrapes = [reply.text for reply in at_once(*[scrape] * 8)]
            tenants_own = admin.get("/metrics").text
            process.terminate()
            _, log = process.communicate(timeout=60)
    secrets_used = (PRIVATE, key, token, made.tenant.name)
    return SimpleNamespace(
        scrapes=scrapes, tenants_own=tenants_own, log=log, traces=traces, private=secrets_used
    )


def samples(scrape, name):
    families = text_string_to_metric_families(scrape)
    found = (s for family in families for s in family.samples if s.name == f"memsteward_{name}")
    return {tuple(value for _, value in sorted(s.labels.items())): s.value for s in found}


def spans(seen):
    batches = map(ExportTraceServiceRequest.FromString, seen.traces)
    scopes = [scope for b in batches for each in b.resource_spans for scope in each.scope_spans]
    return [span for scope in scopes for span in scope.spans]


@pytest.mark.slow
def test_no_metric_trace_or_log_holds_content_an_owner_or_a_key(seen):
    for output in (seen.scrapes[-1], seen.log, b"".join(seen.traces).decode("latin-1")):
        assert output
        assert [word for word in seen.private if word.lower() in output.lower()] == []


@pytest.mark.slow
def test_whichever_process_is_asked_counts_for_both(seen):
    for scrape in seen.scrapes:
        requests = samples(scrape, "request_seconds_count")
        assert requests["GET", "/healthz", "200"] == CALLS
        assert requests["GET", "/v1/cache/{key}", "404"] == 1
        assert requests["GET", "other", "404"] == requests["POST", "/v1/memories", "500"] == 1
        outcomes = samples(scrape, "writes_total")
        assert outcomes == {("stored",): 1, ("duplicate",): 1, ("rejected",): 1}


@pytest.mark.slow
def test_a_tenant_is_not_shown_the_traffic_of_all(seen):
    assert samples(seen.tenants_own, "erasures_unfinished") == {(): 0}
    assert samples(seen.tenants_own, "request_seconds_count") == {}


@pytest.mark.slow
def test_a_span_is_named_by_its_route_and_joins_the_callers_trace(seen):
    assert Counter(span.name for span in spans(seen))["GET /healthz"] == CALLS
    (search,) = [span for span in spans(seen) if span.name == "POST /v1/search"]
    assert search.trace_id.hex() == TRACE_ID
    assert search.end_time_unix_nano > search.start_time_unix_nano
    assert [span.name for span in spans(seen) if span.status.code] == ["POST /v1/memories"]


@pytest.mark.slow
def test_each_line_of_the_log_is_json_and_a_failure_says_where(seen):
    lines = [json.loads(line) for line in seen.log.splitlines()]
    (failure,) = [line for line in lines if "CheckViolation" in line["message"]]
    assert failure["level"] == "error" and "writes.py" in failure["message"]


def test_the_error_of_a_task_that_nobody_awaited_is_logged_without_its_message():
    script = """
import asyncio, sys
from memory_api.core.logs import configure_logging
from memory_api.core.settings import Settings

async def fail():
    raise ValueError(sys.argv[1])

async def main():
    asyncio.create_task(fail())
    await asyncio.sleep(0)

configure_logging(Settings())
asyncio.run(main())
"""
    command = [sys.executable, "-c", script, PRIVATE]
    log = subprocess.run(command, cwd=CHECKOUT, capture_output=True, text=True, check=True).stderr
    assert "ValueError" in log and PRIVATE not in log


def test_traces_are_off_by_default_and_name_their_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "opentelemetry.exporter.otlp.proto.http.trace_exporter", None)
    telemetry.require_extra(Settings())
    with telemetry.tracing(Settings()) as traces:
        assert traces is None
    with pytest.raises(SetupError, match=r"memsteward\[traces\]"):
        telemetry.require_extra(Settings(traces_url="http://127.0.0.1/v1/traces"))
