"""How often ordinary messages are taken for a request to forget. None of the sets has a real one.

Run `python -m benchmarks.forgetting --data FOLDER`. It exits 1 if any message is.
"""

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks import detectors
from benchmarks.datasets import load_locomo, load_updates
from policies.forgetting.requests import hear


def locomo_messages(data: Path) -> Iterator[str]:
    """Without the speaker's name, after whose colon nothing would count as a request."""
    turns = (turn for history in load_locomo(data) for turn in history.turns)
    return (turn.text.removeprefix(f"{turn.speaker}: ") for turn in turns)


def update_messages(data: Path) -> Iterator[str]:
    return (turn.text for change in load_updates(data) for turn in change.turns)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of public data sets")
    data, mistaken = parser.parse_args().data, 0
    corpora = {**detectors.CORPORA, "LoCoMo": locomo_messages, "Changed facts": update_messages}
    for name, read in corpora.items():
        texts = [text for text in read(data) if text]
        heard = [found for text in texts if (found := hear(text))]
        mistaken += len(heard)
        print(
            f"{name}: {len(texts)} messages, {sum('forget' in t.lower() for t in texts)} with "
            f'"forget"; {sum(each.withdraws for each in heard)} would withdraw, {len(heard)} be '
            f"hidden; {detectors.seconds_each(hear, texts[:2000]) * 1e6:.0f} µs each"
        )
    return 1 if mistaken else 0


if __name__ == "__main__":
    sys.exit(main())
