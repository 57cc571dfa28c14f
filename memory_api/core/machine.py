"""How many cores and how much memory this process may use, within a container's limits."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_GROUPS, _MEMBERSHIP = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")


def cores() -> int:
    limits = [len(os.sched_getaffinity(0))]
    for group in _groups("cpu"):
        # Versions 2 and 1 of control groups. No limit reads as "max" or -1.
        for names in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):
            with suppress(OSError, ValueError):
                quota, period = (int(n) for name in names for n in _words(group / name))
                if quota > 0:
                    limits.append(math.ceil(quota / period))
    return min(limits)


def memory_bytes() -> int:
    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    for group in _groups("memory"):
        for name in ("memory.max", "memory.limit_in_bytes"):
            with suppress(OSError, ValueError):
                limits.extend(map(int, _words(group / name)))
    return min(limits)


def _groups(controller: str) -> Iterator[Path]:
    """The process's control group and those above it, since the limits of all apply."""
    try:
        memberships = _MEMBERSHIP.read_text().splitlines()
    except OSError:
        return
    for line in memberships:
        _, controllers, path = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            top, group = _GROUPS / controller if controllers else _GROUPS, Path(path.lstrip("/"))
            yield from (top / part for part in (group, *group.parents))


def _words(file: Path) -> list[str]:
    return file.read_text().split()
