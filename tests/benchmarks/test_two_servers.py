import pytest

from benchmarks import two_servers
from benchmarks.server import Server
from memory_api.store.index.copies import Copy
from tests.harness.service import Command, serving

pytestmark = pytest.mark.slow


def test_what_one_server_takes_away_is_gone_at_once_from_another(tmp_path, own_database):
    with serving(tmp_path, own_database) as service, service.new_tenant() as admin:
        command = Command(tmp_path, own_database)
        with command.server() as (_, first), command.server() as (_, second):
            assert not two_servers.run([Server(url, admin.key) for url in (first, second)], 20)


def test_without_the_check_of_the_version_that_fails(service, admin, monkeypatch):
    monkeypatch.setattr(Copy, "is_current", lambda *_: True)
    faults = two_servers.run([Server(service.url, admin.key)] * 2, 5)
    assert faults == {"not found after its write": 5}


def test_a_copy_that_hears_only_of_new_memories_fails_it_too(service, admin, monkeypatch):
    real = Copy.stale_spans

    def only_new(copy, *arguments):
        newest = int(copy.rows.chunks.memory_id[-1]) + 1
        return [(newest, max(newest, real(copy, *arguments)[-1][1]))]

    monkeypatch.setattr(Copy, "stale_spans", only_new)
    faults = two_servers.run([Server(service.url, admin.key)] * 2, 1)
    assert faults == {"erased, but swayed the scores": 1}
