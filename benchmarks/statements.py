"""How many lasting statements are picked, and how many other sentences.

python -m benchmarks.statements [--data FOLDER] [--model NAME]
python -m benchmarks.statements --llm URL NAME

PrefEval: Zhao et al., ICLR 2025, CC BY-NC 4.0.
"""

import argparse
import json
import random
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from typing import cast

from benchmarks.datasets import History, load_locomo, load_longmemeval
from benchmarks.replay import conversations
from memory_api.ml.embedding import load_embedder
from memory_api.ml.llm import Fact, LanguageModel, Line, ModelFailed
from memory_api.ml.statements.classifier import examples
from memory_api.runs.picking import Said, pick
from memory_api.store.services import Services
from policies.statements import plain_words
from retention.sentences import sentences, unlabelled

CASES = Path(__file__).with_name("statement_cases.txt")
TURNS = 400
# Model-written: an earlier statement, a later one, and whether that replaces it.
CHANGES = [
    ("I live in Berlin.", "We relocated to Lisbon in May.", True),
    ("Rowing keeps me fit.", "I swapped rowing for swimming.", True),
    ("I'm on the night shift.", "They moved me to days for good.", True),
    ("I live in Berlin.", "I have a cat.", False),
    ("I like jazz.", "I like opera too.", False),
    ("My son plays chess.", "My daughter plays tennis.", False),
]


def report_whole(services: Services, name: str, texts: Sequence[str]) -> None:
    """A text counts once half of its words are picked."""
    count = 0
    for text in texts:
        found = pick(services, [Said(1, text)]).statements
        count += 2 * sum(len(each.text.split()) for each in found) >= len(text.split())
    print(f"{name}: {count} of {len(texts)} picked ({count / len(texts):.1%})")


def report_turns(services: Services, name: str, histories: Sequence[History]) -> None:
    """These are unlabelled, and some do last."""
    turns = [t.text for history in histories for t in history.turns if t.speaker != "assistant"]
    texts = [unlabelled(text) for text in random.Random(0).sample(turns, TURNS)]
    found = [pick(services, [Said(1, text)]) for text in texts]
    total = sum(len(list(sentences(text))) for text in texts)
    picked = sum(len(each.statements) for each in found)
    embedded = sum(len(each.vectors) for each in found)
    print(
        f"{name}: {picked} of {total} sentences picked ({picked / total:.1%}), {embedded} embedded"
    )


def report_runs(services: Services, data: Path) -> None:
    runs, count = conversations(data), 0
    for run in runs:
        said = [Said(n, each["content"]) for n, each in enumerate(run) if each["role"] == "user"]
        count += len({plain_words(each.text) for each in pick(services, said).statements})
    print(f"tau-bench: {count} statements from {len(runs)} runs")


def report_language_model(model: LanguageModel, lasting: list[str], other: list[str]) -> None:
    """Each request has two sentences of each sort, in a random order."""

    def chosen(texts: list[str], known: Sequence[str] = ()) -> list[Fact]:
        lines = [Line(None, "memory", text) for text in known]
        try:
            facts = model.extract_facts(lines + [Line(1, "user", text, True) for text in texts])
        except ModelFailed as error:
            print(error.detail)
            return []
        return [fact for fact in facts if fact.is_chosen]

    lasting, other, found = lasting[::2], other[::2], set()
    for n in range(0, len(lasting), 2):
        texts = random.Random(n).sample(lasting[n : n + 2] + other[n : n + 2], 4)
        found |= {fact.content for fact in chosen(texts)}
    for name, texts in (("Lasting", lasting), ("Other", other)):
        print(f"{name}: {len(found & {*texts})} of {len(texts)} chosen")
    for old, new, replaces in CHANGES:
        is_linked = any(fact.replaces for fact in chosen([new], [old]))
        print(f"Should replace: {replaces}. Linked: {is_linked}.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="The folder of public data sets.")
    parser.add_argument("--model", help="An embedding model, in place of the default.")
    parser.add_argument("--llm", nargs=2, metavar=("URL", "NAME"), help="Try this model instead.")
    options = parser.parse_args()
    groups = defaultdict(list)
    for text, heading in examples(CASES):
        groups[heading].append(text)
    if options.llm:
        model = LanguageModel(options.llm[0], options.llm[1], None, 300, 2500)
        report_language_model(model, groups["English, lasting"], groups["English, other"])
        return
    with TemporaryDirectory() as home:
        embedder, settings = load_embedder("onnx", options.model), SimpleNamespace(home=Path(home))
        services = cast(Services, SimpleNamespace(embedder=embedder, settings=settings))
        for heading, texts in groups.items():
            report_whole(services, heading, texts)
        if data := options.data:
            topics = json.loads((data / "prefeval" / "explicit.json").read_bytes())
            stated = [item["preference"] for items in topics.values() for item in items]
            report_whole(services, "PrefEval's preferences", stated)
            report_turns(services, "LongMemEval's user turns", load_longmemeval(data))
            report_turns(services, "LoCoMo's turns", load_locomo(data))
            report_runs(services, data)


if __name__ == "__main__":
    main()
