"""A deployment of a test's own, to stop, dump and restore."""

import re
import subprocess
from contextlib import ExitStack

from memory_api.db import embedded
from tests.harness.api import Api
from tests.harness.citus import skip_on_citus
from tests.harness.examples import code_blocks
from tests.harness.postgres import create_database, create_empty_database
from tests.harness.service import Command, serving


class Deployment:
    """One home, whose database is dumped and restored with Postgres's own programs."""

    def __init__(self, home, postgres, **settings):
        self.home, self.postgres, self.settings = home, postgres, settings
        self._running = ExitStack()
        self.start(create_database(postgres))

    def start(self, database_url):
        self.stop()
        self.database_url = database_url
        self.service = self._running.enter_context(
            serving(self.home, database_url, **self.settings)
        )

    def stop(self):
        self._running.close()

    def dump(self, program="psql"):
        return program, self.service.dump(*(["--format=custom"] if program != "psql" else []))

    def load(self, dump, database_url, *options):
        program, data = dump
        command = [embedded.program(program), *options, "--dbname", database_url]
        loaded = subprocess.run(command, input=data, capture_output=True, check=False)
        assert (loaded.returncode, loaded.stderr) == (0, b"")

    def load_over(self, dump):
        """Into the database that is in use, as docs/how-to/backups.md says."""
        skip_on_citus(self.database_url, "a dump is loaded into a new database")
        self.service.sql(
            re.search("'(DROP TABLE .*)'", "".join(code_blocks("how-to/backups.md", "sh")))[1]
        )
        self.load(dump, self.database_url, "--clean", "--if-exists", "--single-transaction")

    def restore(self, dump):
        """Stop, restore into a new database, and start on that."""
        self.stop()
        database_url = create_empty_database(self.postgres)
        self.load(dump, database_url)
        self.start(database_url)

    def command(self, *arguments, **settings):
        return Command(self.home, self.database_url, **self.settings | settings).run(*arguments)

    def client(self, earlier):
        """The same key, on the server that runs now."""
        return self._running.enter_context(Api(self.service.url, earlier.key, earlier.tenant))
