"""Doubleread in a database of its own on the PostgreSQL server that DATABASE_URL names."""

import os
import secrets
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self
from urllib.parse import urlsplit

import psycopg
from psycopg.conninfo import conninfo_to_dict
from psycopg.sql import SQL, Identifier

from benchmarks.products.base import HOST
from benchmarks.products.doubleread import Doubleread

SERVER = os.environ.get("DATABASE_URL", "")


class DoublereadOnPostgres(Doubleread):
    title = "Doubleread, PostgreSQL"

    @classmethod
    def unavailable(cls) -> str | None:
        if urlsplit(SERVER).scheme not in ("postgres", "postgresql"):
            return "DATABASE_URL names no PostgreSQL server"
        host = str(conninfo_to_dict(SERVER).get("host", ""))
        if host not in (HOST, "localhost") and not host.startswith("/"):
            return f"the host in DATABASE_URL must be {HOST}, localhost or a socket's folder"
        return None

    @classmethod
    @contextmanager
    def fresh(cls) -> Iterator[Self]:
        with database() as url, super().fresh() as site:
            site.env |= {"DATABASE_URL": url, "REDIS_URL": os.environ.get("REDIS_URL", "")}
            yield site


@contextmanager
def database() -> Iterator[str]:
    """The URL of a new database, which is dropped afterwards."""
    name, server = f"doubleread_bench_{secrets.token_hex(4)}", urlsplit(SERVER)
    with psycopg.connect(SERVER, autocommit=True) as connection:
        for setting in ("fsync", "synchronous_commit"):
            if connection.execute("SELECT current_setting(%s)", [setting]).fetchone() == ("off",):
                print(f"Warning: PostgreSQL has {setting} off, which flatters its figures.", file=sys.stderr)
        connection.execute(SQL("CREATE DATABASE {}").format(Identifier(name)))
    try:
        yield f"{server.scheme}://{server.netloc}/{name}?{server.query}"
    finally:
        with psycopg.connect(SERVER, autocommit=True) as connection:
            connection.execute(SQL("DROP DATABASE {} WITH (FORCE)").format(Identifier(name)))
