"""Refuse a proposed rule that can never match, and warn of one that may not do what was meant.

A stored policy is never checked, so whatever an earlier release accepted still loads.
"""

import time
from collections.abc import Iterator

from policies.condition_search import OutOfTime, Search
from policies.condition_types import (
    BOOL,
    CATEGORIES,
    CHOICES,
    ERROR,
    FALSE,
    TRUE,
    VARIABLE_TYPES,
    Scope,
    Types,
    cel_name,
)
from policies.detectors.names import DETECTORS
from policies.expressions import Node, UnknownSyntax, parse
from policies.rules import SENSITIVITIES, PolicyError, Rule, WritePolicy

_SECONDS_FOR_A_RULE = 2
_SECONDS_FOR_A_POLICY = 10
_LONGEST_QUOTE = 80
_VERDICTS = ("store", "review", "reject")
_TRUE_OF_EVERY_WRITE = (parse("promoted || !rewords_user"), TRUE)


def check_rules(policy: WritePolicy) -> list[tuple[int, str]]:
    """Each warning, with its rule's position from 1. Raises PolicyError if a rule cannot match."""
    deadline = time.thread_time() + _SECONDS_FOR_A_POLICY
    warnings: list[tuple[int, str]] = []
    trees: dict[int, Node] = {}
    for position, rule in enumerate(policy.rules, start=1):
        search = Search(min(deadline, time.thread_time() + _SECONDS_FOR_A_RULE))
        try:
            tree = parse(rule.when.source)
            if cause := _why_it_cannot_match(tree, search):
                raise PolicyError(f"`when` {cause}", position, rule.name)
            warnings += ((position, doubt) for doubt in _doubts(rule, tree, search))
            trees[position] = tree
        except (OutOfTime, RecursionError, UnknownSyntax):
            warnings.append((position, "`when` could not be checked: try it on some writes"))
    search = Search(min(deadline, time.thread_time() + _SECONDS_FOR_A_RULE))
    for position in trees:
        try:
            if shadow := _shadow(position, policy, trees, search):
                warnings.append((position, shadow))
        except (OutOfTime, RecursionError):
            warnings.append((position, "it and the rules after it were not checked for shadowing"))
            break
    return sorted(dict.fromkeys(warnings), key=lambda warning: warning[0])


def _why_it_cannot_match(tree: Node, search: Search) -> str | None:
    types = Scope().types(tree)
    if types != ERROR and not types & BOOL:
        return f"gives {_named(types)}, not true or false"
    if "true" in types and search.finds((tree, TRUE), _TRUE_OF_EVERY_WRITE):
        return None
    fault = next(_faults(tree, Scope()), None)
    if "false" not in types or not search.finds((tree, FALSE)):
        return f"can never be evaluated: {fault or 'it fails on every write'}"
    if not tree.variables:
        return "can never match: it is always false"
    return f"can never match: {fault or 'no write can meet its conditions'}"


def _doubts(rule: Rule, tree: Node, search: Search) -> Iterator[str]:
    faults = list(_faults(tree, Scope()))
    yield from (f"in `when`, {fault}" for fault in faults)
    if (failing := search.example((tree, ERROR))) is not None:
        missing = [node for (_, node), guess in failing.items() if guess == "missing" and node.text]
        advice = (
            f"guard {_quoted(missing[0])} with `has()` or `in`"
            if missing
            else "test the `type()` or `size()` of what it reads first"
        )
        yield f"`when` fails on some writes, which then go to review: {advice}"
    elif tree.variables and not search.finds((tree, FALSE)):
        yield "`when` is true of every write"
    if not faults:
        for part in (arg for node in _choices(tree) for arg in node.args):
            if part.variables and not search.finds((part, TRUE)):
                yield f"in `when`, {_quoted(part)} is never true"
    if rule.action == "label" and rule.sensitivity == SENSITIVITIES[0]:
        yield "it changes nothing, since a label only raises the sensitivity"
    if rule.action == "redact":
        categories = rule.categories | {DETECTORS[name] for name in rule.detectors}
        found = parse(" || ".join(f"'{name}' in detected" for name in sorted(categories)))
        if not search.finds((tree, TRUE), (found, TRUE)):
            yield "it redacts nothing, since `when` rules out all of its `categories`"


def _choices(node: Node) -> Iterator[Node]:
    if node.op == "||":
        yield node
    if node.op in ("&&", "||"):
        for arg in node.args:
            yield from _choices(arg)


def _faults(node: Node, scope: Scope) -> Iterator[str]:
    """The parts that always fail, or that compare things which are never equal."""
    if not node.variables and scope.types(node) != ERROR:
        return
    if node.op == "loop":
        yield from _faults(node.args[0], scope)
        inner = scope.inside(node)
        for part in node.args[2:]:
            yield from _faults(part, inner)
        if node.name != "map" and (body := inner.types(node.args[2])) != ERROR and not body & BOOL:
            yield f"{_quoted(node.args[2])} gives {_named(body)}, not true or false"
        if node.args[0].text in ("detected", "detectors"):
            for part in node.args[2].walk():
                yield from _unknown_values(part, node.args[1], node.args[0].text)
        args = [scope.types(node.args[0])]
    else:
        for arg in node.args:
            yield from _faults(arg, scope)
        args = [scope.types(arg) for arg in node.args]
    if ERROR in args:
        return
    types, quoted = scope.types(node), _quoted(node)
    if node.op == "name" and types == ERROR:
        yield f"{quoted} is an unknown variable outside its loop"
    elif node.op in ("&&", "||"):
        for arg, kinds in zip(node.args, args, strict=True):
            if not kinds & BOOL:
                yield f"{_quoted(arg)} gives {_named(kinds)}, not true or false"
    elif types == ERROR and node.op == "index" and node.args[1].op == "string":
        yield f"{quoted} reads an unknown field of {_named(args[0])}"
    elif types == ERROR:
        yield f"{quoted} always fails, given {' and '.join(map(_named, args)) or 'nothing'}"
    elif node.op in ("==", "!=", "in") and len(types & BOOL) == 1 and node.variables:
        if node.op == "in":
            yield f"{quoted} looks for {_named(args[0])} among strings"
        elif _named(args[0]) != _named(args[1]):
            yield f"{quoted} compares two types, {_named(args[0])} and {_named(args[1])}"
    for name in node.variables & VARIABLE_TYPES.keys() - scope.bound.keys():
        if name in CHOICES or name in ("detected", "detectors"):
            yield from _unknown_values(node, Node("name", name), name)


def _unknown_values(node: Node, variable: Node, name: str) -> Iterator[str]:
    if node.op not in ("==", "!=", "in") or variable not in node.args:
        return
    other = node.args[node.args[0] == variable]
    known = {**CHOICES, "detected": CATEGORIES, "detectors": tuple(DETECTORS)}[name]
    for value in other.args if other.op == "list" else [other]:
        if value.op == "string" and value.name not in known:
            listed = "" if name == "detectors" else f", which has only {', '.join(known)}"
            yield f"{_quoted(value)} is not a value of `{name}`{listed}"


def _shadow(
    position: int, policy: WritePolicy, trees: dict[int, Node], search: Search
) -> str | None:
    def covers(wider: int, narrower: int) -> bool:
        return _outweighs(policy.rules[wider - 1], policy.rules[narrower - 1]) and not search.finds(
            (trees[narrower], TRUE), (trees[wider], FALSE | ERROR), _TRUE_OF_EVERY_WRITE
        )

    for other in sorted(trees.keys() - {position}):
        # Of two rules that say the same, the later one is the spare.
        if covers(other, position) and (other < position or not covers(position, other)):
            rule = policy.rules[other - 1]
            cause = f"whose action is {rule.action} and which matches every write that it does"
            return f"it is shadowed by rule {other} ({rule.name}), {cause}"
    return None


def _outweighs(rule: Rule, other: Rule) -> bool:
    """Whether `other` changes nothing about a write that both match."""
    if rule.action in _VERDICTS and other.action in _VERDICTS:
        return _VERDICTS.index(rule.action) >= _VERDICTS.index(other.action)
    return rule.action == "reject" or (
        rule.action == other.action
        and rule.categories >= other.categories
        and all({name, DETECTORS[name]} & rule.targets for name in other.detectors)
        and SENSITIVITIES.index(rule.sensitivity) >= SENSITIVITIES.index(other.sensitivity)
    )


def _named(types: Types) -> str:
    names = sorted({cel_name(kind) for kind in types - ERROR})
    return "any value" if len(names) > 4 else " or ".join(names)


def _quoted(node: Node) -> str:
    text = " ".join(node.text.split())
    return f"`{text[:_LONGEST_QUOTE]}...`" if len(text) > _LONGEST_QUOTE else f"`{text}`"
