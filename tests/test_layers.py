"""The rules of the layers that the import contracts in pyproject.toml cannot express."""

import ast
import importlib
import inspect
import re

import pytest

from tests.harness.service import CHECKOUT

ABOVE_THE_STORE = ("erasure", "memory", "runs", "governance", "ops", "interfaces")
SQL = re.compile(r"\b(SELECT|INSERT INTO|DELETE FROM|UPDATE \w+ SET|WHERE|ORDER BY)\s|%\(\w+\)s")


def modules(*layers):
    for layer in layers:
        for path in sorted((CHECKOUT / "memory_api" / layer).rglob("*.py")):
            name = ".".join(path.relative_to(CHECKOUT).with_suffix("").parts)
            yield name, ast.parse(path.read_text())


def with_sql(tree):
    texts = (node.value for node in ast.walk(tree) if isinstance(node, ast.Constant))
    return [text for text in texts if isinstance(text, str) and SQL.search(text)]


def attributes(tree):
    return {node.attr for node in ast.walk(tree) if isinstance(node, ast.Attribute)}


def called_from_below(tree):
    """The functions of lower layers that a module names, whether it imports them early or late."""
    imported = {
        alias.asname or alias.name: _imported(node.module, alias.name)
        for node in ast.walk(tree)
        if isinstance(node, ast.ImportFrom) and node.module.startswith("memory_api")
        for alias in node.names
    }
    members = [
        getattr(imported[node.value.id], node.attr, None)
        for node in ast.walk(tree)
        if isinstance(node, ast.Attribute) and getattr(node.value, "id", None) in imported
    ]
    functions = filter(inspect.isfunction, [*imported.values(), *members])
    return {f for f in functions if not f.__module__.startswith("memory_api.interfaces")}


def _imported(module, name):
    parent = importlib.import_module(module)
    if hasattr(parent, name):
        return getattr(parent, name)
    return importlib.import_module(f"{module}.{name}")


def test_no_sql_stands_above_the_store():
    assert any(with_sql(tree) for _, tree in modules("store"))
    assert {name: sql for name, tree in modules(*ABOVE_THE_STORE) if (sql := with_sql(tree))} == {}


@pytest.mark.parametrize(
    ("layers", "forbidden"),
    [
        (ABOVE_THE_STORE, {"execute", "tenant_wide"}),
        (["interfaces"], {"transaction", "connection", "connection_for"}),
    ],
)
def test_a_layer_leaves_the_database_to_those_below(layers, forbidden):
    assert forbidden <= set().union(*(attributes(tree) for _, tree in modules("store", "erasure")))
    assert [name for name, tree in modules(*layers) if attributes(tree) & forbidden] == []


def test_whatever_an_interface_calls_for_a_caller_is_a_use_case():
    called = set().union(*(called_from_below(tree) for _, tree in modules("interfaces")))
    for_a_caller = [
        f for f in called if list(inspect.signature(f).parameters)[:2] == ["services", "caller"]
    ]
    assert len(for_a_caller) > 50
    assert [f for f in for_a_caller if not hasattr(f, "__wrapped__")] == []
