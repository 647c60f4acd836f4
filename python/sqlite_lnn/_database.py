"""A private database in memory, whose tables come from data frames."""

import json
import re
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import apsw
import numpy as np
import pandas as pd

from ._extension import load

Options = Mapping[str, object]

# Python handles Ctrl-C only while it runs, so SQLite calls it after so many steps.
_STEPS = 50_000


class Database:
    def __init__(self) -> None:
        self._connection = apsw.Connection(":memory:")
        load(self._connection)
        self._connection.set_progress_handler(lambda: False, _STEPS)
        self._lock = threading.RLock()
        self._labels: dict[str, pd.Index] = {}

    def rows(self, sql: str, *arguments: Any) -> list[tuple[Any, ...]]:
        with self._lock:
            try:
                return self._connection.execute(sql, arguments).fetchall()
            except apsw.SQLError as error:
                raise ValueError(self._in_labels(str(error))) from None

    def value(self, function: str, *arguments: object) -> Any:
        return self.rows(f"SELECT {function}({_marks(len(arguments))})", *arguments)[0][0]

    def table(self, function: str, *arguments: object, options: Options) -> pd.DataFrame:
        """The rows of a table-valued function, but for its column of partitions."""
        columns = [name for (name,) in self.rows("SELECT name FROM pragma_table_info(?)", function)]
        given = [*arguments, *_texts(options)]
        rows = self.rows(f"SELECT * FROM {function}({_marks(len(given))})", *given)
        return pd.DataFrame(rows, columns=columns).drop(columns="partition")

    def batch(self, question: tuple[object, ...], points: bytes | str, labels: pd.Index) -> Any:
        with self._lock:
            self._labels["points"] = labels
            return self.value("lnn_batch", "sites", *question, points)

    def store(self, table: str, frame: pd.DataFrame) -> None:
        names = ", ".join('"{}"'.format(str(name).replace('"', '""')) for name in frame.columns)
        rows = zip(*(_plain(column) for _, column in frame.items()), strict=True)
        with self._lock, self._connection:
            self.rows(f"CREATE TABLE {table}({names})")
            self._labels[table] = frame.index
            insert = f"INSERT INTO {table} VALUES ({_marks(frame.shape[1])})"
            self._connection.executemany(insert, rows)

    def create(self, table: str, frame: pd.DataFrame, options: Options) -> Any:
        """Makes a dataset, and returns its options with their defaults resolved."""
        self.store(table, frame)
        self.value("lnn_create", table, *_texts(options))
        return json.loads(self.rows("SELECT options FROM lnn_info WHERE name = ?", table)[0][0])

    def defaults(self, frame: pd.DataFrame, options: Options) -> Any:
        """The options that a dataset would find in the frame's column names."""
        names = frame.columns.map(str)
        with self.briefly():
            empty = pd.DataFrame(columns=names[~names.str.lower().duplicated()])
            return self.create("frame", empty, {"id": "rowid", **options})

    @contextmanager
    def briefly(self) -> Iterator[None]:
        """Undoes the tables and datasets that are made meanwhile, and keeps other threads out."""
        with self._lock:
            self.rows("SAVEPOINT brief")
            try:
                yield
            finally:
                # An interrupted write ends the transaction by itself.
                if self._connection.in_transaction:
                    self.rows("ROLLBACK TO brief; RELEASE brief")

    def _in_labels(self, message: str) -> str:
        def label(table: str, number: str) -> str:
            return f"{table}.loc[{self._labels[table][int(number) - 1 :][:1].tolist()[0]!r}]"

        message = re.sub(r"^(SQLError: )?lnn\w*: ", "", message)
        message = re.sub(r"^point (\d+)", lambda found: label("points", found[1]), message)
        tables = "|".join(self._labels)
        return re.sub(rf"row (\d+) of ({tables})\b", lambda at: label(at[2], at[1]), message)


def _marks(count: int) -> str:
    return ", ".join("?" * count)


def _texts(options: Options) -> list[str]:
    return [f"{key}={value}" for key, value in options.items() if value is not None]


def _plain(column: pd.Series) -> list[Any]:
    """A column's values as SQLite takes them. It reads text as numbers where it needs those."""
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
        return column.tolist()
    if pd.api.types.infer_dtype(column) not in ("boolean", "bytes", "floating", "integer"):
        column = column.astype(str).mask(column.isna())
    elif column.dtype == object and pd.api.types.infer_dtype(column) != "bytes":
        column = column.convert_dtypes()
    return column.astype(object).where(column.notna(), None).tolist()
