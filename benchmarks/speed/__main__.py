"""Each figure of speed beside its target. It exits with 1 if any is missed.

python -m benchmarks.speed FOLDER [--only context turn] [--home KEPT]
"""

import argparse
import sys
import tempfile
from pathlib import Path

from benchmarks.datasets import load_locomo
from benchmarks.speed import crowd, idle, loop, owners, peer
from benchmarks.speed.bench import Bench

_PARTS = {
    "langgraph": peer.beside_langgraph,
    "context": loop.context,
    "turn": loop.turn,
    "clients": crowd.clients,
    "large": owners.large,
    "cold": owners.cold,
    "redaction": crowd.redaction,
    "idle": idle.tenants,
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="The folder of public data sets.")
    parser.add_argument("--only", nargs="+", choices=_PARTS, default=list(_PARTS))
    parser.add_argument("--home", type=Path, help="Keeps what is loaded, for the next run.")
    parser.add_argument("--histories", type=int, help="Only the first so many of LoCoMo's.")
    parser.add_argument("--questions", type=int, default=300)
    parser.add_argument("--seconds", type=float, default=5, help="Of each round of many clients.")
    options, is_met = parser.parse_args(), True
    histories = load_locomo(options.data)[: options.histories]
    with tempfile.TemporaryDirectory() as scratch:
        home = options.home or Path(scratch)
        home.mkdir(parents=True, exist_ok=True)
        bench = Bench(options.data, home, histories, options.questions, options.seconds)
        print("| Figure | Measured | Target | From |\n|---|---|---|---|")
        for name in options.only:
            for figure in _PARTS[name](bench):
                print(figure, flush=True)
                is_met &= figure.is_met
    return 0 if is_met else 1


if __name__ == "__main__":
    sys.exit(main())
