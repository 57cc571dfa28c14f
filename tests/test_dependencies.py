"""What the two distributions declare, against what they import."""

import ast
import sys
import tomllib
from importlib.metadata import packages_distributions

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.harness.service import CHECKOUT

SOURCES = {".": ["memory_api", "policies", "retention", "alembic"], "client": ["client/src"]}
OURS = {"memory_api", "policies", "retention", "memsteward"}
# Each is installed by one that is declared, which chooses its version.
BROUGHT_ALONG = {"botocore", "pydantic_core", "torch"}


def declared(distribution):
    project = tomllib.loads((CHECKOUT / distribution / "pyproject.toml").read_text())["project"]
    groups = {"": project["dependencies"], **project["optional-dependencies"]}
    return [(extra, Requirement(line)) for extra, lines in groups.items() for line in lines]


def imported(folders):
    for file in (file for folder in folders for file in (CHECKOUT / folder).rglob("*.py")):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield node.module.partition(".")[0]


@pytest.mark.parametrize("distribution", SOURCES)
def test_every_dependency_has_a_lower_bound(distribution):
    others = [r for _, r in declared(distribution) if r.name not in OURS]
    assert [r.name for r in others if not {">=", "=="} & {s.operator for s in r.specifier}] == []


@pytest.mark.parametrize("distribution", SOURCES)
def test_every_library_that_is_imported_is_declared(distribution):
    names = {canonicalize_name(r.name) for extra, r in declared(distribution) if extra != "dev"}
    libraries = set(imported(SOURCES[distribution])) - sys.stdlib_module_names - OURS
    providers = packages_distributions()
    assert [
        library
        for library in libraries - BROUGHT_ALONG
        if not names & set(map(canonicalize_name, providers.get(library, [library])))
    ] == []
