"""The common parts of a write rule's condition, written as CEL and read back from it."""

import json
import re
from dataclasses import dataclass, replace

from policies.condition_types import CATEGORIES, CHOICES
from policies.detectors.names import DETECTORS
from policies.expressions import Node

FLAGS = ("promoted", "rewords_user", "from_other_owner")

_SPECIAL = re.compile(r"[\\.+*?()|\[\]{}^$]")
_ALTERNATIVE = re.compile(r"(?:\\.|[^\\|])+")
# In a script without spaces, such as Chinese or Thai, a word has no edge to look for.
_FIRST_UNSPACED = "\u0e00"


@dataclass(frozen=True)
class Term:
    """Holds if `subject` has any of `values`. A flag has none."""

    subject: str
    values: tuple[str, ...] = ()
    is_negated: bool = False


def written(term: Term) -> str:
    """For the terms that the form makes. The result can be joined with `&&`."""
    subject, quoted = term.subject, [json.dumps(v, ensure_ascii=False) for v in term.values]
    if subject in FLAGS:
        return subject
    if subject in CHOICES:
        return f"{subject} in [{', '.join(quoted)}]" if quoted[1:] else f"{subject} == {quoted[0]}"
    if subject == "words":
        return f"content.matches({json.dumps(_pattern(term.values), ensure_ascii=False)})"
    if subject == "longer_than":
        return f"size(content) > {term.values[0]}"
    if subject == "prefixes":
        parts = [f"owner.startsWith({text})" for text in quoted]
    elif subject == "tags":
        parts = [f"{text} in tags" for text in quoted]
    else:
        parts = [f'"{name}" in {_list_of(name)}' for name in term.values]
    return f"({' || '.join(parts)})" if parts[1:] else parts[0]


def read(node: Node) -> Term | None:
    """None unless the whole of `node` is one term."""
    match node:
        case Node("name", name) if name in FLAGS:
            return Term(name)
        case Node("!", _, (inner,)) if term := read(inner):
            return replace(term, is_negated=not term.is_negated)
        case Node("||", _, parts):
            return _any_of([read(part) for part in parts])
        case Node("==" | "!=" as sign, _, (Node("name", name), Node("string", value))):
            return _among(name, (value,), is_negated=sign == "!=")
        case Node("in", _, (Node("name", name), Node("list", _, items))) if items:
            are_texts = all(item.op == "string" for item in items)
            return _among(name, tuple(item.name for item in items)) if are_texts else None
        case Node("in", _, (Node("string", value), Node("name", "tags" | "subjects" as name))):
            return Term(name, (value,))
        case Node("in", _, (Node("string", value), Node("name", name))) if name == _list_of(value):
            return Term("findings", (value,))
        case Node("method", "startsWith", (Node("name", "owner"), Node("string", value))):
            return Term("prefixes", (value,))
        case Node("method", "contains", (Node("name", "content"), Node("string", value))):
            return Term("exact_text", (value,))
        case Node("method", "matches", (Node("name", "content"), Node("string", value))):
            words = _words(value)
            return Term("words", words) if words else Term("pattern", (value,))
        case Node(">", _, (Node("call", "size", (Node("name", "content"),)), Node("literal", n))):
            return Term("longer_than", (n,)) if n.isdecimal() else None
    return None


def _among(name: str, values: tuple[str, ...], *, is_negated: bool = False) -> Term | None:
    is_known = name == "owner" or set(values) <= set(CHOICES.get(name, ()))
    return Term(name, values, is_negated) if is_known else None


def _any_of(parts: list[Term | None]) -> Term | None:
    plain = [term for term in parts if term and term.values and not term.is_negated]
    subjects = {term.subject for term in plain}
    if len(plain) < len(parts) or len(subjects) > 1 or "longer_than" in subjects:
        return None
    return Term(plain[0].subject, tuple(value for term in plain for value in term.values))


def _list_of(name: str) -> str | None:
    return "detected" if name in CATEGORIES else "detectors" if name in DETECTORS else None


def _pattern(words: tuple[str, ...]) -> str:
    """Whole words, in any case."""

    def edge(char: str) -> str:
        return r"\b" if char.isalnum() and char < _FIRST_UNSPACED else ""

    def escaped(word: str) -> str:
        return r"\s+".join(_SPECIAL.sub(r"\\\g<0>", part) for part in word.split())

    return "(?i)" + "|".join(edge(word[0]) + escaped(word) + edge(word[-1]) for word in words)


def _words(pattern: str) -> tuple[str, ...]:
    def plain(escape: re.Match[str]) -> str:
        return {"b": "", "s+": " "}.get(escape[1], escape[1])

    parts = _ALTERNATIVE.findall(pattern.removeprefix("(?i)"))
    words = tuple(re.sub(r"\\(s\+|.)", plain, part) for part in parts)
    return words if all(words) and _pattern(words) == pattern else ()
