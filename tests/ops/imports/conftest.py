import json
from dataclasses import dataclass

import pytest

from memory_api.ops.imports.formats import read_items
from memory_api.ops.imports.items import Broken, ImportOptions, Item, Skipped
from memory_api.ops.imports.service import Importer
from memory_api.ops.imports.tally import OUTCOMES
from memory_api.store.caller import Caller
from tests.harness.api import ALICE
from tests.harness.service import Command


@dataclass
class Outcome:
    entries: list

    @property
    def items(self):
        return [entry for entry in self.entries if isinstance(entry, Item)]

    @property
    def bodies(self):
        return [item.body for item in self.items]

    @property
    def contents(self):
        return [body["content"] for body in self.bodies]

    @property
    def origins(self):
        return [body["provenance"]["origin"] for body in self.bodies]

    @property
    def skipped(self):
        return [entry.reason for entry in self.entries if isinstance(entry, Skipped)]

    @property
    def broken(self):
        return [f"{one.place}: {one.cause}" for one in self.entries if isinstance(one, Broken)]


@pytest.fixture
def read(tmp_path):
    """Import bytes, text or a JSON value from a file. By default its name gives no hint."""

    def read(data, name="upload", **options):
        if not isinstance(data, str | bytes):
            data = json.dumps(data, indent=1)
        path = tmp_path / name
        path.write_bytes(data.encode() if isinstance(data, str) else data)
        return Outcome(list(read_items(path, ImportOptions(**options))))

    return read


@pytest.fixture
def command(service, admin):
    """Run `memsteward import`. Its result has the `counts` that are not zero."""

    def imported(*arguments):
        memsteward = Command(service.services.settings.home, service.services.database.url)
        result = memsteward.run("import", *arguments, "--tenant", admin.tenant.name, "--json")
        printed = json.loads(result.stdout or "{}")
        result.counts = {name: printed[name] for name in OUTCOMES if printed.get(name)}
        return result

    return imported


@pytest.fixture
def run(service, admin, tmp_path):
    """Import lines of JSON. Gives the counts, and keeps the messages in `run.messages`."""

    def imported(
        lines,
        owner=ALICE,
        *,
        tenant=admin.tenant,
        dry_run=False,
        through=iter,
        partial=False,
        **options,
    ):
        path = tmp_path / "memories.jsonl"
        path.write_text("".join(json.dumps(line) + "\n" for line in lines))
        importer = Importer(
            service.services,
            Caller.service(tenant),
            owner,
            dry_run=dry_run,
            report=lambda place, message: imported.messages.append(f"{place}: {message}"),
            **options,
        )
        return dict(
            +importer.run(through(read_items(path, ImportOptions(partial=partial)))).outcomes
        )

    imported.messages = []
    return imported
