"""A program for a new network namespace: serve, use the service, and say what happened as JSON."""

import fcntl
import json
import re
import socket
import struct
import sys
from contextlib import closing
from pathlib import Path

from tests.harness.api import ALICE, Api
from tests.harness.service import Command

_SET_INTERFACE_FLAGS, _UP = 0x8914, 1


def raise_loopback():
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, _SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", _UP))


def attempts_to_leave():
    """By the kernel's count, so native code is seen too. A resolver on loopback has no port."""
    rows = [line.split() for line in Path("/proc/net/snmp").read_text().splitlines()]
    counts = {
        names[0] + name: value
        for names, values in zip(rows[::2], rows[1::2], strict=True)
        for name, value in zip(names, values, strict=True)
    }
    return int(counts["Ip:OutNoRoutes"]) + int(counts["Udp:NoPorts"])


def main(home, settings):
    assert not Path("/proc/net/route").read_text().splitlines()[1:], "this namespace has a route"
    raise_loopback()
    with Command(home, **settings).server() as (process, url):
        key = next(filter(None, (re.search(r"msk_\S+", line) for line in process.stdout)))[0]
        with closing(Api(url, key)) as api:
            api.remember_all(["The invoice is due on Friday.", "Is allergic to peanuts."])
            search = {"owners": [ALICE], "query": "Which food is dangerous?"}
            found = api.post("/v1/search", json=search | {"rerank": "reranker_model" in settings})
            pages = re.findall(r'(?:src|href)="([^"]+)"', api.get("/docs").text)
            report = {
                "best": found.json()["results"][0]["memory"]["content"],
                "reference": [page.startswith("/") and api.get(page).is_success for page in pages],
                "erasure": api.erase(owner=ALICE)["status"],
            }
    print(json.dumps({**report, "attempts": attempts_to_leave()}))


if __name__ == "__main__":
    main(sys.argv[1], json.loads(sys.argv[2]))
