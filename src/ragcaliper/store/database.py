"""The connection to SQLite or PostgreSQL, with the schema brought up to date."""

import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from importlib import import_module
from pathlib import Path
from typing import Any, TypeVar

import sqlalchemy as sa
from sqlalchemy.exc import ArgumentError, DBAPIError

from ragcaliper.errors import StoreError
from ragcaliper.language import tr
from ragcaliper.store import schema_monitor  # noqa: F401  (its tables join `metadata`)
from ragcaliper.store.schema import REVISION, metadata

T = TypeVar("T")
Values = Mapping[str, Any] | Sequence[Mapping[str, Any]] | None

FOLDER = Path(".ragcaliper")
_WAIT_FOR_LOCK_MS = 30_000
_SCHEMA_LOCK = 0x52_41_47  # any number, as long as every process uses the same one

_version = sa.Table(
    "alembic_version", sa.MetaData(), sa.Column("version_num", sa.String(32), primary_key=True)
)


class Database:
    """`rows`, `column`, `value` and `change` each run one statement, in a transaction of its own."""

    def __init__(self, url: str | None) -> None:
        self._engine = _engine_for(url or _default_url())
        self.kind = self._engine.dialect.name
        with self.transaction() as connection:
            if _revision(connection) != REVISION:
                self._upgrade(connection)

    @property
    def place(self) -> str:
        """Where it is, without a password."""
        url = self._engine.url
        return str(url.database) if self.kind == "sqlite" else str(url.set(query={}))

    @contextmanager
    def transaction(self) -> Iterator[sa.Connection]:
        try:
            with self._engine.begin() as connection:
                yield connection
        except (DBAPIError, sa.exc.TimeoutError) as error:  # the second when every connection is waiting
            cause = getattr(error, "orig", tr("all its connections are busy", "所有连接都在忙"))
            raise StoreError(
                tr(
                    f"Cannot use the database at {self.place}: {cause}. RAGCALIPER_DB can name another.",
                    f"无法使用数据库 {self.place}：{cause}。可用 RAGCALIPER_DB 指定其他数据库。",
                )
            ) from None

    def rows(self, query: sa.Executable) -> Sequence[Any]:
        with self.transaction() as connection:
            return connection.execute(query).all()

    def column(self, query: sa.Select[T]) -> list[T]:
        with self.transaction() as connection:
            return list(connection.scalars(query))

    def value(self, query: sa.Select[T], values: Mapping[str, Any] | None = None) -> T | None:
        with self.transaction() as connection:
            return connection.scalar(query, values)

    def change(self, statement: sa.Executable, values: Values = None) -> int:
        """How many rows an update or a delete has met. An empty list of `values` changes nothing."""
        if values == []:
            return 0
        with self.transaction() as connection:
            return connection.execute(statement, values).rowcount

    def insert_new(self, table: sa.Table) -> sa.Insert:
        """An insert that passes over rows whose key is there already."""
        statement: sa.Insert = self._insert(table).on_conflict_do_nothing()
        return statement

    def upsert(self, table: sa.Table, *, add: Sequence[str] = (), replace: Sequence[str] = ()) -> sa.Insert:
        """An insert that, where the key is there already, adds to some columns and replaces others."""
        insert = self._insert(table)
        changes = {name: table.c[name] + insert.excluded[name] for name in add}
        changes |= {name: insert.excluded[name] for name in replace}
        statement: sa.Insert = insert.on_conflict_do_update(index_elements=table.primary_key, set_=changes)
        return statement

    def close(self) -> None:
        """Let go of the connections. A later use opens one again."""
        self._engine.dispose()

    def _insert(self, table: sa.Table) -> Any:
        return import_module(f"sqlalchemy.dialects.{self.kind}").insert(table)

    def _upgrade(self, connection: sa.Connection) -> None:
        if self.kind == "sqlite":
            connection.exec_driver_sql("BEGIN IMMEDIATE")
        else:
            connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_SCHEMA_LOCK)))
        if _revision(connection) is None:  # importing Alembic would double a small command's time
            metadata.create_all(connection, checkfirst=False)
            _version.create(connection)
            connection.execute(_version.insert().values(version_num=REVISION))
        elif not migrate(connection):
            raise StoreError(
                tr(
                    f"The database at {self.place} was written by a newer ragcaliper. Upgrade ragcaliper.",
                    f"数据库 {self.place} 由更新版本的 ragcaliper 写入，请升级 ragcaliper。",
                )
            )


def migrate(connection: sa.Connection) -> bool:
    """Run the migrations that are due. False if the database is at a revision that we do not know."""
    from alembic import command, config, util

    alembic = config.Config(attributes={"connection": connection})
    alembic.set_main_option("script_location", "ragcaliper.store:migrations")
    try:
        command.upgrade(alembic, "head")
    except util.CommandError:
        return False
    return True


def _revision(connection: sa.Connection) -> str | None:
    return connection.scalar(_version.select()) if sa.inspect(connection).has_table(_version.name) else None


def _default_url() -> sa.URL:
    try:
        FOLDER.mkdir(exist_ok=True)
        if not (ignore := FOLDER / ".gitignore").exists():
            ignore.write_text("*\n")
    except OSError as error:
        raise StoreError(
            tr(
                f"Cannot write {FOLDER.absolute()}: {error.strerror}. RAGCALIPER_DB can name another place.",
                f"无法在 {FOLDER.absolute()} 保存评测：{error.strerror}。可用 RAGCALIPER_DB 指定其他位置。",
            )
        ) from None
    return sa.URL.create("sqlite", database=str(FOLDER.absolute() / "runs.db"))


def _engine_for(address: str | sa.URL) -> sa.Engine:
    try:
        url = sa.make_url(address)
        if url.get_backend_name() not in ("sqlite", "postgresql"):
            raise ArgumentError
        outlives_restarts = url.get_backend_name() == "postgresql"
        engine = sa.create_engine(url, hide_parameters=True, pool_pre_ping=outlives_restarts)
    except (ArgumentError, ValueError):
        raise StoreError(
            tr(
                "RAGCALIPER_DB must be a URL such as sqlite:///runs.db or postgresql://user@host/name.",
                "RAGCALIPER_DB 应为 sqlite:///runs.db 或 postgresql://user@host/name 这样的 URL。",
            )
        ) from None
    except ImportError:
        install = 'pip install ".[postgres]"'
        raise StoreError(tr(f"PostgreSQL needs: {install}", f"使用 PostgreSQL 需先安装：{install}")) from None
    if engine.dialect.name == "sqlite":
        sa.event.listen(engine, "connect", _tune_sqlite)
    return engine


def _tune_sqlite(connection: sqlite3.Connection, _record: Any) -> None:
    connection.execute(f"PRAGMA busy_timeout = {_WAIT_FOR_LOCK_MS}")
    with suppress(sqlite3.OperationalError):  # another process is switching it, or the file is read-only
        connection.execute("PRAGMA journal_mode = WAL")
    for pragma in ("synchronous = NORMAL", "foreign_keys = ON", "secure_delete = ON"):
        connection.execute(f"PRAGMA {pragma}")
