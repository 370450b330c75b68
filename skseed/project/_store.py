"""The project file: one SQLite database, changed only by whole transactions."""

import errno
import json
import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import pandas as pd

from skseed.project._items import Columns, Items
from skseed.project._names import tidy

FORMAT_VERSION = 1
APPLICATION_ID = int.from_bytes(b"sksd")
#: How long to wait for another command to finish writing.
WAIT_SECONDS = 60.0

_SCHEMA = (
    "CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL)",
    "CREATE TABLE items (position INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE,"
    " text TEXT NOT NULL, cells TEXT NOT NULL)",
    "CREATE TABLE steps (step INTEGER PRIMARY KEY AUTOINCREMENT, origin TEXT NOT NULL,"
    " time TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP)",
    "CREATE TABLE answers (step INTEGER NOT NULL REFERENCES steps, position INTEGER NOT NULL"
    " REFERENCES items, label TEXT, PRIMARY KEY (step, position)) WITHOUT ROWID",
    "CREATE TABLE cache (name TEXT NOT NULL, key TEXT NOT NULL, part INTEGER NOT NULL,"
    " data BLOB NOT NULL, PRIMARY KEY (name, part))",
)

#: The label of each answered row by its position, None for a skip, oldest first.
Answers = dict[int, str | None]


class Transaction:
    """The tables, as one consistent state."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._run, self._run_many = connection.execute, connection.executemany

    def pragma(self, name: str) -> int:
        return self._run(f"PRAGMA {name}").fetchone()[0]

    def create(self, items: Items, random_state: int) -> None:
        self._run(f"PRAGMA application_id = {APPLICATION_ID}")
        self._run(f"PRAGMA user_version = {FORMAT_VERSION}")
        for statement in _SCHEMA:
            self._run(statement)
        settings = {"columns": items.columns._asdict(), "random_state": random_state}
        pairs = [(name, json.dumps(value)) for name, value in settings.items()]
        self._run_many("INSERT INTO settings VALUES (?, ?)", pairs)
        others = items.table[_other_columns(items.columns)].to_numpy().tolist()
        cells = map(json.JSONEncoder(ensure_ascii=False).encode, others)
        rows = zip(range(len(others)), items.ids, items.texts, cells, strict=True)
        self._run_many("INSERT INTO items VALUES (?, ?, ?, ?)", rows)
        self.add_step({i: label for i, label in enumerate(items.labels) if label}, "init")

    def setting(self, name: str) -> Any:
        found = self._run("SELECT value FROM settings WHERE name = ?", [name])
        return json.loads(found.fetchone()[0])

    def columns(self) -> Columns:
        return Columns(**self.setting("columns"))

    def size(self) -> int:
        return self._run("SELECT max(position) + 1 FROM items").fetchone()[0]

    def column(self, name: str) -> list[str]:
        return [cell for (cell,) in self._run(f"SELECT {name} FROM items ORDER BY position")]

    def item(self, position: int) -> tuple[str, str]:
        """Return a row's id and text."""
        return self._run("SELECT id, text FROM items WHERE position = ?", [position]).fetchone()

    def position(self, id: str) -> int | None:
        found = self._run("SELECT position FROM items WHERE id = ?", [id]).fetchone()
        return found[0] if found else None

    def positions(self, ids: list[str]) -> list[int]:
        rows = []
        for id in ids:
            if (row := self.position(tidy(id))) is None:
                raise ValueError(f"The id {id!r} is not in the project.")
            rows.append(row)
        return rows

    def table(self) -> pd.DataFrame:
        """Return the table that the project was made from."""
        columns = self.columns()
        cells = [json.loads(row) for row in self.column("cells")]
        table = pd.DataFrame(cells, columns=_other_columns(columns), dtype=object)
        if len(columns.text) == 1:
            table[columns.text[0]] = pd.Series(self.column("text"), dtype=object)
        return table[columns.names]

    def answers(self) -> Answers:
        # A file may be sorted by class, so the answers of one step come in a scrambled order.
        order = "step, position * 2654435761 % 4294967296"
        return dict(self._run(f"SELECT position, label FROM answers ORDER BY {order}"))

    def add_step(self, answers: Answers, origin: str) -> int | None:
        """Store answers that are undone together, and return the number of that step."""
        if not answers:
            return None
        step = self._run("INSERT INTO steps (origin) VALUES (?)", [origin]).lastrowid
        rows = [(step, *answer) for answer in answers.items()]
        self._run_many("INSERT INTO answers VALUES (?, ?, ?)", rows)
        return step

    def steps(self) -> dict[int, str]:
        """Return the origin of each step that can be undone, oldest first."""
        return dict(self._run("SELECT step, origin FROM steps WHERE origin != 'init' ORDER BY 1"))

    def remove_step(self, step: int) -> Answers:
        removed = dict(self._run("SELECT position, label FROM answers WHERE step = ?", [step]))
        self._run("DELETE FROM answers WHERE step = ?", [step])
        self._run("DELETE FROM steps WHERE step = ?", [step])
        return removed

    def cached(self, name: str, key: str) -> Iterator[bytes]:
        """Yield the parts stored under `name`, if they were stored with this `key`."""
        query = "SELECT data FROM cache WHERE name = ? AND key = ? ORDER BY part"
        return (data for (data,) in self._run(query, [name, key]))

    def cache(self, name: str, key: str, parts: Iterable[Any]) -> None:
        self._run("DELETE FROM cache WHERE name = ?", [name])
        rows = ((name, key, number, data) for number, data in enumerate(parts))
        self._run_many("INSERT INTO cache VALUES (?, ?, ?, ?)", rows)


def _other_columns(columns: Columns) -> list[str]:
    """Leave out the column that the text is a copy of."""
    return [name for name in columns.names if [name] != columns.text]


class Store:
    """A project file. It is open only during a transaction, so nothing has to be closed."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).absolute()
        self.name = os.fspath(path)

    def check_format(self) -> None:
        if not self.path.is_file():
            raise FileNotFoundError(
                errno.ENOENT, "No such project; skseed init makes one", self.name
            )
        with self.reading() as tables:
            owner, version = tables.pragma("application_id"), tables.pragma("user_version")
        if not self.path.stat().st_size:
            raise ValueError(f"{self.name} is empty: skseed init did not finish. Run it again.")
        if owner != APPLICATION_ID:
            raise self._foreign()
        if version > FORMAT_VERSION:
            raise ValueError(
                f"{self.name} has format version {version}, and this skseed reads up to "
                f"{FORMAT_VERSION}. Upgrade skseed."
            )

    def check_vacant(self) -> None:
        """Raise unless a project can be made here."""
        if not self.path.parent.is_dir():
            raise FileNotFoundError(errno.ENOENT, "There is no such folder", str(self.path.parent))
        if self.path.exists():
            # Reading rolls back what a killed init left, and then the file is empty.
            with suppress(ValueError):
                self.check_format()
            if self.path.stat().st_size:
                raise self._taken()

    @contextmanager
    def creating(self) -> Iterator[Transaction]:
        try:
            with self._transaction("rwc", "BEGIN IMMEDIATE") as tables:
                if self.path.stat().st_size:
                    raise self._taken()
                yield tables
        except (FileExistsError, TimeoutError):  # the file is another command's
            raise
        except BaseException:
            with suppress(OSError):
                self.check_vacant()
                self.path.unlink()
            raise

    def reading(self) -> AbstractContextManager[Transaction]:
        return self._transaction("rw", "BEGIN")

    def writing(self) -> AbstractContextManager[Transaction]:
        return self._transaction("rw", "BEGIN IMMEDIATE")

    def answers(self) -> Answers:
        with self.reading() as tables:
            return tables.answers()

    def keep(self, name: str, key: str, parts: Iterable[Any]) -> None:
        """Cache what can be computed again. A full disk or a read-only file only costs time."""
        with suppress(OSError), self.writing() as tables:
            tables.cache(name, key, parts)

    @contextmanager
    def _transaction(self, mode: str, begin: str) -> Iterator[Transaction]:
        address = f"{self.path.as_uri()}?mode={mode}"
        try:
            connection = sqlite3.connect(address, WAIT_SECONDS, isolation_level=None, uri=True)
            with closing(connection):  # which rolls back whatever was not committed
                connection.execute("PRAGMA page_size = 16384")
                # A commit deletes the journal, and EXTRA waits until that too is on disk.
                connection.execute("PRAGMA synchronous = EXTRA")
                connection.execute(begin)
                yield Transaction(connection)
                connection.execute("COMMIT")
        except sqlite3.DatabaseError as error:
            raise self._explained(error) from error

    def _explained(self, error: sqlite3.DatabaseError) -> Exception:
        match getattr(error, "sqlite_errorcode", 0) & 0xFF:
            case sqlite3.SQLITE_NOTADB:
                return self._foreign()
            case sqlite3.SQLITE_BUSY:
                return TimeoutError(f"{self.name} is locked by another program. Try again later.")
            case sqlite3.SQLITE_FULL | sqlite3.SQLITE_IOERR:
                return OSError(
                    f"{self.name} was left as it was: {error}. Free some disk space and try again."
                )
            case sqlite3.SQLITE_READONLY | sqlite3.SQLITE_CANTOPEN:
                return PermissionError(
                    f"{self.name}: {error}. Check the permissions of the file and its folder, "
                    "and that the disk has room."
                )
        return ValueError(f"{self.name} is damaged ({error}). Restore it from a copy.")

    def _foreign(self) -> ValueError:
        return ValueError(f"{self.name} is not a skseed project. The project's name comes first.")

    def _taken(self) -> FileExistsError:
        return FileExistsError(f"{self.name} already exists. Give the new project another name.")
