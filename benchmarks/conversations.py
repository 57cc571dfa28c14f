"""The default loop's figures beside their targets. It exits with 1 if any is missed.

python -m benchmarks.conversations FOLDER [--only preferences] [--home KEPT] [--every 5]

PrefEval: Zhao et al., ICLR 2025, CC BY-NC 4.0.
"""

import argparse
import json
import random
import re
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from itertools import groupby
from pathlib import Path
from statistics import fmean
from typing import Any

import httpx

from benchmarks import changed_facts, recall
from benchmarks.datasets import (
    History,
    Question,
    Turn,
    load_locomo,
    load_longmemeval,
    load_updates,
    measure,
)
from benchmarks.server import post, server_in

_PEOPLE = 12
_OTHER_TURNS = 10
# Any context shares single words and short phrases with a turn that it does not show.
_WORDS_IN_A_ROW = 5


@dataclass(frozen=True)
class Bench:
    """A server, with a record in `home` of what it holds, so that a later run loads none again."""

    client: httpx.Client
    data: Path
    home: Path
    every: int
    most_histories: int | None

    def once(self, name: str, load: Callable[[], Any]) -> Any:
        return loaded_once(self.home, name, load)

    def sample(self, histories: Sequence[History]) -> list[History]:
        """One question in `every`, and only the histories that those are about."""
        histories = histories[: self.most_histories]
        asked = [(n, question) for n, h in enumerate(histories) for question in h.questions]
        return [
            replace(histories[n], questions=[question for _, question in group])
            for n, group in groupby(asked[:: self.every], lambda pair: pair[0])
        ]


def loaded_once(home: Path, name: str, load: Callable[[], Any]) -> Any:
    """What `load` gave, in this run or in an earlier one with the same `home`."""
    record = home / f"loaded-{name}.json"
    if not record.exists():
        record.write_text(json.dumps(load()))
    return json.loads(record.read_text())


def share_shown(turn: str, context: str) -> float:
    """The share of a turn's words that the context has, in stretches of several."""
    said, shown = (re.findall(r"\w+", text.lower()) for text in (turn, context))
    length, text = min(_WORDS_IN_A_ROW, len(said)), f" {' '.join(shown)} "
    found = {
        place
        for start in range(len(said) - length + 1)
        if f" {' '.join(said[start : start + length])} " in text
        for place in range(start, start + length)
    }
    return len(found) / len(said) if said else float(turn in context)


def as_message(turn: Turn) -> dict[str, Any]:
    if turn.speaker in ("user", "assistant"):
        return {"role": turn.speaker, "content": turn.text}
    text = turn.text.removeprefix(f"{turn.speaker}: ")
    return {"role": "user", "name": turn.speaker, "content": text}


def converse(client: httpx.Client, history: History) -> str:
    """One call for each session. Returns the owner."""
    owner = f"chat:{history.name}"
    for (session, at), turns in groupby(history.turns, lambda t: (t.episode, t.observed_at)):
        body = {"owner": owner, "conversation": session, "observed_at": at.isoformat()}
        post(client, "/v1/conversations", {**body, "messages": list(map(as_message, turns))})
    return owner


def users_evidence(history: History, question: Question) -> list[str]:
    messages = [as_message(history.turns[place]) for place in question.evidence]
    return [message["content"] for message in messages if message["role"] == "user"]


def evidence_shown(evidence: Sequence[str], context: str) -> float:
    return fmean(share_shown(turn, context) >= 0.5 for turn in evidence)


def in_context(bench: Bench, histories: Sequence[History], tokens: int) -> Iterator[float]:
    """For each question, the share of its evidence that a context shows."""
    for history in bench.sample(histories):
        for question in history.questions:
            if not (evidence := users_evidence(history, question)):
                continue
            owner = bench.once(f"chat-{history.name}", lambda h=history: converse(bench.client, h))
            body = {"owners": [owner], "query": question.text, "max_tokens": tokens}
            if question.asked_at:
                body["asked_at"] = question.asked_at.isoformat()
            yield evidence_shown(evidence, post(bench.client, "/v1/context", body)["text"])


def load_preferences(data: Path) -> list[History]:
    """Each person states one preference a topic, each on a day of its own, among other turns."""
    topics = json.loads((data / "prefeval" / "explicit.json").read_bytes())
    said = {turn.text for change in load_updates(data) for turn in change.turns}
    others = sorted(text for text in said if text.strip())
    histories = []
    for person in range(_PEOPLE):
        chance = random.Random(person)
        unsaid = iter(chance.sample(others, _OTHER_TURNS * len(topics)))
        turns, questions = [], []
        for day, (topic, items) in enumerate(topics.items()):
            texts = [next(unsaid) for _ in range(_OTHER_TURNS)]
            texts.insert(place := chance.randint(0, _OTHER_TURNS), items[person]["preference"])
            evidence = frozenset([len(turns) + place])
            questions.append(Question(items[person]["question"], evidence, topic))
            at = datetime(2025, 1, 1, 12, tzinfo=UTC) + timedelta(days=day)
            turns += [Turn(text, "user", topic, at) for text in texts]
        histories.append(History(f"person-{person}", turns, questions))
    return histories


def in_top_ten(bench: Bench, histories: Sequence[History]) -> Iterator[float]:
    for history in bench.sample(histories):

        def load(history: History = history) -> Any:
            loaded = recall.load(bench.client, history)
            return loaded.owner, loaded.turns_of_memory

        owner, turns_of_memory = bench.once(f"turns-{history.name}", load)
        loaded = recall.Loaded(owner, history, turns_of_memory)
        for question in history.questions:
            yield measure([recall.ask(bench.client, loaded, question)]).evidence


def right_first(bench: Bench) -> Iterator[float]:
    for case in load_updates(bench.data)[: bench.most_histories : bench.every]:
        yield changed_facts.right_first(bench.client, [case])


PARTS: dict[str, tuple[str, float, Callable[[Bench], Iterator[float]]]] = {
    "longmemeval": (
        "Evidence in a 2,000-token context: LongMemEval",
        0.92,
        lambda bench: in_context(bench, load_longmemeval(bench.data), 2000),
    ),
    "locomo": (
        "Evidence in a 2,000-token context: LoCoMo",
        0.85,
        lambda bench: in_context(bench, load_locomo(bench.data), 2000),
    ),
    "changed-facts": ("The right version of a changed fact comes first", 0.75, right_first),
    "preferences": (
        "A stated preference reaches a 300-token context",
        0.85,
        lambda bench: in_context(bench, load_preferences(bench.data), 300),
    ),
    "recall-locomo": (
        "Evidence recall@10: LoCoMo",
        0.80,
        lambda bench: in_top_ten(bench, load_locomo(bench.data)),
    ),
    "recall-longmemeval": (
        "Evidence recall@10: LongMemEval",
        0.92,
        lambda bench: in_top_ten(bench, load_longmemeval(bench.data)),
    ),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="The folder of public data sets.")
    parser.add_argument("--only", choices=PARTS, action="append", help="May be repeated.")
    parser.add_argument("--home", type=Path, help="Keep what is loaded here, and reuse it.")
    parser.add_argument("--every", type=int, default=1, help="Ask one question in this many.")
    parser.add_argument("--histories", type=int, help="Load only the first few of each set.")
    options = parser.parse_args()
    if options.every < 1 or (options.histories is not None and options.histories < 1):
        parser.error("--every and --histories must be 1 or more")

    missed = False
    with ExitStack() as stack:
        home = options.home or Path(stack.enter_context(tempfile.TemporaryDirectory()))
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        kept_key = home / "key"
        key = kept_key.read_text() if kept_key.exists() else ""
        server = stack.enter_context(server_in(str(home / "server"), key=key))
        kept_key.write_text(server.key)
        client = stack.enter_context(server.client())
        bench = Bench(client, options.data, home, options.every, options.histories)
        for title, target, run in (PARTS[name] for name in options.only or PARTS):
            scores = list(run(bench))
            verdict = "met" if fmean(scores) >= target else "MISSED"
            missed |= verdict != "met"
            figures = f"{fmean(scores):.3f} of {len(scores):5}; target {target:.2f} {verdict}"
            print(f"{title:50} {figures}", flush=True)
    sys.exit(missed)


if __name__ == "__main__":
    main()
