"""Tell the sentences that a user's "forget my salary" clearly names.

A sentence must have every word of the subject, or a usual way of stating it, or else mean nearly
the same. What is said of someone else, or only asked in general, is not "mine".
"""

import re
from collections.abc import Collection, Sequence
from typing import Literal

from memory_api.ml.embedding import Embedder
from memory_api.ml.ranking.terms import STOP_WORDS, fold, terms, words
from policies.detectors import detect
from policies.forgetting import topics
from policies.forgetting.requests import sentences_of

Voice = Literal["user", "assistant", "note"]

# Cosines with the subject, for a sentence that has its names, and for one with none of its words.
_ALIKE_WITH_NAME, _ALIKE = 0.55, 0.6
_REACH_OF_MY, _REACH_OF_I = 3, 5  # In words.
_AS_THE_USER = {"you": "i", "your": "my", "you're": "i'm"}
_PERSON = re.compile(r"\b(?:you're|your?|i|my|we|our)\b")
_NAME_OR_NUMBER = re.compile(r"(?<!^)\b[A-Z]\w+|\d+")


def sentences(text: str) -> list[str]:
    return [sentence[0] for sentence in sentences_of(text)]


class Subject:
    def __init__(self, text: str) -> None:
        self.text, folded = text, _folded(text)
        self._is_own = bool(topics.OF_THE_USER.match(folded))
        self._people = set(topics.OTHER_PEOPLE.findall(folded))
        plain = topics.FILLER.sub(" ", text.lower())
        self._words = [word for word in words(fold(plain)) if word not in STOP_WORDS]
        self._required = set(words(fold(" ".join(_NAME_OR_NUMBER.findall(text)))))
        # "I work at Acme" names that job, where "where I work" names any.
        self._is_general = len(self._words) == 1 and not self._people
        self._cosines: dict[str, float] = {}

    def compare(self, embedder: Embedder, candidates: Collection[str]) -> None:
        """Runs the model. Other sentences are judged by their words alone."""
        if candidates and self._words:
            cosines = embedder.embed_documents(list(candidates)) @ embedder.embed_query(self.text)
            self._cosines |= zip(candidates, map(float, cosines), strict=True)

    def is_named_by(self, sentence: str, voice: Voice = "user") -> bool:
        folded = _in_users_voice(sentence, voice)
        if self._is_general and self._is_own and (way := topics.STATED_AS.get(self._words[0])):
            return any(not self._is_anothers(folded[: hit.end()]) for hit in way.finditer(folded))
        missing = {w for w in self._words if not (_has(w, folded) or _is_detected(w, sentence))}
        if not self._words or missing & (self._required | self._people):
            return False
        if missing:
            # A shared name settles which thing is meant. A shared word does not: "peanut allergy"
            # is close to "shellfish allergy".
            if len(missing) < len(self._words) and not self._required:
                return False
            if self._cosines.get(sentence, 0) < (_ALIKE_WITH_NAME if self._required else _ALIKE):
                return False
        return not self._is_own or self._is_of_user(folded)

    def _is_of_user(self, folded: str) -> bool:
        said = words(folded)
        places = [n for n, word in enumerate(said) if any(_has(w, word) for w in self._words)]
        if any({"my", "our"} & {*said[max(0, n - _REACH_OF_MY) : n]} for n in places):
            return True
        if self._is_anothers(folded):
            return False
        if folded.startswith(topics.NOTE):
            return True
        if (folded.endswith("?") or topics.ASKS.match(folded)) and not topics.SAYS_OF_SELF.search(
            folded
        ):
            return False
        # One word may come up anywhere, so it must be near the "I".
        near = [said[max(0, n - _REACH_OF_I) : n] for n in places if len(self._words) == 1]
        return any({"i", "we", "my"} & {*before} for before in near or [said])

    def _is_anothers(self, folded: str) -> bool:
        """Whether the last person that it names is someone else."""
        people = [*topics.OTHER_PEOPLE.finditer(folded)]
        if not people or self._people:
            return False
        return not topics.SAYS_OF_SELF.search(folded, people[-1].end())


def named_among(
    said: Sequence[str], subjects: Sequence[Subject], voice: Voice = "user"
) -> list[str]:
    """The sentences of one text that are named, with those that go on from one as "she" or "it"."""
    named, follows = [], False
    for sentence in said:
        follows = any(subject.is_named_by(sentence, voice) for subject in subjects) or bool(
            follows and topics.CARRIES_ON.match(sentence.lower())
        )
        named += [sentence] * follows
    return named


def _folded(text: str) -> str:
    return fold(text).replace("’", "'")


def _in_users_voice(sentence: str, voice: Voice) -> str:
    folded = _folded(sentence)
    if voice == "assistant":
        return _PERSON.sub(lambda found: _AS_THE_USER.get(found[0], "_"), folded)
    return topics.NOTE + folded if voice == "note" else folded


def _has(word: str, text: str) -> bool:
    stems = set(terms(text))
    if word.isascii():
        return not stems.isdisjoint(terms(" ".join(topics.ALSO_CALLED.get(word, [word]))))
    # The stemmer is English, and other languages change a word's last letters.
    return any(stem.startswith(word[: max(len(word) - 2, 4)]) for stem in stems)


def _is_detected(word: str, sentence: str) -> bool:
    return word in topics.DETECTED and any(
        f.detector == topics.DETECTED[word] for f in detect(sentence)
    )
