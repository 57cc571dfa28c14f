"""An unsupported platform is told so at once, with the way out."""

import os
import platform
import runpy
import shutil
import subprocess
import sys
import tomllib
from uuid import uuid4

import pytest
from packaging.specifiers import SpecifierSet

from memory_api.core.errors import SetupError, TooFast
from memory_api.interfaces import server
from memory_api.interfaces.http import throttle
from tests.harness.service import CHECKOUT

CHECK = runpy.run_path(str(CHECKOUT / "scripts" / "check_platform.py"))
LINUX = {
    "system": "Linux",
    "machine": "x86_64",
    "libc_ver": ("glibc", "2.28"),
    "python_version": "3.11.0",
    "python_implementation": "CPython",
}
MAC = {"system": "Darwin", "machine": "arm64", "mac_ver": ("14.0",)}


@pytest.fixture
def fault_on(monkeypatch):
    def fault(**differences):
        for name, value in {**LINUX, **differences}.items():
            monkeypatch.setattr(platform, name, lambda value=value: value)
        return CHECK["fault"]()

    monkeypatch.delenv(CHECK["OVERRIDE"], raising=False)
    return fault


@pytest.mark.parametrize("system", [{}, {"machine": "aarch64"}, {"python_version": "3.14.9"}, MAC])
def test_a_platform_with_wheels_passes(fault_on, system):
    assert fault_on(**system) is None


@pytest.mark.parametrize(
    ("system", "cause", "way_out"),
    [
        ({"python_version": "3.15.0rc1"}, "Python 3.15", "PYTHON=python3.13"),
        ({"python_version": "3.10.13"}, "Python 3.10", "PYTHON=python3.13"),
        ({"python_implementation": "PyPy"}, "PyPy 3.11", "PYTHON=python3.13"),
        ({**MAC, "machine": "x86_64"}, "Intel Mac", "container"),
        ({**MAC, "mac_ver": ("13.6.1",)}, "macOS before 14", "upgrade"),
        ({"libc_ver": ("", "")}, "Alpine", "container"),
        ({"libc_ver": ("musl", "1.2.5")}, "Alpine", "container"),
        ({"libc_ver": ("glibc", "2.17")}, "glibc 2.17", "container"),
        ({"machine": "s390x"}, "s390x", "x86-64"),
        ({"system": "Windows", "machine": "AMD64"}, "Windows", "WSL"),
    ],
)
def test_any_other_is_named_with_its_way_out(fault_on, monkeypatch, system, cause, way_out):
    fault = fault_on(**system)
    assert cause in fault and way_out in fault
    monkeypatch.setenv(CHECK["OVERRIDE"], "1")
    assert fault_on(**system) is None


def test_a_wheel_declares_the_same_pythons(fault_on):
    project = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]
    for version in (f"3.{minor}.1" for minor in range(8, 20)):
        is_declared = version in SpecifierSet(project["requires-python"])
        assert is_declared == (fault_on(python_version=version) is None)


@pytest.mark.slow
@pytest.mark.parametrize(
    "command",
    [
        ["make", "serve", f"PYTHON={sys.executable}"],
        ["make", "test", f"PYTHON={sys.executable}"],
        [
            sys.executable,
            "-m",
            "pip",
            "install",
            "--dry-run",
            "--no-index",
            "--no-build-isolation",
            ".",
        ],
    ],
    ids=["make serve", "make test", "pip install"],
)
def test_make_and_pip_stop_before_they_install_anything(tmp_path, command):
    for name in ("Makefile", "pyproject.toml", "README.md", "client/pyproject.toml"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        shutil.copy(CHECKOUT / name, tmp_path / name)
    shutil.copytree(CHECKOUT / "scripts", tmp_path / "scripts")
    (tmp_path / "sitecustomize.py").write_text(
        "import platform\nplatform.machine = lambda: 's390x'"
    )
    variables = {**os.environ, "PYTHONPATH": str(tmp_path)}
    done = subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, text=True)
    assert done.returncode and "does not run on" in done.stdout + done.stderr
    assert not (tmp_path / ".venv").exists()


def test_processes_share_a_rate_limit_on_a_python_without_memfd(monkeypatch):
    monkeypatch.delattr(os, "memfd_create", raising=False)
    shared, key = throttle.new_buckets(), uuid4()
    one, other = throttle.Throttle(1, shared), throttle.Throttle(1, shared)
    os.close(shared)
    monkeypatch.setattr(throttle.time, "monotonic", lambda: 1.0)
    one.admit(key)
    with pytest.raises(TooFast):
        other.admit(key)


def test_macos_is_refused_several_processes(monkeypatch):
    monkeypatch.setattr(platform, "system", lambda: "Darwin")
    assert not server._can_share(None)
    with pytest.raises(SetupError, match="need Linux"):
        server.serve(None, None, 2)
