"""Whether the console's pages stay quick for an owner with many memories.

python -m benchmarks.console [--memories 10000] [--rounds 15]

Two tenants in one throwaway deployment have one owner each, with 100 memories and with many. These
are written through the API with `index: false`, so search is left to `benchmarks.scale`. Each page
is fetched over HTTP from both tenants in turn. The server runs in this process, so the processor
time is that of both ends, without Postgres. Exits 1 if a page takes more of it than the target.
"""

import argparse
import html
import re
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median

import httpx

from benchmarks.erasure import BATCH
from benchmarks.server import Server, post
from memory_api.core.settings import Settings
from memory_api.governance.tenants import create_tenant
from memory_api.interfaces.server import serving_privately
from memory_api.ops.startup import open_services
from memory_api.store.services import Services

OWNER, FEW = "user:alice", 100
SHOWN_WITHIN = 1.0

Pages = dict[str, tuple[httpx.Client, str]]


def fill(api: httpx.Client, count: int) -> str:
    """Returns the id of the last memory."""
    for start in range(0, count, BATCH):
        memories = [
            {"owner": OWNER, "content": f"Visited shop {number} and bought a lamp.", "index": False}
            for number in range(start, min(start + BATCH, count))
        ]
        results = post(api, "/v1/memories/batch", {"memories": memories})["results"]
        assert all(result["outcome"] == "stored" for result in results)
    return results[-1]["memory"]["id"]


def found_in(page: httpx.Response, pattern: str) -> str:
    found = re.search(pattern, page.raise_for_status().text)
    assert found, f"{page.url} lacks {pattern}"
    return html.unescape(found[1])


def enter(browser: httpx.Client, address: str, **fields: str) -> httpx.Response:
    token = found_in(browser.get(address), r'name="csrf_token" value="(\w+)"')
    return browser.post(address, data={"csrf_token": token, **fields}, follow_redirects=True)


@contextmanager
def pages_of_tenant(services: Services, url: str, count: int) -> Iterator[Pages]:
    name = f"with-{count}"
    key = create_tenant(services, name).secret
    with (
        Server(url, key).client() as api,
        httpx.Client(base_url=url, timeout=60, trust_env=False) as user,
        httpx.Client(base_url=url, timeout=60, trust_env=False) as admin,
    ):
        memory = fill(api, count)
        first_page = enter(user, post(api, "/v1/console-links", {"owner": OWNER})["url"])
        enter(admin, "/console/sign-in", key=key)
        owner = f"/console/admin/owners/{services.tenant_named(name).keys.space_id(OWNER)}"
        yield {
            "User: memories": (user, "/console"),
            "User: their next page": (user, found_in(first_page, r'rel="next" href="([^"]+)"')),
            "User: one memory": (user, f"/console/memories/{memory}"),
            "User: before erasing everything": (user, "/console/data/erase"),
            "Admin: overview": (admin, "/console/admin"),
            "Admin: owners": (admin, "/console/admin/owners"),
            "Admin: the owner's memories": (admin, owner),
            "Admin: one memory, with lineage": (admin, f"/console/admin/memories/{memory}"),
            "Admin: before erasing the owner": (admin, f"{owner}/erase"),
            "Admin: audit log": (admin, "/console/admin/audit"),
        }


def seconds_for(browser: httpx.Client, path: str) -> tuple[float, float]:
    """On the processor, and elapsed."""
    used, start = time.process_time(), time.perf_counter()
    browser.get(path).raise_for_status()  # Also for a redirect, as to the sign-in page.
    return time.process_time() - used, time.perf_counter() - start


def compare(few: Pages, many: Pages, rounds: int) -> list[str]:
    """Prints the medians, and returns the pages that were too slow."""
    slow = []
    for name in few:
        timings = [(*seconds_for(*few[name]), *seconds_for(*many[name])) for _ in range(rounds)]
        small, small_elapsed, large, large_elapsed = map(median, zip(*timings, strict=True))
        ratios = f"{large / small:.1f} | {large_elapsed / small_elapsed:.1f}"
        print(f"| {name} | {small * 1000:.0f} ms | {large * 1000:.0f} ms | {ratios} |", flush=True)
        if large > SHOWN_WITHIN:
            slow.append(name)
    return slow


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--memories", type=int, default=10_000)
    parser.add_argument("--rounds", type=int, default=15)
    options = parser.parse_args()
    if options.memories <= FEW or options.rounds < 1:
        parser.error(f"give more than {FEW} memories, and at least one round")
    with (
        tempfile.TemporaryDirectory() as home,
        open_services(Settings(home=Path(home), database_url=None)) as services,
        serving_privately(services) as url,
        pages_of_tenant(services, url, FEW) as few,
        pages_of_tenant(services, url, options.memories) as many,
    ):
        print(f"| Page | {FEW} memories | {options.memories:,} | Ratio | Ratio, elapsed |")
        print("|---|---|---|---|---|")
        slow = compare(few, many, options.rounds)
    if slow:
        sys.exit(f"Slower than {SHOWN_WITHIN} s: {', '.join(slow)}")


if __name__ == "__main__":
    main()
