"""Say at once that a platform is not supported, and the way out. `make` and `pip install` run this.

The bounds are those of ONNX Runtime's wheels, which has no source package to fall back on.
Python 3.6 must be able to run this file.
"""

import os
import platform
import re
import sys

OLDEST_PYTHON, NEWEST_PYTHON = (3, 11), (3, 14)
OLDEST_GLIBC, OLDEST_MACOS = (2, 28), (14,)
OVERRIDE = "MEMSTEWARD_SKIP_PLATFORM_CHECK"

_CONTAINER = "run it in a container, with the Dockerfile here"


def fault():
    """What is wrong and the way out, or None."""
    found = _system_fault() or _python_fault()
    if not found or os.environ.get(OVERRIDE):
        return None
    cause, way_out = found
    return (
        f"memsteward's server does not run on {cause}: {way_out}. "
        "The client alone runs wherever Python 3.11 or newer does: `pip install ./client`."
    )


def _system_fault():
    system, machine = platform.system(), platform.machine()
    if system == "Darwin":
        if machine != "arm64":
            return "an Intel Mac", f"{_CONTAINER} (on Apple silicon, use an arm64 Python)"
        if _numbers(platform.mac_ver()[0]) < OLDEST_MACOS:
            return "macOS before 14", f"upgrade macOS, or {_CONTAINER}"
    elif system == "Linux":
        library, version = platform.libc_ver()
        if machine not in ("x86_64", "aarch64") or sys.maxsize < 2**32:
            return f"this processor ({machine})", "use a 64-bit Linux and Python, on x86-64 or Arm"
        if library != "glibc":
            return "Alpine or another Linux without glibc", f"use Debian or Ubuntu, or {_CONTAINER}"
        if _numbers(version) < OLDEST_GLIBC:
            return f"glibc {version}", f"use a Linux with glibc 2.28 or later, or {_CONTAINER}"
    else:
        return system, f"{'use WSL 2, or ' if system == 'Windows' else ''}{_CONTAINER}"
    return None


def _python_fault():
    name, version = platform.python_implementation(), _numbers(platform.python_version())
    if name == "CPython" and OLDEST_PYTHON <= version <= NEWEST_PYTHON:
        return None
    return (
        f"{name.replace('CPython', 'Python')} {version[0]}.{version[1]}",
        "use Python 3.11 to 3.14, as in `make serve PYTHON=python3.13` or "
        "`python3.13 -m pip install .`",
    )


def _numbers(version):
    return tuple(int(number) for number in re.findall(r"\d+", version)[:2])


if __name__ == "__main__":
    sys.exit(fault())
