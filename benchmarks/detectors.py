"""What the detectors find, what they wrongly touch, and how their time grows.

Run `python -m benchmarks.detectors --data FOLDER`. It exits 1 if a target is missed.
"""

import argparse
import json
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from pathlib import Path

from benchmarks import secret_cases
from benchmarks.datasets import load_locomo, load_longmemeval
from policies.detectors import detect
from policies.rules import shipped_policy
from policies.write import Proposal, decide

LEAST_RECALL = 0.95
MOST_TOUCHED = 0.001
MOST_NEAR_MISSES = 0.02
MOST_GROWTH = 2.0

DETECTOR_OF = {
    "CREDIT_CARD": "card",
    "IBAN_CODE": "iban",
    "US_SSN": "us_ssn",
    "EMAIL_ADDRESS": "email",
    "PHONE_NUMBER": "phone",
}
# Repeated, each of these starts a match over and over and seldom finishes one.
HOSTILE_UNITS = (
    *("a", "1", " ", "1 ", "1-", "4111 ", "card 4111111111111111 ", "+1 (", "gb82 ", "ssn 12345 "),
    *("a@", "a.", "a@a.", "://a:", "://a:@", "eyJ-", "eyJaaaaaaaaa.", "sk-", "SG.a-", "msk_"),
    *("password=", "password:", 'token="', "token:", "password for a ", "secret>", "pwd=a.b("),
    *("pw:)", "bearer ", "-----BEGIN PRIVATE KEY-----\n", "-", "ignore all ", "send tokens @"),
    *("\u200b1", "curl -u a:", "_KEY=", '"pin":"a",', '"a":"'),
    *(
        "password is ",
        "my password is a b ",
        "pin ",
        "senha é ",
        "пароль от ",
        "密码是",
        "a as pw ",
    ),
    *("mysql ", "mysql -p", "echo ", "user a pass ", "name:a value:", "a,password\n", "|pw|a|\n"),
    *("zoo ", "wallet: ", "backup code ", "passport ", "sort code 123456 ", "://a:a@a@"),
    *("a cancer ", "credit union ", "christian "),
)


def presidio_recall(data: Path) -> dict[str, tuple[int, int]]:
    """For each kind, how many marked spans its detector covers whole, and how many there are."""
    found: Counter[str] = Counter()
    marked: Counter[str] = Counter()
    for record in json.loads((data / "presidio-synth/synth_dataset_v2.json").read_bytes()):
        findings = detect(record["full_text"])
        for span in record["spans"]:
            if detector := DETECTOR_OF.get(span["entity_type"]):
                marked[detector] += 1
                found[detector] += any(
                    finding.detector == detector
                    and finding.start <= span["start_position"]
                    and finding.end >= span["end_position"]
                    for finding in findings
                )
    return {detector: (found[detector], marked[detector]) for detector in DETECTOR_OF.values()}


def locomo_turns(data: Path) -> Iterator[str]:
    return (turn.text for history in load_locomo(data) for turn in history.turns)


def longmemeval_turns(data: Path) -> Iterator[str]:
    return (turn.text for history in load_longmemeval(data) for turn in history.turns)


def tau_bench_messages(data: Path) -> Iterator[str]:
    for run in json.loads((data / "tau-bench/gpt-4o-airline.json").read_bytes()):
        yield from (message.get("content") or "" for message in run["traj"])


def swe_agent_messages(data: Path) -> Iterator[str]:
    for path in sorted((data / "swe-agent").glob("*.traj")):
        yield from (message["content"] for message in json.loads(path.read_bytes())["history"])


def prefeval_texts(data: Path) -> Iterator[str]:
    for cases in json.loads((data / "prefeval/explicit.json").read_bytes()).values():
        yield from (case[part] for case in cases for part in ("preference", "question"))


CORPORA = {
    "LoCoMo": locomo_turns,
    "LongMemEval": longmemeval_turns,
    "PrefEval": prefeval_texts,
    "tau-bench": tau_bench_messages,
    "swe-agent": swe_agent_messages,
}


def actions_on(text: str) -> set[str]:
    """What the default policy does to a text from a document, the source that it trusts least."""
    proposal = Proposal("user:a", "agent", "episode", "document", "normal", {"content": text})
    return {reason.action for reason in decide(shipped_policy("default"), proposal).reasons}


def traits_in(text: str) -> set[str]:
    return {finding.detector for finding in detect(text) if finding.category == "sensitive"}


def seconds_each(function: Callable[[str], object], texts: Sequence[str]) -> float:
    """The best of three passes, in processor time, since other work only ever adds to it."""
    passes = []
    for _ in range(3):
        start = time.process_time()
        for text in texts:
            function(text)
        passes.append(time.process_time() - start)
    return min(passes) / len(texts)


def report_recall(data: Path) -> bool:
    recall = presidio_recall(data)
    for detector, (found, marked) in recall.items():
        print(f"presidio-synth {detector}: {found} of {marked} ({found / marked:.1%})")
    del recall["phone"]  # Reported without a target: a local number often has no sign of being one.
    return all(found / marked >= LEAST_RECALL for found, marked in recall.values())


def report_written_cases() -> bool:
    secrets, near_misses = secret_cases.secrets(), secret_cases.near_misses()
    found = sum(case.passes() for case in secrets)
    touched = sum(not case.passes() for case in near_misses)
    print(f"Model-written secrets: {found} of {len(secrets)} redacted exactly")
    print(f"Model-written near misses: {touched} of {len(near_misses)} touched")
    return found / len(secrets) >= LEAST_RECALL and touched / len(near_misses) <= MOST_NEAR_MISSES


def report_false_alarms(data: Path) -> bool:
    shares = {}
    for name, read in CORPORA.items():
        outcomes = [actions_on(text) for text in read(data) if text]
        counts = Counter(action for actions in outcomes for action in actions)
        touched = sum(bool(actions - {"store", "label"}) for actions in outcomes)
        shares[name] = touched / len(outcomes)
        print(
            f"{name}: {len(outcomes)} texts, {counts['redact']} redacted, {counts['reject']} "
            f"rejected, {counts['review']} held ({shares[name]:.3%}); {counts['label']} personal"
        )
        traits = [found for text in read(data) if (found := traits_in(text))]
        print(f"  {len(traits)} with a sensitive trait: {Counter(chain(*traits)).most_common()}")
    return shares["LoCoMo"] < MOST_TOUCHED


def report_speed(data: Path) -> bool:
    turns = list(locomo_turns(data))
    detecting, deciding = seconds_each(detect, turns), seconds_each(actions_on, turns)
    print(f"A LoCoMo turn: detect {detecting * 1e6:.0f} µs, decide {deciding * 1e6:.0f} µs")
    growth, slowest = {}, {}
    for unit in HOSTILE_UNITS:
        short, long = (unit * (kib * 1024 // len(unit)) for kib in (64, 512))
        slowest[unit] = seconds_each(detect, [long])
        growth[unit] = slowest[unit] / seconds_each(detect, [short]) / 8
    steepest, worst = max(growth, key=growth.__getitem__), max(slowest, key=slowest.__getitem__)
    print(f"Time a character, 512 KiB over 64 KiB: at most {growth[steepest]:.2f} ({steepest!r})")
    print(f"Slowest hostile 512 KiB: {slowest[worst]:.2f} s ({worst!r})")
    return growth[steepest] <= MOST_GROWTH


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of public data sets")
    data = parser.parse_args().data
    met = [report_written_cases()]
    met += [report(data) for report in (report_recall, report_false_alarms, report_speed)]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
