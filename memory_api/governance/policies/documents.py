"""Parse the JSON or YAML that an admin sends, and check it as a write or retention policy."""

from typing import Any

import yaml

from memory_api.core.errors import Invalid, TooLarge
from memory_api.core.json_text import parse_json
from memory_api.governance.policies.schemas import PolicyKind, PolicyStamp, RuleWarning
from policies import rule_checks as write_checks
from policies.rules import PolicyError, WritePolicy, parse_policy, shipped_policy
from retention import rule_checks as retention_checks
from retention.schedule import Schedule, ScheduleError, parse_schedule, shipped_schedule

MOST_BYTES = 1024 * 1024
_DEEPEST = 16
_LONGEST_NUMBER = 64
_TAGS = frozenset(
    f"tag:yaml.org,2002:{name}"
    for name in ("map", "seq", "str", "bool", "null", "int", "float", "timestamp", "merge")
)


def parse_document(body: bytes, content_type: str = "") -> Any:
    """Text that opens with a brace is JSON, unless it is said to be YAML. All else is YAML."""
    if len(body) > MOST_BYTES:
        raise TooLarge(f"body: a policy must be at most {MOST_BYTES} bytes")
    try:
        text = body.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise Invalid.field("body", f"is not UTF-8 at byte {error.start}") from None
    if text.lstrip().startswith("{") and "yaml" not in content_type.lower():
        return parse_json(body, _DEEPEST)
    return parse_yaml(text)


def parse_yaml(text: str) -> Any:
    try:
        loader = yaml.SafeLoader(text)
        root = loader.get_single_node()
        if root is None:
            raise Invalid.field("body", "must hold a policy")
        _check(root)
        return loader.construct_document(root)
    except yaml.MarkedYAMLError as error:
        # The parser's own message quotes the text.
        raise Invalid.field("body", f"is not YAML{_at(error.problem_mark)}") from None
    except RecursionError:
        raise Invalid.field("body", f"must be nested at most {_DEEPEST} levels deep") from None
    except (yaml.YAMLError, ValueError, LookupError, AttributeError, OverflowError):
        # PyYAML lets the last four escape for a value that does not fit its tag.
        raise Invalid.field("body", "holds a character or a value that is not YAML") from None


def _check(root: yaml.Node) -> None:
    """Walk the tree as aliases would expand it, and stop once that is too large or deep."""
    size, pending = 0, [(root, 0)]
    while pending:
        node, depth = pending.pop()
        size += 1 + len(node.value)
        if size > MOST_BYTES:
            raise Invalid.field(
                "body", f"grows past {MOST_BYTES} bytes as its aliases are expanded"
            )
        if depth > _DEEPEST:
            raise Invalid.field("body", f"must be nested at most {_DEEPEST} levels deep")
        if node.tag not in _TAGS:
            raise _refusal("has a value of a type that JSON lacks", node)
        pending += ((child, depth + 1) for child in _checked_children(node))


def _checked_children(node: yaml.Node) -> list[yaml.Node]:
    if isinstance(node, yaml.ScalarNode):
        if not node.tag.endswith(":str") and len(node.value) > _LONGEST_NUMBER:
            raise _refusal("has a number that is too long", node)
        node.value.encode()  # Fails for half of a surrogate pair.
        return []
    if isinstance(node, yaml.SequenceNode):
        return list(node.value)
    names = set()
    for key, _ in node.value:
        if not isinstance(key, yaml.ScalarNode):
            raise _refusal("has a field whose name is not text", key)
        if key.value in names:
            raise _refusal("gives a key twice", key)
        names.add(key.value)
    return [part for pair in node.value for part in pair]


def _refusal(cause: str, node: yaml.Node) -> Invalid:
    return Invalid.field("body", cause + _at(node.start_mark))


def _at(mark: Any) -> str:
    return f" at line {mark.line + 1}, column {mark.column + 1}" if mark else ""


def checked(kind: PolicyKind, document: Any) -> WritePolicy | Schedule:
    return write_policy(document) if kind == "write" else schedule(document)


def warnings(policy: WritePolicy | Schedule) -> list[RuleWarning]:
    """Refuses a policy with a rule that can never match."""
    try:
        if isinstance(policy, WritePolicy):
            found = write_checks.check_rules(policy)
        else:
            found = retention_checks.check_rules(policy)
    except (PolicyError, ScheduleError) as error:
        raise _invalid_policy(error) from None
    return [
        RuleWarning(rule=policy.rules[position - 1].name, position=position, message=message)
        for position, message in found
    ]


def write_policy(document: Any) -> WritePolicy:
    document, shipped = _own_fields(document)
    try:
        return parse_policy(document) if shipped is None else shipped_policy(shipped)
    except PolicyError as error:
        raise _invalid_policy(error) from None


def schedule(document: Any) -> Schedule:
    document, shipped = _own_fields(document)
    try:
        return parse_schedule(document) if shipped is None else shipped_schedule(shipped)
    except ScheduleError as error:
        raise _invalid_policy(error) from None


def _own_fields(document: Any) -> tuple[Any, str | None]:
    """The document less what a reply adds to it, and the shipped policy that it names, if any."""
    if not isinstance(document, dict):
        return document, None
    added = {*PolicyStamp.model_fields, "warnings"}
    own = {name: value for name, value in document.items() if name not in added}
    if "shipped" in own and (len(own) > 1 or not isinstance(own["shipped"], str)):
        raise Invalid.field("shipped", "must be the name of a policy, with no rules beside it")
    return own, own.get("shipped")


def _invalid_policy(error: PolicyError | ScheduleError) -> Invalid:
    field = "body" if error.position is None else f"rules[{error.position - 1}]"
    return Invalid(
        str(error),
        code="invalid_policy",
        rule=error.rule,
        position=error.position,
        errors=[{"field": field, "cause": error.cause}],
    )
