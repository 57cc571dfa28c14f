"""The commands, settings, MCP tools and client, as `{name: {member: [what it allows]}}`.

A later release may allow more, and may add a member that is optional.
"""

import asyncio
import inspect
from importlib import import_module
from typing import Literal, Unpack, get_args, get_origin, get_type_hints, is_typeddict

import typer.main
from pydantic import BaseModel

from memory_api.core.settings import Settings
from memory_api.interfaces.cli.main import app
from memory_api.interfaces.mcp.server import _SERVER
from memsteward import fields, models
from memsteward.binding import listing, operation

OPTIONAL = "optional"
_PACKAGES = ("", ".adk", ".anthropic", ".copies", ".langgraph", ".openai_agents")
# The client's parts call these on each other, and no page offers them to users.
_PLUMBING = {"acts_as", "driver", "exchange", "iterate", "leaving", "of", "perform"}


def breaking_changes(old, new):
    found = []
    for name, members in old.items():
        if name not in new:
            found.append(f"{name}: removed")
            continue
        for member, allowed in members.items():
            if member not in new[name]:
                found.append(f"{name} {member}: removed")
            elif lost := [way for way in allowed if way not in new[name][member]]:
                found.append(f"{name} {member}: no longer {', '.join(lost)}")
        added = {member: ways for member, ways in new[name].items() if member not in members}
        found += [
            f"{name} {m}: newly required" for m, ways in added.items() if OPTIONAL not in ways
        ]
    return found


def described():
    return {
        **of_command(typer.main.get_command(app), "memsteward"),
        **of_settings(Settings),
        **{f"mcp {t.name}": of_tool(t.input_schema) for t in asyncio.run(_SERVER.list_tools())},
        **_of_client(),
    }


def of_command(command, name):
    members, arguments = {}, 0
    types = get_type_hints(command.callback) if command.callback else {}
    for parameter in command.params:
        ways = [] if parameter.required else [OPTIONAL, *_default(parameter.default)]
        ways += [f"takes {choice}" for choice in _choices(types.get(parameter.name))]
        if parameter.param_type_name == "argument":
            arguments += 1
            members[f"argument {arguments}"] = ways
        else:
            ways.append("a flag" if parameter.is_flag else "given a value")
            members |= dict.fromkeys([*parameter.opts, *parameter.secondary_opts], ways)
    found = {name: members}
    for word, member in getattr(command, "commands", {}).items():
        found |= of_command(member, f"{name} {word}")
    return found


def of_settings(settings):
    prefix = settings.model_config["env_prefix"]
    return {
        "settings": {
            prefix + name.upper(): [] if field.is_required() else [OPTIONAL]
            for name, field in settings.model_fields.items()
        }
    }


def of_tool(schema):
    members = {}
    for name, argument in schema["properties"].items():
        ways = (
            [] if name in schema.get("required", ()) else [OPTIONAL, *_default(argument["default"])]
        )
        members[name] = ways + [f"takes {choice}" for choice in argument.get("enum", ())]
    return members


def of_function(function):
    members = {}
    parameters = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
    for place, parameter in enumerate(parameters, 1):
        if get_origin(parameter.annotation) is Unpack:
            members |= _of_typed_dict(*get_args(parameter.annotation))
        elif parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            members["*" if parameter.kind is parameter.VAR_POSITIONAL else "**"] = [OPTIONAL]
        else:
            ways = [] if parameter.kind is parameter.POSITIONAL_ONLY else ["by name"]
            ways += [] if parameter.kind is parameter.KEYWORD_ONLY else [f"in place {place}"]
            if parameter.default is not parameter.empty:
                ways += [OPTIONAL, *_default(parameter.default)]
            members[parameter.name] = ways
    return members


def _of_client():
    found = {}
    for module in (import_module(f"memsteward{package}") for package in _PACKAGES):
        for name in module.__all__:
            item, path = getattr(module, name), f"{module.__name__}.{name}"
            found |= _of_class(item, path) if inspect.isclass(item) else {path: of_function(item)}
    for name, item in inspect.getmembers(fields, is_typeddict):
        if not name.startswith("_"):
            found[f"memsteward.fields.{name}"] = _of_typed_dict(item)
    for name, item in inspect.getmembers(models, inspect.isclass):
        if issubclass(item, BaseModel) and item is not BaseModel:
            found[f"memsteward.models.{name}"] = {key: [OPTIONAL] for key in item.model_fields}
    return found


def _of_class(cls, path):
    """Only what we define: what an adapter inherits is its framework's to change."""
    ours = [base for base in cls.__mro__ if base.__module__.startswith("memsteward")]
    caught_as = [base.__name__ for base in ours] if issubclass(cls, Exception) else []
    found = {path: {key: [OPTIONAL] for key in caught_as}}
    for base in reversed(ours):
        for name, member in vars(base).items():
            if name in _PLUMBING or (name.startswith("_") and name != "__init__"):
                continue
            function = member._define if isinstance(member, operation | listing) else member
            is_function = inspect.isfunction(function)
            found[f"{path}.{name}"] = of_function(function) if is_function else {}
    return found


def _of_typed_dict(typed):
    required = typed.__required_keys__
    return {n: ["by name", *([] if n in required else [OPTIONAL])] for n in get_type_hints(typed)}


def _default(value):
    return [f"{value!r} by default"] if isinstance(value, str | int | float) else []


def _choices(annotation):
    if get_origin(annotation) is Literal:
        return get_args(annotation)
    return [choice for part in get_args(annotation) for choice in _choices(part)]
