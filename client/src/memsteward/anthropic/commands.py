"""The tool's six commands, as plans that give the text for the model."""

from collections import Counter
from collections.abc import Callable

from anthropic.lib.tools import ToolError
from anthropic.types.beta import BetaMemoryTool20250818Command as Command
from pydantic import ValidationError

from memsteward.anthropic import files
from memsteward.anthropic.paths import ROOT, checked, is_below
from memsteward.errors import Conflict, Invalid, NotFound, StaleRevision, TooLarge
from memsteward.models import Memory
from memsteward.plans import Plan

_LISTED_DEPTH = 2
_EDIT_ATTEMPTS = 5


def carry_out(owner: str, command: Command) -> Plan[str]:
    """What the model can mend is a `ToolError`. A bad key or an outage is the application's."""
    _validate(command)
    try:
        match command.command:
            case "view":
                return (yield from _view(owner, checked(command.path), command.view_range))
            case "create":
                return (yield from _create(owner, checked(command.path), command.file_text))
            case "str_replace":
                old, new = command.old_str, command.new_str
                return (yield from _edit(owner, command.path, lambda t: _replaced(t, old, new)))
            case "insert":
                line, new = command.insert_line, command.insert_text
                return (yield from _edit(owner, command.path, lambda t: _inserted(t, line, new)))
            case "delete":
                return (yield from _delete(owner, checked(command.path)))
            case "rename":
                old, new = checked(command.old_path), checked(command.new_path)
                return (yield from _rename(owner, old, new))
    except (Conflict, Invalid, NotFound, TooLarge) as refusal:
        raise ToolError(str(refusal)) from refusal


def clear(owner: str) -> Plan[str]:
    yield from files.erase([*(yield from files.every(owner)).values()])
    return f"Deleted everything in {ROOT}."


def _validate(command: Command) -> None:
    """The SDK builds a command from the model's input without checking it."""
    try:
        type(command).model_validate(vars(command), strict=True)
    except ValidationError as error:
        faults = "; ".join(f"{each['loc'][0]}: {each['msg']}" for each in error.errors())
        raise ToolError(f"The command is not valid. {faults}.") from None


def _view(owner: str, path: str, view_range: list[int] | None) -> Plan[str]:
    if file := (yield from files.find(owner, path)):
        return f"{path}, with line numbers:\n{_numbered(files.text_of(file), view_range)}"
    found = _at(path, (yield from files.every(owner)))
    sizes = Counter({f"{path}/": 0})
    for name, file in found.items():
        names = name.removeprefix(f"{path}/").split("/")
        for depth in range(min(len(names), _LISTED_DEPTH) + 1):
            entry = "/".join([path, *names[:depth]]) + ("/" if depth < len(names) else "")
            sizes[entry] += len(files.text_of(file).encode())
    entries = "\n".join(f"{size}B\t{entry}" for entry, size in sizes.items())
    return f"The files and directories in {path}, up to {_LISTED_DEPTH} levels deep:\n{entries}"


def _numbered(text: str, view_range: list[int] | None) -> str:
    lines = text.split("\n")
    if view_range and len(view_range) != 2:
        raise ToolError("`view_range` must be [first, last], with -1 for the end.")
    first, last = view_range or (1, -1)
    first, last = max(first, 1), len(lines) if last == -1 else min(last, len(lines))
    if first > last:
        raise ToolError(f"`view_range` has none of the file's {len(lines)} lines.")
    return "\n".join(f"{number:6}\t{lines[number - 1]}" for number in range(first, last + 1))


def _create(owner: str, path: str, text: str) -> Plan[str]:
    _require_free(path, (yield from files.every(owner)))
    file = yield from files.create(owner, path, text)
    return f"Created {path}.{_redaction(file, text)}"


def _edit(owner: str, path: str, edited: Callable[[str], str]) -> Plan[str]:
    path = checked(path)
    for _ in range(_EDIT_ATTEMPTS):
        if not (file := (yield from files.find(owner, path))):
            raise ToolError(f"The file {path} does not exist.")
        text = edited(files.text_of(file))
        try:
            file = yield from files.rewrite(file, text)
        except StaleRevision:
            continue  # Another writer was quicker, so the edit is made to their text.
        return f"Edited {path}.{_redaction(file, text)}"
    raise ToolError(f"Others keep changing {path}. View it, and try again.")


def _replaced(text: str, old: str, new: str) -> str:
    if (first := text.find(old)) < 0:
        raise ToolError("Nothing was replaced: `old_str` is not in the file, word for word.")
    if (last := text.rfind(old)) != first:
        lines = " and ".join(str(text.count("\n", 0, at) + 1) for at in (first, last))
        raise ToolError(f"Nothing was replaced: `old_str` must be unique, but is on lines {lines}.")
    return text.replace(old, new, 1)


def _inserted(text: str, after: int, new: str) -> str:
    lines = text.removesuffix("\n").split("\n") if text else []
    if not 0 <= after <= len(lines):
        raise ToolError(f"`insert_line` must be from 0 to {len(lines)}.")
    return "\n".join([*lines[:after], new.removesuffix("\n"), *lines[after:], ""])


def _delete(owner: str, path: str) -> Plan[str]:
    if path == ROOT:
        raise ToolError(f"{ROOT} itself cannot be deleted.")
    if (yield from files.erase([*_at(path, (yield from files.every(owner))).values()])):
        return f"Removed {path}. What a person wrote or confirmed is hidden until they decide."
    return f"Deleted {path}."


def _rename(owner: str, old: str, new: str) -> Plan[str]:
    if old == ROOT or is_below(new, old):
        raise ToolError(f"{old} cannot be moved into itself.")
    every = yield from files.every(owner)
    moves = {checked(new + path.removeprefix(old)): file for path, file in _at(old, every).items()}
    _require_free(new, every)
    for moved, (path, file) in enumerate(moves.items()):
        try:
            yield from files.change(file, key=path)
        except (ToolError, Conflict, Invalid, NotFound) as refusal:
            done = f"Moved {moved} of {len(moves)} files, and stopped at {file.key}."
            raise ToolError(f"{done} {refusal}") from refusal
    return f"Renamed {old} to {new}."


def _at(path: str, every: dict[str, Memory]) -> dict[str, Memory]:
    """That file, or those in that directory. A directory exists while it has a file."""
    found = {name: file for name, file in every.items() if name == path or is_below(name, path)}
    if not found and path != ROOT:
        raise ToolError(f"The path {path} does not exist.")
    return found


def _require_free(path: str, every: dict[str, Memory]) -> None:
    if path == ROOT or path in every or any(is_below(name, path) for name in every):
        raise ToolError(f"The path {path} already exists.")
    if file := next((name for name in every if is_below(path, name)), None):
        raise ToolError(f"{file} is a file, and not a directory.")


def _redaction(file: Memory, sent: str) -> str:
    return "" if files.text_of(file) == sent else " Part of its text was redacted."
