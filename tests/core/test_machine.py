import os

import pytest

from memory_api.core import machine

GIB = 2**30


@pytest.fixture
def container(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(16)))
    monkeypatch.setattr(machine, "_GROUPS", tmp_path)
    monkeypatch.setattr(machine, "_MEMBERSHIP", tmp_path / "membership")

    def write(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")

    return write


@pytest.mark.parametrize(
    ("files", "cores"),
    [
        ({}, 16),
        ({"membership": "0::/", "cpu.max": "max 100000"}, 16),
        ({"membership": "0::/", "cpu.max": "50000 100000"}, 1),
        ({"membership": "0::/", "cpu.max": "6400000 100000"}, 16),
        ({"membership": "0::/a/b", "a/cpu.max": "250000 100000", "a/b/cpu.max": "max 100000"}, 3),
        *(
            (
                {
                    "membership": "3:cpu,cpuacct:/unseen",
                    "cpu/cpu.cfs_quota_us": quota,
                    "cpu/cpu.cfs_period_us": 100000,
                },
                cores,
            )
            for quota, cores in ((200000, 2), (-1, 16))
        ),
    ],
)
def test_a_containers_quota_limits_the_cores(container, files, cores):
    container(files)
    assert machine.cores() == cores


def test_a_containers_limit_is_its_memory(container):
    container({"membership": "0::/", "memory.max": "max"})
    assert machine.memory_bytes() > GIB // 2
    container({"memory.max": GIB // 2})
    assert machine.memory_bytes() == GIB // 2
