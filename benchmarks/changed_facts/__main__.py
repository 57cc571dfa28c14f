"""python -m benchmarks.changed_facts --data FOLDER"""

import argparse
from pathlib import Path

from benchmarks.changed_facts import right_first, written_cases
from benchmarks.datasets import load_updates
from benchmarks.server import add_server_options, chosen_server

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="How often a changed fact's right version leads.")
    parser.add_argument("--data", type=Path, required=True, help="The folder of public data sets.")
    add_server_options(parser)
    options = parser.parse_args()
    with chosen_server(options) as server, server.client() as client:
        for name, cases in {"updates": load_updates(options.data), **written_cases()}.items():
            print(f"{name}: {right_first(client, cases):.2f} of {len(cases)}")
