"""Measure the bytes that a memory takes in the database, by table, indexes included."""

import argparse
from pathlib import Path

import psycopg

from benchmarks.datasets import LOADERS
from benchmarks.recall import load
from benchmarks.server import throwaway_server

_SIZES = """
    SELECT coalesce(pg_partition_root(oid), oid)::regclass::text, sum(pg_total_relation_size(oid))
    FROM pg_class
    WHERE relkind = 'r' AND relnamespace::regnamespace::text IN ('public', 'memsteward_keys')
    GROUP BY 1
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="The folder of public data sets.")
    parser.add_argument("--set", choices=LOADERS, default="locomo")
    options = parser.parse_args()
    histories = LOADERS[options.set](options.data)

    with throwaway_server() as server, server.client() as client:
        assert server.database_url
        with psycopg.connect(server.database_url, autocommit=True) as connection:
            empty = dict(connection.execute(_SIZES).fetchall())
            memories = sum(len(load(client, history).turns_of_memory) for history in histories)
            full = dict(connection.execute(_SIZES).fetchall())
    texts = [len(turn.text.encode()) for history in histories for turn in history.turns]
    print(f"{memories} memories, of {sum(texts) / len(texts):.0f} bytes of text on average.")
    grown = {table: (size - empty[table]) / memories for table, size in full.items()}
    for table, size in sorted(grown.items(), key=lambda item: -item[1]):
        if size:
            print(f"{table:32}{size:6.0f}")
    print(f"{'all':32}{sum(grown.values()):6.0f}")


if __name__ == "__main__":
    main()
