"""Run SQL in a transaction, and watch what the service sends to Postgres."""

import re
from contextlib import contextmanager
from unittest.mock import patch

import psycopg

from memory_api.db.pipeline import Pipeline
from memory_api.store.growth import Growth
from memory_api.store.sql import Query

# How many of these are needed depends on which statements a connection has met before.
_SETTING = re.compile(r"BEGIN|COMMIT|SET LOCAL|SELECT WHERE concat\(\s*set_config")


def run_in(tx, sql, params=None):
    return Query(sql).run(tx, **params or {})


@contextmanager
def round_trips():
    """Gives a list with an item for each: its statements, less those that begin, set and end."""
    trips, waiting = [], []
    wait, queue, execute = psycopg.Connection.wait, Pipeline.queue, psycopg.Cursor.execute

    def sending(*given, **named):
        trips.append([sql for sql in waiting if not _SETTING.match(sql)])
        waiting.clear()
        return wait(*given, **named)

    def noting(method):
        def noted(self, sql, *given, **named):
            waiting.append(" ".join(str(sql).split()))
            return method(self, sql, *given, **named)

        return noted

    with (
        patch.object(psycopg.Connection, "wait", sending),
        # It is made about once a second, by whichever request comes then.
        patch.object(Growth, "_is_check_due", lambda _: False),
        patch.object(Pipeline, "queue", noting(queue)),
        patch.object(psycopg.Cursor, "execute", noting(execute)),
    ):
        yield trips
