"""Count the links that the server would make among users' sentences, and print each for reading.

    python -m benchmarks.links DATA

Every sentence counts as a statement, which is more than a conversation keeps. No server is needed.
"""

import re
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

from benchmarks.datasets import History, load_locomo, load_longmemeval
from policies import slots


def links(history: History, counts: Counter[str]) -> Iterator[tuple[str, str]]:
    current: dict[str | None, dict[str, slots.Reading]] = defaultdict(dict)
    for turn in history.turns:
        if turn.speaker == "assistant":
            continue
        said = current[turn.speaker]
        for sentence in re.split(r"(?<=[.!?])\s+|\n", turn.text.removeprefix(f"{turn.speaker}: ")):
            reading = slots.read(sentence)
            counts.update(sentences=1, with_a_slot=bool(reading.slots))
            if reading.slots:
                for earlier in [text for text, old in said.items() if reading.replaces(old)]:
                    del said[earlier]
                    yield earlier, sentence
                said[sentence] = reading


def main(data: Path) -> None:
    for name, load in (("LoCoMo", load_locomo), ("LongMemEval", load_longmemeval)):
        counts: Counter[str] = Counter()
        found = [pair for history in load(data) for pair in links(history, counts)]
        print(f"{name}: {dict(counts)}, {len(found)} links")
        for earlier, later in found:
            print(f"  {earlier} -> {later}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
