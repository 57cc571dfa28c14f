"""Choose lasting statements among a user's sentences: by pattern, or else by the classifier."""

from collections.abc import Callable, Sequence
from itertools import groupby

from memory_api.ml.statements.classifier import Classifier
from memory_api.ml.statements.sentences import Embed, Sentence
from policies.statements import Reading, Statement, readings
from retention.sentences import says_something

_THRESHOLD = 0.1
_WEIGHT_OF_A_SIGN = 0.25
# In one message, since each is embedded.
_MOST_JUDGED = 24
_MOST_KEPT = 200


def statements_in(
    sentences: Sequence[Sentence], embed: Embed, classifier: Callable[[], Classifier]
) -> list[Statement]:
    """Only the sentences that the patterns leave open are embedded."""
    found = [
        (message, reading)
        for message, own in groupby(sentences, lambda sentence: sentence.message)
        for reading in _bounded([each for sentence in own for each in readings(sentence.text)])
    ]
    undecided = [reading.text for _, reading in found if not reading.kind]
    vectors = dict(zip(undecided, embed(undecided), strict=True))
    statements = []
    for message, reading in found:
        if not (kind := reading.kind):
            score, kind = classifier().judge(vectors[reading.text])
            if score + _WEIGHT_OF_A_SIGN * reading.signs < _THRESHOLD:
                continue
        statements.append(Statement(message, reading.text, kind))
    return statements


def _bounded(found: list[Reading]) -> list[Reading]:
    """Those with a kind, and the likeliest of the others."""
    undecided = [each for each in found if not each.kind and says_something(each.text)]
    judged = set(sorted(undecided, key=lambda each: -each.signs)[:_MOST_JUDGED])
    return [each for each in found if each.kind or each in judged][:_MOST_KEPT]
