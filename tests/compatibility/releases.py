"""The recorded interfaces of each release, and what breaks from one to another."""

import json
import tomllib
from dataclasses import dataclass

from memory_api.interfaces.app import create_app
from tests.compatibility import interfaces, openapi_changes
from tests.harness.service import CHECKOUT


def this_release():
    return tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]["version"]


def numbers(release):
    return [int(part) for part in release.split(".")]


def releases_in(folder):
    """Oldest first."""
    return sorted((path.name for path in folder.iterdir() if path.is_dir()), key=numbers)


@dataclass(frozen=True)
class Interfaces:
    openapi: dict
    others: dict  # The commands, settings, MCP tools and client.

    @classmethod
    def of_today(cls):
        return cls(create_app(None).openapi(), interfaces.described())

    @classmethod
    def read(cls, folder):
        names = ("openapi.json", "interfaces.json")
        return cls(*(json.loads((folder / name).read_text()) for name in names))

    def write(self, folder):
        folder.mkdir(exist_ok=True)
        document = json.dumps(self.openapi, indent=1, sort_keys=True)
        (folder / "openapi.json").write_text(document + "\n")
        lines = (f"{json.dumps(n)}: {json.dumps(self.others[n])}" for n in sorted(self.others))
        (folder / "interfaces.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")

    def breaks_since(self, earlier):
        return [
            *openapi_changes.breaking_changes(earlier.openapi, self.openapi),
            *interfaces.breaking_changes(earlier.others, self.others),
        ]
