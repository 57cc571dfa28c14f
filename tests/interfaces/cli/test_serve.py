import json
import re
import signal
import socket
import stat
from importlib.metadata import version

import psycopg
import pytest

from memory_api.db import embedded
from tests.harness.api import Api, ok, problem
from tests.harness.console import Visitor
from tests.harness.service import Command, serving


def refused(result, *words):
    assert result.returncode == 1
    assert len(result.stderr.strip().splitlines()) == 1, result.stderr
    assert all(word in result.stderr for word in words), result.stderr


def first_key(process):
    while not (found := re.fullmatch(r"\s+(msk_\S+)\s+", line := process.stdout.readline())):
        assert line, "no key was printed"
    return found[1]


def test_the_release_is_printed_without_making_a_home(tmp_path):
    result = Command(tmp_path / "home").run_as_process("--version")
    assert (result.returncode, result.stdout) == (0, f"memsteward {version('memsteward')}\n")
    assert not (tmp_path / "home").exists()


@pytest.mark.slow
def test_a_home_is_set_up_served_stopped_and_served_again(tmp_path):
    command = Command(tmp_path / "home")
    with command.server() as (process, url), Api(url, key := first_key(process)) as admin:
        memory = admin.remember("Prefers aisle seats.")
        with psycopg.connect(command.run_as_process("db", "url").stdout.strip()) as connection:
            assert connection.execute("SELECT count(*) FROM memories").fetchone() == (1,)
        process.send_signal(signal.SIGTERM)
        assert process.wait(60) == 0
        assert "master.key" in process.stdout.read()
        assert not (embedded.data_folder(tmp_path / "home") / "postmaster.pid").exists()
    assert stat.S_IMODE((tmp_path / "home" / "master.key").stat().st_mode) == 0o600

    with command.server("--workers", 2) as (process, url), Api(url, key) as admin:
        assert admin.search("where to sit")[0]["id"] == memory["id"]
        process.send_signal(signal.SIGTERM)
        assert process.wait(60) == 0
        assert "msk_" not in process.stdout.read()
        assert not (embedded.data_folder(tmp_path / "home") / "postmaster.pid").exists()


def test_tenants_and_keys_are_managed_beside_a_running_server(service):
    command = Command(service.services.settings.home, service.services.database.url)
    tenant = json.loads(command.run("tenants", "create", "acme", "--json").stdout)
    assert tenant["tenant"] == "acme"
    refused(command.run("tenants", "create", "acme"), "exists")

    grant = ("--role", "agent", "--principal", "agent:a", "--owner", "user:alice")
    made = json.loads(command.run("keys", "create", *grant, "--tenant", "acme", "--json").stdout)
    with Api(service.url, made["key"]) as agent:
        assert ok(agent.get("/v1/whoami"))["owners"] == ["user:alice"]
        assert made["id"] in command.run("keys", "list", "--tenant", "acme").stdout
        assert command.run("keys", "revoke", made["id"], "--tenant", "acme").returncode == 0
        problem(agent.get("/v1/whoami"), 401)


def test_a_busy_port_stops_the_start_with_one_sentence(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        refused(Command(tmp_path).run("serve", "--port", taken.getsockname()[1]), "--port")


def test_the_demo_tells_its_story_and_leaves_no_tenant(service):
    command = Command(service.services.settings.home, service.services.database.url)
    result = command.run("demo")
    assert result.returncode == 0, result.stderr
    for shown in (
        "token [redacted]",
        "review (orders_to_agent)",
        "replaced: I live in Berlin.",
        "withdrawn: 1",
        "user: I am vegetarian",
        "403",
        "completed: memories 1, summaries 1",
        "the summary: 404",
        "the cached answer: 404",
    ):
        assert shown in result.stdout
    assert service.sql("SELECT name FROM tenants WHERE name LIKE 'demo-%'") == []


def test_the_demo_can_leave_data_to_look_at_in_the_console(tmp_path, own_database):
    with serving(tmp_path, own_database) as service:
        result = Command(tmp_path, own_database, public_url=service.url).run("demo", "--keep")
        assert result.returncode == 0, result.stderr
        link = re.search(r"http\S+/link/\S+", result.stdout)[0]
        user_key, admin_key = re.findall(r"msk_\S+", result.stdout)
        with Visitor(service.url) as visitor, Api(service.url, admin_key) as admin:
            assert "I moved to Lisbon" in visitor.open_link(link).text
            assert "I moved to Lisbon" in visitor.sign_in(user_key).text
            for path in ("reviews", "requests", "holds"):
                assert admin.items(f"/v1/{path}")
            assert admin.items("/v1/runs", owner="user:alice")


@pytest.mark.parametrize("setting", [{"pool_size": "many"}, {"embedding_backend": "word2vec"}])
def test_a_bad_setting_is_named(tmp_path, setting):
    refused(
        Command(tmp_path, **setting).run("migrate"), f"MEMSTEWARD_{next(iter(setting)).upper()}"
    )
