"""How long a second start takes, and the idle server's memory: python -m benchmarks.footprint"""

import tempfile
import time
from statistics import median

from benchmarks.server import post, resident_megabytes, server_in

_STARTS = 3


def main() -> None:
    seconds, megabytes = [], []
    with tempfile.TemporaryDirectory() as home:
        with server_in(home) as first:
            key = first.key
        for _ in range(_STARTS):
            launched = time.time()
            with server_in(home, key=key) as server, server.client() as client:
                assert server.pid and server.ready_at
                seconds.append(server.ready_at - launched)
                post(client, "/v1/memories", {"owner": "user:a", "content": "Likes tea."})
                post(client, "/v1/search", {"owners": ["user:a"], "query": "drinks"})
                time.sleep(3)
                megabytes.append(sum(resident_megabytes(server.pid)))
    print(f"Ready in {median(seconds):.1f} s. Idle at {max(megabytes):.0f} MB, without Postgres.")


if __name__ == "__main__":
    main()
