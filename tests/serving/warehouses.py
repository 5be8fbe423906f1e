"""Real DuckDB and PostgreSQL, behind one way to load a table and query it."""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.integration.support import free_port


class Warehouse:
    def __init__(self, dialect, connection, error, placeholder, types):
        self.dialect, self.connection, self.error = dialect, connection, error
        self._placeholder, self._types = placeholder, types

    def load(self, columns):
        """Columns are ``name: (Spark type, values)``. Values travel as text, which loses none."""
        kinds = [self._types.get(kind, kind) for kind, _ in columns.values()]
        names = ['"' + name.replace('"', '""') + '"' for name in columns]
        declared = ", ".join(f"{name} {kind}" for name, kind in zip(names, kinds, strict=True))
        self.connection.execute("DROP TABLE IF EXISTS scores")
        self.connection.execute(f"CREATE TABLE scores ({declared}, place integer)")
        lists = [[None if v is None else str(v) for v in values] for _, values in columns.values()]
        casts = [
            f"CAST(unnest(CAST({self._placeholder} AS text[])) AS {kind.split(' COLLATE')[0]})"
            for kind in [*kinds, "integer"]
        ]
        places = [str(place) for place in range(len(lists[0]))]
        self.connection.execute(f"INSERT INTO scores SELECT {', '.join(casts)}", [*lists, places])

    def run(self, query):
        cursor = self.connection.execute(f"SELECT * FROM (\n{query}\n) AS result ORDER BY place")
        names, rows = [column[0] for column in cursor.description], cursor.fetchall()
        return {name: [row[i] for row in rows] for i, name in enumerate(names) if name != "place"}

    def outputs(self, model, columns):
        self.load(columns)
        found = self.run(model.to_sql(dialect=self.dialect))
        assert list(found)[: len(columns)] == list(columns)
        return {name: values for name, values in found.items() if name not in columns}


@contextmanager
def duckdb():
    import duckdb

    with duckdb.connect(config={"threads": 1, "autoinstall_known_extensions": False}) as connection:
        connection.execute("SET TimeZone = 'Asia/Tokyo'")
        types = {"timestamp": "timestamptz", "timestamp_ntz": "timestamp"}
        types["caseless"] = "text COLLATE NOCASE"
        yield Warehouse("duckdb", connection, duckdb.Error, "?", types)


@contextmanager
def postgres():
    import psycopg

    found = [shutil.which("initdb"), *sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))]
    assert any(found), "Install PostgreSQL 13 or later, and put its initdb on PATH."
    programs = Path(next(filter(None, found))).resolve().parent
    port = free_port()
    # PostgreSQL refuses to run as root.
    user = "nobody" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            command = [programs / program, "-D", f"{folder}/data", *arguments]
            subprocess.run(command, check=True, user=user, cwd=folder, timeout=120)

        run("initdb", "--auth=trust", "--username=tester", "--encoding=UTF8", "--no-locale", "-N")
        options = f"-h 127.0.0.1 -p {port} -k {folder} -F"
        run("pg_ctl", "--wait", "--log", f"{folder}/log", "-o", options, "start")
        try:
            address = f"host=127.0.0.1 port={port} user=tester dbname=postgres"
            with psycopg.connect(address, autocommit=True, prepare_threshold=None) as connection:
                connection.execute("SET TimeZone = 'Asia/Tokyo'")
                connection.execute(
                    "CREATE COLLATION caseless "
                    "(provider = icu, locale = 'und-u-ks-level2', deterministic = false)"
                )
                types = {"string": "text", "double": "float8", "float": "real"}
                types |= {"timestamp": "timestamptz", "timestamp_ntz": "timestamp"}
                types["caseless"] = "text COLLATE caseless"
                yield Warehouse("postgres", connection, psycopg.Error, "%s", types)
        finally:
            run("pg_ctl", "--wait", "--mode=immediate", "stop")
