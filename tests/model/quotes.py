"""What counts as a quote or a mention, for the plain texts that the machine writes."""

import re

MARKER = "[erased]"
_COMMON = {"all", "and", "at", "the", "was"}


def sentences(text):
    return [part for part in re.split(r"(?<=[.!?])\s+|\s*\[erased\]\s*", text) if part]


def quotes_of(erased):
    """Longest first. What a memory that stays still says is spared."""
    quotes = set()
    for revision in erased:
        kept = revision.memory.current.content if revision.memory.live else ""
        said = sentences(revision.content)
        gone = [sentence for sentence in said if sentence not in kept]
        quotes.update(gone, [revision.content] if gone and gone == said else [])
    return sorted(quotes, key=lambda quote: (-len(quote), quote))


def keywords(text):
    return {*re.findall(r"\w+", text.replace(MARKER, "").lower())} - _COMMON


def mentions(text, phrase):
    return redacted(text, [phrase]) != text


def redacted(text, phrases):
    """They are found as whole words, in any case and spacing."""
    for phrase in phrases:
        words = r"\s+".join(map(re.escape, phrase.split()))
        text = re.sub(rf"(?i)(?<!\w){words}(?!\w)", MARKER, text)
    return text
