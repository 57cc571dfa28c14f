"""Run a detector only on texts that hold one of its keywords, all sought in a single pass."""

from collections.abc import Callable, Collection, Iterator
from functools import partial

from ahocorasick_rs import BytesAhoCorasick

from policies.detectors import (
    commands,
    logins,
    named_entries,
    passports,
    recovery_codes,
    seed_phrases,
    sensitive,
    tables,
    url_passwords,
)
from policies.detectors.finding import Finding
from policies.detectors.prose import sentences
from policies.detectors.reading import Reading

_Detector = Callable[[Reading], Iterator[Finding]]

_DETECTORS: tuple[tuple[Collection[str], _Detector], ...] = (
    (url_passwords.KEYWORDS, url_passwords.find_url_passwords),
    (seed_phrases.KEYWORDS, seed_phrases.find_named_seed_phrases),
    (recovery_codes.KEYWORDS, recovery_codes.find_recovery_codes),
    (passports.KEYWORDS, passports.find_passports),
    (tables.KEYWORDS, tables.find_in_tables),
    (named_entries.KEYWORDS, named_entries.find_named_entries),
    (logins.KEYWORDS, logins.find_logins),
    *((sign.keywords, sign.find) for sign in sensitive.SIGNS),
    *((command.keywords, command.find) for command in commands.COMMANDS),
    *(
        (sentences.keywords(language), partial(sentences.find_in_sentences, language))
        for language in sentences.LANGUAGES
    ),
)
_KEYWORDS = [(word, index) for index, (words, _) in enumerate(_DETECTORS) for word in words]
_AUTOMATON = BytesAhoCorasick([word.encode() for word, _ in _KEYWORDS])


def find_by_keyword(reading: Reading) -> Iterator[Finding]:
    # As bytes, since a text may hold half of a surrogate pair.
    text = reading.lower.encode(errors="replace")
    if hits := _AUTOMATON.find_matches_as_indexes(text, overlapping=True):
        for index in sorted({_KEYWORDS[keyword][1] for keyword, _, _ in hits}):
            yield from _DETECTORS[index][1](reading)
