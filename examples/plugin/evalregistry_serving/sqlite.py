"""Reads a table of an SQLite file."""

import contextlib
import sqlite3

import evalregistry as er

ROWS = 50_000


class SQLite(er.Adapter):
    name = "sqlite"
    suffixes = (".sqlite", ".db")

    def read(self, source):
        path = source.data
        address = f"{path.resolve().as_uri()}?mode=ro"
        try:
            with contextlib.closing(sqlite3.connect(address, uri=True)) as database:
                cursor = database.execute(f"SELECT * FROM {_table(database, path)}")
                names = [column[0] for column in cursor.description]
                while rows := cursor.fetchmany(ROWS):
                    yield dict(zip(names, zip(*rows, strict=True), strict=True))
        except sqlite3.DatabaseError as error:
            raise er.InputError(f"Cannot read {path}: {error}. Check the file.") from None


def _table(database, path):
    query = "SELECT name FROM sqlite_master WHERE type IN ('table', 'view')"
    names = [name for (name,) in database.execute(query) if not name.startswith("sqlite_")]
    if len(names) != 1 and "requests" not in names:
        found = er.listing(names) or "none"
        raise er.InputError(f"{path} has the tables {found}. Name one, or a view, 'requests'.")
    name = names[0] if len(names) == 1 else "requests"
    return '"{}"'.format(name.replace('"', '""'))
