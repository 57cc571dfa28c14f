import pytest

from tests.harness.api import ok, problem

PING = {"jsonrpc": "2.0", "id": 1, "method": "ping"}
ASKED = {
    "Access-Control-Request-Method": "POST",
    "Access-Control-Request-Headers": "authorization,content-type,mcp-protocol-version",
}


def ping(api, origin):
    headers = {"Accept": "application/json, text/event-stream", "Origin": origin}
    return api.post("/mcp", json=PING, headers=headers)


@pytest.mark.parametrize(
    "origin",
    ["http://localhost:6274", "http://localhost", "https://127.0.0.1:5173", "http://[::1]:3000"],
)
def test_a_page_on_loopback_may_call_and_may_read_refusals(agent, origin):
    stranger = agent.with_key("wrong")
    preflight = stranger.options("/mcp", headers={"Origin": origin, **ASKED})
    assert "authorization" in preflight.headers["access-control-allow-headers"]
    stream = agent.get("/mcp", headers={"Origin": origin})
    replies = [preflight, ping(agent, origin), ping(stranger, origin), stream]
    assert [reply.status_code for reply in replies] == [200, 200, 401, 405]
    assert {reply.headers["access-control-allow-origin"] for reply in replies} == {origin}
    assert "WWW-Authenticate" in replies[2].headers["access-control-expose-headers"]
    assert not any("access-control-allow-credentials" in reply.headers for reply in replies)


@pytest.mark.parametrize("origin", ["https://example.com", "http://localhost.example.com", "null"])
def test_any_other_page_is_refused(agent, origin):
    for reply in (ping(agent, origin), agent.options("/mcp", headers={"Origin": origin, **ASKED})):
        problem(reply, 403)
        assert "access-control-allow-origin" not in reply.headers


def test_the_public_url_is_an_allowed_origin(agent, service, monkeypatch):
    settings = service.services.settings.model_copy(update={"public_url": "https://example.com"})
    monkeypatch.setattr(service.services, "settings", settings)
    ok(ping(agent, "https://example.com"))
