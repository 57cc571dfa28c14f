"""Write a policy as YAML for its editor, locate its errors, and show what changed."""

import difflib
import re
from contextlib import suppress
from typing import Any

import yaml

from memory_api.core.errors import Problem

_MOST_LINES = 20
_LINE = re.compile(r" at line (\d+), column \d+$")


class _Dumper(yaml.SafeDumper):
    """Indents a list of rules, and keeps a list of words on one line."""

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, False)

    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_list(self, data: Any) -> yaml.SequenceNode:
        is_flat = not any(isinstance(item, dict) for item in data)
        return self.represent_sequence("tag:yaml.org,2002:seq", data, flow_style=is_flat)


_Dumper.add_representer(list, _Dumper.represent_list)


def written(document: dict[str, Any]) -> str:
    def dump(*, allow_unicode: bool) -> str:
        return yaml.dump(
            document, Dumper=_Dumper, sort_keys=False, allow_unicode=allow_unicode, width=2**16
        )

    text = dump(allow_unicode=True)
    # PyYAML reads some of Unicode's line breaks back as spaces, unless they are escaped.
    return text if yaml.safe_load(text) == document else dump(allow_unicode=False)


def message_of(problem: Problem) -> str:
    message = re.sub(r"^body:", "The text", problem.detail).replace("`", "")
    return f"{message[0].upper()}{message[1:]}"


def lines_at_fault(text: str, problem: Problem) -> list[tuple[int, str]]:
    """Those of the rule or near the error, numbered from 1."""
    span = range(0)
    if position := problem.extra.get("position"):
        span = _lines_of_rule(text, position)
    elif line := _LINE.search(problem.detail):
        span = range(max(int(line[1]) - 2, 0), int(line[1]))
    lines = list(enumerate(text.split("\n"), 1))[span.start : span.stop][:_MOST_LINES]
    return [pair for pair in lines if pair[1].strip()]


def changes(before: str, after: str) -> list[str]:
    """Lines that begin with `+`, `-` or a space, and `@` between groups."""
    old, new = (text.rstrip("\n").split("\n") for text in (before, after))
    return list(difflib.unified_diff(old, new, lineterm=""))[3:]


def _lines_of_rule(text: str, position: int) -> range:
    with suppress(yaml.YAMLError):  # Not all JSON is YAML.
        root = yaml.compose(text, yaml.SafeLoader)
        for name, value in root.value if root else ():
            if name.value == "rules":
                rule = value.value[position - 1]
                # A block ends where the next thing begins.
                is_block = isinstance(rule, yaml.CollectionNode) and not rule.flow_style
                ends_before = is_block and rule.end_mark.index < len(text)
                return range(rule.start_mark.line, rule.end_mark.line + (not ends_before))
    return range(0)
