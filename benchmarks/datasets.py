"""Public data sets as histories of turns and questions, and how recall on them is scored.

LoCoMo: Maharana et al., ACL 2024, CC BY-NC 4.0. LongMemEval: Wu et al., ICLR 2025, MIT.
The evidence labels are theirs.
"""

import bz2
import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from statistics import fmean
from typing import Any

LIMIT = 10

_TURN_ID = re.compile(r"D:?(\d+):(\d+)")
_ANSWERABLE_CATEGORIES = (1, 2, 3, 4)


@dataclass(frozen=True)
class Turn:
    text: str
    speaker: str | None
    episode: str | None
    observed_at: datetime


@dataclass(frozen=True)
class Question:
    text: str
    evidence: frozenset[int]
    """Positions in the history's turns."""
    category: str
    asked_at: datetime | None = None


@dataclass(frozen=True)
class History:
    """One owner's memories, in the order to write them."""

    name: str
    turns: list[Turn]
    questions: list[Question]


@dataclass(frozen=True)
class Change:
    """A fact that was told twice, and a question that one of the two tellings answers."""

    turns: list[Turn]
    question: str
    asked_at: datetime
    right: str
    wrong: str

    def is_met_by(self, found: Sequence[str]) -> bool:
        """Whether the right text is among the first five results, and above the wrong one."""
        versions = [text for text in found[:5] if text in (self.right, self.wrong)]
        return versions[:1] == [self.right]


@dataclass(frozen=True)
class Recall:
    """Means over questions: the share of the evidence found, any of it, and all of it."""

    evidence: float
    any: float
    all: float
    questions: int


def measure(answers: Iterable[tuple[Question, Sequence[int]]]) -> Recall:
    """Score each question's results, given as positions of turns, best first."""
    shares = [
        len(question.evidence.intersection(found[:LIMIT])) / len(question.evidence)
        for question, found in answers
    ]
    return Recall(
        evidence=fmean(shares),
        any=fmean(share > 0 for share in shares),
        all=fmean(share == 1 for share in shares),
        questions=len(shares),
    )


def load_locomo(data: Path) -> list[History]:
    histories = []
    for sample in _locomo_samples(data):
        turns, sources = [], []
        for session, observed_at in _locomo_sessions(sample):
            for turn in sample["conversation"][f"session_{session}"]:
                text = f"{turn['speaker']}: {turn['text']}"
                if caption := turn.get("blip_caption"):
                    text += f" [image: {caption}]"
                turns.append(Turn(text, turn["speaker"], str(session), observed_at))
                sources.append(_turn_ids(turn["dia_id"]))
        histories.append(History(sample["sample_id"], turns, _locomo_questions(sample, sources)))
    return histories


def load_locomo_facts(data: Path) -> list[History]:
    """A plain store, with no speakers or episodes: the facts that LoCoMo draws from its turns.

    A fact is evidence for a question if it cites one of the question's evidence turns.
    """
    histories = []
    for sample in _locomo_samples(data):
        facts, sources = [], []
        for session, observed_at in _locomo_sessions(sample):
            for observations in sample["observation"][f"session_{session}_observation"].values():
                for text, cited in observations:
                    facts.append(Turn(text, None, None, observed_at))
                    sources.append(_turn_ids(cited))
        histories.append(History(sample["sample_id"], facts, _locomo_questions(sample, sources)))
    return histories


def load_longmemeval(data: Path) -> list[History]:
    with bz2.open(data / "longmemeval" / "s-60.jsonl.bz2", "rt", encoding="utf-8") as lines:
        histories = [_longmemeval_history(json.loads(line)) for line in lines]
    return [history for history in histories if history.questions[0].evidence]


def load_updates(data: Path) -> list[Change]:
    changes = []
    with bz2.open(data / "longmemeval" / "updates.jsonl.bz2", "rt", encoding="utf-8") as lines:
        for case in map(json.loads, lines):
            turns = [
                Turn(text, "user", str(number), datetime.fromisoformat(session["at"]))
                for number, session in enumerate(case["sessions"], 1)
                for text in session["turns"]
            ]
            asked_at = datetime.fromisoformat(case["asked_at"])
            changes.append(Change(turns, case["question"], asked_at, case["right"], case["wrong"]))
    return changes


LOADERS = {
    "locomo": load_locomo,
    "longmemeval": load_longmemeval,
    "locomo-facts": load_locomo_facts,
}


def _locomo_samples(data: Path) -> list[dict[str, Any]]:
    return json.loads((data / "locomo" / "locomo10.json").read_bytes())


def _locomo_sessions(sample: dict[str, Any]) -> list[tuple[int, datetime]]:
    conversation = sample["conversation"]
    keys = [key for key in conversation if re.fullmatch(r"session_\d+", key)]
    return sorted(
        (
            int(key.removeprefix("session_")),
            _utc(conversation[f"{key}_date_time"], "%I:%M %p on %d %B, %Y"),
        )
        for key in keys
    )


def _locomo_questions(
    sample: dict[str, Any], sources: Sequence[set[tuple[int, int]]]
) -> list[Question]:
    questions = []
    for item in sample["qa"]:
        cited = _turn_ids(item["evidence"])
        evidence = frozenset(position for position, ids in enumerate(sources) if ids & cited)
        if evidence and item["category"] in _ANSWERABLE_CATEGORIES:
            questions.append(Question(item["question"], evidence, str(item["category"])))
    return questions


def _turn_ids(cited: str | list[str]) -> set[tuple[int, int]]:
    return {(int(session), int(turn)) for session, turn in _TURN_ID.findall(str(cited))}


def _longmemeval_history(item: dict[str, Any]) -> History:
    """Sessions are numbered by position, since their ids give the label away."""
    time_format = "%Y/%m/%d (%a) %H:%M"
    turns: list[Turn] = []
    evidence = set()
    sessions = zip(item["haystack_sessions"], item["haystack_dates"], strict=True)
    for number, (messages, date) in enumerate(sessions, 1):
        observed_at = _utc(date, time_format)
        for message in messages:
            if not message["content"].strip():
                continue
            if message.get("has_answer"):
                evidence.add(len(turns))
            turns.append(Turn(message["content"], message["role"], str(number), observed_at))
    asked_at = _utc(item["question_date"], time_format)
    question = Question(item["question"], frozenset(evidence), item["question_type"], asked_at)
    return History(item["question_id"], turns, [question])


def _utc(text: str, time_format: str) -> datetime:
    return datetime.strptime(text, time_format).replace(tzinfo=UTC)
