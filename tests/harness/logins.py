"""A database whose login is no superuser, as a managed Postgres gives."""

from uuid import uuid4

import psycopg
from psycopg.conninfo import make_conninfo


def database_of_plain_login(server_url):
    name = f"plain_{uuid4().hex}"
    with psycopg.connect(server_url, autocommit=True) as connection:
        connection.execute(f"CREATE ROLE {name} LOGIN PASSWORD '{name}'")
        connection.execute(f"CREATE DATABASE {name} OWNER {name}")
    with psycopg.connect(make_conninfo(server_url, dbname=name), autocommit=True) as connection:
        connection.execute("CREATE EXTENSION vector")
    return make_conninfo(server_url, dbname=name, user=name, password=name)
