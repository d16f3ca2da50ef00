"""Plain reads and writes by column name, through sqlite-utils' tables.

A write here costs some ten times the CPU of a bare statement, so what runs for every message is written as SQL.
"""

import json
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

import sqlite_utils.db

from bridge.database.connection import Database, R, columns_of


@dataclass
class Tables:
    """A group of tables, and the only code that writes them."""

    _db: Database


@dataclass(frozen=True, slots=True)
class SqlTable:
    """Declares a table in a `Tables` class. Read from an instance, it is all of that table's rows."""

    name: str
    json_columns: Collection[str] = ()

    def __get__(self, group: Tables, _: type) -> "Selection":
        return Selection(group._db, self)


class _MigratedTable(sqlite_utils.db.Table):
    def exists(self) -> bool:
        """Otherwise every call lists the schema, and a table that has gone reads as empty or is made anew."""
        return True


@dataclass(frozen=True, slots=True)
class Selection:
    _db: Database
    _table: SqlTable
    _condition: str = "TRUE"
    _params: tuple[object, ...] = ()

    def where(self, *condition: Any, **equal: object) -> "Selection":
        """Takes SQL followed by its parameters, the values of columns, or both."""
        terms = [self._condition, *(f"({sql})" for sql in condition[:1]), *(f"{column} = ?" for column in equal)]
        return Selection(self._db, self._table, " AND ".join(terms), (*self._params, *condition[1:], *equal.values()))

    def rows(self, *columns: str, order_by: str | None = None, limit: int | None = None) -> list[dict[str, Any]]:
        with self._db.locked() as db:
            table = _MigratedTable(db, self._table.name)
            rows = list(table.rows_where(self._condition, self._params, order_by, ", ".join(columns), limit))
        return [self._converted(row, json.loads) for row in rows]

    def all(self, record: type[R], order_by: str | None = None, limit: int | None = None) -> list[R]:
        return [record(**row) for row in self.rows(columns_of(record), order_by=order_by, limit=limit)]

    def first(self, record: type[R]) -> R | None:
        return next(iter(self.all(record, limit=1)), None)

    def column(self, name: str, order_by: str | None = None) -> list[Any]:
        return [row[name] for row in self.rows(name, order_by=order_by)]

    def value(self, column: str) -> Any:
        return next(iter(self.column(column)), None)

    def mapping(self, key: str, value: str, order_by: str | None = None) -> dict[Any, Any]:
        return {row[key]: row[value] for row in self.rows(key, value, order_by=order_by)}

    def count(self) -> int:
        with self._db.locked() as db:
            return _MigratedTable(db, self._table.name).count_where(self._condition, self._params)

    def insert(self, **columns: object) -> int:
        """Returns the row's id, where the table has them."""
        with self._db.locked() as db:
            table = _MigratedTable(db, self._table.name)
            return table.insert(self._converted(columns, json.dumps)).last_rowid or 0

    def replace(self, **columns: object) -> None:
        with self._db.locked() as db:
            _MigratedTable(db, self._table.name).insert(self._converted(columns, json.dumps), replace=True)

    def update(self, **columns: object) -> bool:
        """False if no row was selected. sqlite-utils' own takes only a primary key, and fails if that is gone."""
        changes = ", ".join(f"{column} = ?" for column in columns)
        sql = f"UPDATE {self._table.name} SET {changes} WHERE {self._condition}"
        with self._db.locked() as db:
            return db.execute(sql, (*self._converted(columns, json.dumps).values(), *self._params)).rowcount > 0

    def delete(self) -> None:
        with self._db.locked() as db:
            _MigratedTable(db, self._table.name).delete_where(self._condition, self._params)

    def delete_at_most(self, limit: int) -> int:
        """Returns how many went."""
        some = f"SELECT rowid FROM {self._table.name} WHERE {self._condition} LIMIT {limit}"
        return len(self._db.rows(f"DELETE FROM {self._table.name} WHERE rowid IN ({some}) RETURNING 1", *self._params))

    def _converted(self, row: dict[str, Any], convert: Callable[[Any], object]) -> dict[str, Any]:
        return row | {name: convert(row[name]) for name in self._table.json_columns if row.get(name) is not None}
