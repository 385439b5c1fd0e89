"""The SQL store in PostgreSQL's dialect. It prepares no statement and sets nothing on a session, to suit poolers."""

from __future__ import annotations

import math
import os
import time
import weakref
from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from threading import Lock
from typing import Any

import psycopg
from psycopg import errors
from psycopg.conninfo import conninfo_to_dict
from psycopg.pq import TransactionStatus
from psycopg.rows import tuple_row
from psycopg_pool import ConnectionPool, PoolTimeout

from saa_graph.checkpoint.log.store import FORMAT_VERSION
from saa_graph.checkpoint.savers.address import Address, bad_source, bad_url
from saa_graph.checkpoint.savers.checks import checked_timeout
from saa_graph.checkpoint.savers.connections import POOL_SIZE, FactoryConnections, SingleConnection, inherited
from saa_graph.checkpoint.savers.encoding import digest
from saa_graph.checkpoint.savers.sql_store import Row, Session, SqlStore, open_transaction

SCHEMES = ("postgresql", "postgres")

_SCHEMA = """
CREATE TABLE IF NOT EXISTS {prefix}records (
    thread bytea NOT NULL,
    seq bigint NOT NULL,
    lane bytea NOT NULL,
    superseded boolean NOT NULL,
    namespace bytea NOT NULL,
    id bytea NOT NULL,
    body bytea NOT NULL,
    PRIMARY KEY (thread, seq)
);
CREATE INDEX IF NOT EXISTS {prefix}records_by_lane ON {prefix}records (lane, seq);
CREATE TABLE IF NOT EXISTS {prefix}format (version integer PRIMARY KEY);
INSERT INTO {prefix}format VALUES ({version}) ON CONFLICT DO NOTHING
"""


class PostgresStore(SqlStore):
    def __init__(self, source: object, prefix: str, create_tables: bool, timeout: float) -> None:
        self._timeout = checked_timeout(timeout)
        self._connections: _OwnPool | _UserPool | SingleConnection | FactoryConnections
        address = Address.of_object(source)
        if isinstance(source, str):
            address, settings = _parse(source)
            self._connections = _OwnPool(settings, self._timeout)
        elif isinstance(source, ConnectionPool):
            self._connections = _UserPool(source, self._timeout)
        elif isinstance(source, psycopg.Connection):
            self._connections = SingleConnection(source)
        elif callable(source):
            self._connections = FactoryConnections(source, self._timeout)
        else:
            raise bad_source("PostgresSaver", source, "a sync psycopg pool or connection, or a connection factory")
        super().__init__(address, prefix, create_tables)

    @contextmanager
    def _session(self) -> Iterator[Session]:
        with self._connections.connection() as connection, ExitStack() as loan:
            if not isinstance(connection, psycopg.Connection):
                raise bad_source("PostgresSaver", connection, "or a factory of sync psycopg connections")
            if connection.pgconn.transaction_status in (TransactionStatus.INTRANS, TransactionStatus.INERROR):
                raise open_transaction("PostgresSaver")
            if not connection.autocommit:
                connection.autocommit = True
                loan.callback(_restore_manual_commit, connection)
            yield _Session(connection, loan, self._timeout)

    def _create_tables(self, session: Session) -> None:
        session.begin()
        # IF NOT EXISTS alone fails when two sessions race.
        session.query("SELECT pg_advisory_xact_lock(%s)", int.from_bytes(digest(self._table)[:7]))
        for statement in _SCHEMA.format(prefix=self._prefix, version=FORMAT_VERSION).split(";"):
            session.query(statement)

    def _is_missing_table(self, error: Exception) -> bool:
        return isinstance(error, errors.UndefinedTable)

    def _is_transient(self, error: Exception) -> bool:
        if not isinstance(error, psycopg.OperationalError) or isinstance(error, PoolTimeout | errors.ConnectionTimeout):
            return False
        if error.pgconn is not None:  # A new connection was refused.
            return False
        # No code: the connection is gone. 08: connection; 40: deadlock or serialization; 57P: ended by the server.
        return error.sqlstate is None or error.sqlstate.startswith(("08", "40", "57P"))

    def _reason(self, error: Exception) -> str:
        return (error.diag.message_primary if isinstance(error, psycopg.Error) else None) or str(error)

    def _disconnect(self) -> None:
        self._connections.close()


class _Session(Session):
    def __init__(self, connection: psycopg.Connection[Any], loan: ExitStack, timeout: float) -> None:
        self._connection = connection
        self._loan = loan
        self._timeout = timeout
        self._cursor = psycopg.Cursor(connection, row_factory=tuple_row)

    def query(self, statement: str, *values: object) -> Sequence[Row]:
        cursor = self._cursor.execute(statement, values, prepare=False, binary=True)
        return cursor.fetchall() if cursor.rownumber is not None else ()

    def insert(self, statement: str, *values: object) -> bool:
        try:
            return self._cursor.execute(statement, values, prepare=False).rowcount > 0
        except errors.UniqueViolation:  # ON CONFLICT DO NOTHING could add one row of two.
            return False

    def insert_many(self, statement: str, rows: Sequence[Row]) -> None:
        for row in rows:  # executemany would prepare the statement.
            self._cursor.execute(statement, row, prepare=False)

    def begin(self) -> None:
        self._loan.enter_context(self._connection.transaction())
        # A client that freezes now must not hold the thread's lock for ever.
        self.query(f"SET LOCAL idle_in_transaction_session_timeout = {math.ceil(self._timeout * 1000)}")


class _UserPool:
    def __init__(self, pool: ConnectionPool[Any], timeout: float) -> None:
        self._pool = pool
        self._timeout = timeout
        self._pid = os.getpid()

    @contextmanager
    def connection(self) -> Iterator[psycopg.Connection[Any]]:
        if self._pid != os.getpid():
            raise inherited("pool")
        try:
            with self._pool.connection(self._timeout) as connection:
                yield connection
        except psycopg.OperationalError:
            self._pool.check()  # The pool's other connections have probably died too.
            raise

    def close(self) -> None:
        pass


class _OwnPool:
    """A pool that opens on first use, and afresh after a fork or a lost connection."""

    def __init__(self, settings: dict[str, Any], timeout: float) -> None:
        self._settings = {"connect_timeout": math.ceil(timeout), **settings, "autocommit": True}
        self._timeout = timeout
        self._pools_by_pid: dict[int, ConnectionPool[Any]] = {}
        self._locks_by_pid: dict[int, Lock] = {}
        weakref.finalize(self, _close_pool, self._pools_by_pid)

    @contextmanager
    def connection(self) -> Iterator[psycopg.Connection[Any]]:
        pool = self._pools_by_pid.get(os.getpid()) or self._open()
        lost = True
        try:
            with pool.connection() as connection:
                connection.patience = self._timeout
                try:
                    yield connection
                finally:
                    lost = connection.closed
        finally:
            # The pool's other connections have probably died too, and would be renewed only after a backoff.
            if lost and self._pools_by_pid.get(os.getpid()) is pool:
                self.close()

    def _open(self) -> ConnectionPool[Any]:
        opening = self._locks_by_pid.setdefault(os.getpid(), Lock())
        if not opening.acquire(timeout=self._timeout):
            raise TimeoutError(f"no connection within {self._timeout} seconds")
        try:
            if (pool := self._pools_by_pid.get(os.getpid())) is None:
                # A pool that cannot connect only times out. Connecting directly fails at once, and says why.
                psycopg.connect(**self._settings).close()
                pool = self._pools_by_pid[os.getpid()] = ConnectionPool(
                    connection_class=_WatchedConnection,
                    kwargs=self._settings,
                    min_size=1,
                    max_size=POOL_SIZE,
                    timeout=self._timeout,
                    num_workers=1,
                    open=True,
                )
            return pool
        finally:
            opening.release()

    def close(self) -> None:
        _close_pool(self._pools_by_pid)


class _WatchedConnection(psycopg.Connection[Any]):
    """A connection that times out when the server stops answering. libpq has no such timeout."""

    patience = math.inf

    def wait(self, gen: Generator[Any, Any, Any], *args: Any, **kwargs: Any) -> Any:
        return super().wait(self._watched(gen), *args, **kwargs)

    def _watched(self, steps: Generator[Any, Any, Any]) -> Generator[Any, Any, Any]:
        heard = time.monotonic()
        try:
            wanted = next(steps)
            while True:
                ready = yield wanted
                if ready:
                    heard = time.monotonic()
                elif time.monotonic() - heard > self.patience:
                    self.pgconn.finish()
                    raise TimeoutError(f"no reply within {self.patience} seconds")
                wanted = steps.send(ready)
        except StopIteration as done:
            return done.value


def _close_pool(pools_by_pid: dict[int, ConnectionPool[Any]]) -> None:
    """Closes the pool, unless it was inherited from a parent process, which still uses its connections."""
    if pool := pools_by_pid.pop(os.getpid(), None):
        pool.close(timeout=1)


def _restore_manual_commit(connection: psycopg.Connection[Any]) -> None:
    with suppress(psycopg.Error):
        connection.autocommit = False


def _parse(text: str) -> tuple[Address, dict[str, Any]]:
    address = Address.of_url("PostgresSaver", text, SCHEMES) if "://" in text or "=" not in text else None
    with suppress(psycopg.Error, ValueError):
        settings = conninfo_to_dict(text)
        shown = " ".join(f"{name}={settings[name]}" for name in ("host", "port", "dbname") if name in settings)
        secrets = tuple(str(value) for name, value in settings.items() if "password" in name)
        return address or Address(shown or "PostgreSQL", secrets), settings
    raise bad_url("PostgresSaver")
