"""How the search by part of a name grows with the number of names.

python -m benchmarks.names [--owners 1000 10000] [--rounds 7]

One tenant in a throwaway deployment is filled to each size in turn, with one memory an owner. The
processor time is this process's, which is both client and server. It leaves out Postgres.
"""

import argparse
import tempfile
import time
from pathlib import Path
from statistics import median

import httpx

from benchmarks.server import Server, post
from memory_api.core.settings import Settings
from memory_api.governance.tenants import create_tenant
from memory_api.interfaces.server import serving_privately
from memory_api.ops.startup import open_services

BATCH = 100
WANTED = "user:zoe.alvarez"
QUERIES = {"A part of one name": "alvar", "A misspelt name": "zoe.alvraez"}


def fill(api: httpx.Client, first: int, last: int) -> None:
    for start in range(first, last, BATCH):
        numbers = range(start, min(start + BATCH, last))
        names = [f"user:customer.{number}" if number else WANTED for number in numbers]
        memories = [{"owner": name, "content": "Likes tea.", "index": False} for name in names]
        post(api, "/v1/memories/batch", {"memories": memories})


def timed(api: httpx.Client, query: str) -> tuple[float, float]:
    wall, processor = time.perf_counter(), time.process_time()
    found = post(api, "/v1/owners/search", {"query": query})["items"]
    assert found[0]["owner"] == WANTED
    return time.perf_counter() - wall, time.process_time() - processor


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--owners", type=int, nargs="+", default=[1_000, 10_000])
    parser.add_argument("--rounds", type=int, default=7)
    options = parser.parse_args()
    if min(options.owners) < 1 or options.rounds < 1:
        parser.error("give at least one owner and one round")
    sizes = sorted(options.owners)
    with (
        tempfile.TemporaryDirectory() as home,
        open_services(Settings(home=Path(home), database_url=None)) as services,
        serving_privately(services) as url,
        Server(url, create_tenant(services, "names").secret).client() as api,
    ):
        print("| Names | Query | Elapsed | Processor |\n|---|---|---|---|")
        for before, size in zip([0, *sizes], sizes, strict=False):
            fill(api, before, size)
            for label, query in QUERIES.items():
                timings = [timed(api, query) for _ in range(options.rounds)]
                wall, processor = (median(each) * 1000 for each in zip(*timings, strict=True))
                print(f"| {size:,} | {label} | {wall:.0f} ms | {processor:.0f} ms |", flush=True)


if __name__ == "__main__":
    main()
