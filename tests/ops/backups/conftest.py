import shutil
from contextlib import contextmanager
from itertools import count

import pytest

from memory_api.core.settings import Settings
from memory_api.ops.backups.restore import restore
from memory_api.ops.backups.write import back_up
from tests.harness.api import Api
from tests.harness.postgres import create_database, create_empty_database
from tests.harness.service import serving


class Site:
    """A running deployment, its backups, and new homes and databases to restore them into."""

    def __init__(self, service, folder, server_url):
        self.service, self.folder, self.server_url = service, folder, server_url
        self.admin = service.new_tenant()
        self.data, self.keys = folder / "backup.data", folder / "backup.keys"
        self._homes = count()

    def back_up(self, *kinds):
        files = {kind: getattr(self, kind) for kind in kinds or ("data", "keys")}
        back_up(self.service.services, **files)

    def new_home(self, *, ledger=False, database=create_empty_database):
        old, home = self.service.services.settings, self.folder / f"home-{next(self._homes)}"
        home.mkdir()
        shutil.copy(old.master_key_file, home)
        if ledger:
            shutil.copytree(old.ledger_folder, home / "ledger")
        return Settings(home=home, database_url=database(self.server_url))

    def restore(self, settings):
        return restore(settings, self.data, self.keys)

    @contextmanager
    def restored(self, settings=None):
        """Gives the report, the restored service and its admin."""
        settings = settings or self.new_home()
        report = self.restore(settings)
        with (
            serving(settings.home, settings.database_url) as service,
            Api(service.url, self.admin.key) as admin,
        ):
            yield report, service, admin


@pytest.fixture
def open_site(tmp_path, postgres):
    @contextmanager
    def opened(name="site", database=create_database):
        with serving(tmp_path / name / "home", database(postgres)) as service:
            site = Site(service, tmp_path / name, postgres)
            with site.admin:
                yield site

    return opened


@pytest.fixture
def site(open_site):
    with open_site() as opened:
        yield opened
