"""The drill: plant, look, erase, scrub and look again, in a tenant that is then deleted."""

import secrets
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx

from memory_api.db import embedded
from memory_api.db.pool import connect
from memory_api.erasure import acceptance, completion, targets
from memory_api.erasure.schemas import ErasureRequest
from memory_api.governance.export.service import export
from memory_api.governance.identity.authentication import authenticate
from memory_api.governance.tenants import create_tenant, delete_tenant
from memory_api.memory.search import index
from memory_api.ops.backups.write import back_up
from memory_api.ops.drill import searches
from memory_api.ops.drill.marker import BYSTANDER, OWNER, MarkedRecords
from memory_api.ops.imports.formats import read_items
from memory_api.ops.imports.service import Importer
from memory_api.ops.scrub import scrub
from memory_api.ops.startup import check_embedder
from memory_api.store.caller import Caller
from memory_api.store.maintenance.nodes import Node
from memory_api.store.services import Services

_VECTOR_ON_DISK, _KEY_ON_DISK = "database files: vector", "database files: key"
_IN_MEMORY = "index in memory"
_IN_THE_RUN = {"run", "conversation", "short quote", "restatement"}

# For each place, whether each way of looking found the marker.
Sightings = dict[str, list[bool]]


@dataclass(frozen=True)
class Finding:
    place: str
    before: bool  # Found by every way of looking.
    after: bool  # Found by any.


@dataclass
class Report:
    findings: list[Finding] = field(default_factory=list)
    promises: dict[str, bool] = field(default_factory=dict)
    unchecked: list[str] = field(default_factory=list)  # Places that could not be searched.
    obstacles: list[str] = field(default_factory=list)  # To the scrub.
    left: list[str] = field(default_factory=list)  # By the scrub, to the host.

    @property
    def failures(self) -> list[str]:
        return [
            *(finding.place for finding in self.findings if finding.after or not finding.before),
            *(promise for promise, is_kept in self.promises.items() if not is_kept),
        ]


def run_drill(
    services: Services,
    serve: Callable[[Services], AbstractContextManager[str]],
    progress: Callable[[str], None] = lambda _: None,
) -> Report:
    """`serve` runs the API on a private port and gives its URL: the drill acts as a client."""
    check_embedder(services)
    name = f"drill-{secrets.token_hex(4)}"
    key = create_tenant(services, name).secret
    try:
        headers = {"Authorization": f"Bearer {key}"}
        with (
            serve(services) as url,
            httpx.Client(base_url=url, headers=headers, timeout=300, trust_env=False) as http,
            TemporaryDirectory(prefix="memsteward-drill-") as folder,
        ):
            progress(f"Planting a marker in tenant {name}")
            drill = _Drill(services, authenticate(services, key), MarkedRecords(http), Path(folder))
            return drill.run(progress)
    finally:
        delete_tenant(services, services.tenant_named(name))


class _Drill:
    def __init__(
        self, services: Services, admin: Caller, marked: MarkedRecords, folder: Path
    ) -> None:
        self._services, self._admin, self._marked = services, admin, marked
        self._service = Caller.service(admin.tenant)
        self._data, self._keys = folder / "data", folder / "keys"
        self._export = folder / "export"
        self._is_embedded = not services.settings.database_url
        self._memory = marked.records["memory"]
        with services.transaction(self._service) as tx:
            self._episode_vectors = searches.vectors_of(tx, episode := marked.records["episode"])
            self._on_disk = {
                _VECTOR_ON_DISK: searches.vectors_of(tx, self._memory) + self._episode_vectors,
                _KEY_ON_DISK: searches.keys_of(tx, self._memory) + searches.keys_of(tx, episode),
            }

    def run(self, progress: Callable[[str], None]) -> Report:
        services, tenant, report = self._services, self._admin.tenant, Report()
        back_up(services, data=self._data, only_tenant=tenant.id)
        before = self._look()
        self._export.write_bytes(b"".join(export(services, self._admin, OWNER)))

        progress("Erasing it")
        # The two halves of an erasure, with a look between them.
        with services.transaction(self._admin) as tx:
            request = ErasureRequest(memory_ids=[self._marked.memory_id])
            erasure = acceptance.accept(tx, targets.authorize(tx, request))
            completion.postpone(tx)
        # Before any search, which would bring the copy up to date by itself.
        index.sweep(services)
        is_swept = not searches.is_in_memory(services, self._memory)
        still_shown = {place for place, is_shown in self._marked.shown().items() if is_shown}
        status = completion.finish(services, tenant, erasure.id).status

        progress("Scrubbing")
        scrubbed = scrub(services)
        report.obstacles, report.left = scrubbed.obstacles, [copy.what for copy in scrubbed.left]
        progress("Looking again")
        after = self._look()
        report.findings = [
            Finding(place, all(before[place]), any(after[place])) for place in before
        ]
        report.promises = {
            "The memory and its copies were hidden at once": still_shown <= _IN_THE_RUN,
            "A sweep took it out of the index in memory": is_swept,
            "The erasure was completed": status == "completed",
            **self._marked.promises(),
            "Another memory still opens in the backup": BYSTANDER in self._backup_text(),
            "An earlier export does not bring it back": self._export_is_refused(),
        }
        if self._is_embedded:
            report.promises["The scrub was complete"] = not (report.obstacles or report.left)
        else:
            report.unchecked = list(self._on_disk)
        return report

    def _export_is_refused(self) -> bool:
        """Only the bystander may pass, for its owner and for another."""
        for owner, bystander in ((OWNER, "duplicate"), (f"{OWNER}-2", "stored")):
            importer = Importer(
                self._services, self._service, owner, dry_run=False, report=lambda *_: None
            )
            outcomes = importer.run(read_items(self._export)).outcomes
            kept = {name: n for name, n in outcomes.items() if name not in ("rejected", "skipped")}
            if kept != {bystander: 1} or not outcomes["rejected"]:
                return False
        return True

    def _look(self) -> Sightings:
        services, marked, memory = self._services, self._marked, self._memory
        sightings = {place: [is_shown] for place, is_shown in marked.shown().items()}
        if services.indexes.budget:
            sightings[_IN_MEMORY] = [searches.is_in_memory(services, memory)]
        with services.transaction(self._service) as tx:
            holding = searches.records_holding(tx, memory.space, marked.marker)
            sightings["search index"].append(bool(searches.vectors_of(tx, memory)))
            vectors = searches.vectors_of(tx, marked.records["episode"])
            sightings["episode"].append(bool({*vectors} & {*self._episode_vectors}))
        for place, record in marked.records.items():
            sightings[place].append(record.id in holding)
        # The API gives no id for the cache entry, which is the only other record with the marker.
        sightings["cache entry"].append(bool(holding - {r.id for r in marked.records.values()}))
        # The data file stays the one from before the erasure. Only the key file is made anew.
        back_up(services, keys=self._keys, only_tenant=self._admin.tenant.id)
        sightings["backup"] = [marked.marker in self._backup_text()]
        if self._is_embedded:
            with connect(services.database.url) as connection:
                Node(connection).checkpoint()
            needles = [needle for group in self._on_disk.values() for needle in group]
            found = searches.found_in_files(embedded.data_folder(services.settings.home), needles)
            for place, group in self._on_disk.items():
                sightings[place] = [any(needle in found for needle in group)]
        return sightings

    def _backup_text(self) -> str:
        return searches.readable_in_backup(self._data, self._keys, self._services.master_key)
