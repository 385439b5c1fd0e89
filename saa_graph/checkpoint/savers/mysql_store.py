"""The SQL store in the dialect of MySQL and MariaDB."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any
from urllib.parse import parse_qsl, unquote, unquote_to_bytes, urlsplit

import pymysql
from pymysql.constants import CR, ER
from pymysql.constants.SERVER_STATUS import SERVER_STATUS_AUTOCOMMIT, SERVER_STATUS_IN_TRANS
from pymysql.cursors import Cursor

from saa_graph.checkpoint.log.store import FORMAT_VERSION
from saa_graph.checkpoint.savers.address import Address, bad_source, bad_url
from saa_graph.checkpoint.savers.checks import checked_timeout
from saa_graph.checkpoint.savers.connections import FactoryConnections, SingleConnection
from saa_graph.checkpoint.savers.sql_store import Row, Session, SqlStore, open_transaction
from saa_graph.errors import CheckpointStoreException, GraphStateException, listed

SCHEMES = ("mysql", "mariadb")

_SCHEMA = """
CREATE TABLE IF NOT EXISTS {prefix}records (
    thread BINARY(16) NOT NULL,
    seq BIGINT NOT NULL,
    lane BINARY(16) NOT NULL,
    superseded BOOLEAN NOT NULL,
    namespace LONGBLOB NOT NULL,
    id LONGBLOB NOT NULL,
    body LONGBLOB NOT NULL,
    PRIMARY KEY (thread, seq),
    KEY by_lane (lane, seq)
) ENGINE = InnoDB;
CREATE TABLE IF NOT EXISTS {prefix}format (version INT PRIMARY KEY) ENGINE = InnoDB;
INSERT IGNORE INTO {prefix}format VALUES ({version})
"""
_TEXT_OPTIONS = ("unix_socket", "ssl_ca", "ssl_cert", "ssl_key", "ssl_key_password")
_FLAG_OPTIONS = ("ssl_disabled", "ssl_verify_cert", "ssl_verify_identity")
_FLAGS = {"true": True, "1": True, "false": False, "0": False}
_KILLED, _IDLE_TOO_LONG = 1927, 4031
_TRANSIENT = (CR.CR_SERVER_GONE_ERROR, CR.CR_SERVER_LOST, ER.LOCK_DEADLOCK, ER.CHECKREAD, _KILLED, _IDLE_TOO_LONG)
_SURELY_FITS = 512 * 1024


class MysqlStore(SqlStore):
    def __init__(self, source: object, prefix: str, create_tables: bool, timeout: float) -> None:
        timeout = checked_timeout(timeout)
        self._connections: SingleConnection | FactoryConnections
        address = Address.of_object(source)
        if isinstance(source, str):
            address = Address.of_url("MysqlSaver", source, SCHEMES)
            timeouts = dict.fromkeys(("connect_timeout", "read_timeout", "write_timeout"), timeout)
            connect = partial(pymysql.Connection, autocommit=True, **_settings(source), **timeouts)
            self._connections = FactoryConnections(connect, timeout)
        elif isinstance(source, pymysql.Connection):
            self._connections = SingleConnection(source)
        elif callable(source):
            self._connections = FactoryConnections(source, timeout)
        else:
            raise bad_source("MysqlSaver", source, "a PyMySQL connection, or a function that returns one")
        super().__init__(address, prefix, create_tables)

    @contextmanager
    def _session(self) -> Iterator[Session]:
        with self._connections.connection() as connection:
            if not getattr(connection, "open", True):
                connection.connect()
            status = getattr(connection, "server_status", 0)  # A pool's wrapper may not pass it on.
            if status & SERVER_STATUS_IN_TRANS:
                raise open_transaction("MysqlSaver")
            session = _Session(connection, in_transaction=not status & SERVER_STATUS_AUTOCOMMIT)
            try:
                yield session
                if session.in_transaction:
                    connection.commit()
            except BaseException:
                if session.in_transaction:
                    with suppress(pymysql.Error):
                        connection.rollback()
                raise

    def _create_tables(self, session: Session) -> None:
        for statement in _SCHEMA.format(prefix=self._prefix, version=FORMAT_VERSION).split(";"):
            session.query(statement)

    def _is_missing_table(self, error: Exception) -> bool:
        return _code(error) == ER.NO_SUCH_TABLE

    def _is_transient(self, error: Exception) -> bool:
        return _code(error) in _TRANSIENT and not isinstance(error.__context__, TimeoutError)

    def _disconnect(self) -> None:
        self._connections.close()


class _Session(Session):
    def __init__(self, connection: Any, *, in_transaction: bool) -> None:
        self._cursor: Cursor = connection.cursor(Cursor)
        self.in_transaction = in_transaction

    def query(self, statement: str, *values: object) -> Sequence[Row]:
        self._execute(statement, values)
        return self._cursor.fetchall()

    def insert(self, statement: str, *values: object) -> bool:
        try:
            return self._execute(statement, values) > 0
        except pymysql.IntegrityError as error:
            if _code(error) == ER.DUP_ENTRY:
                return False
            raise

    def insert_many(self, statement: str, rows: Sequence[Row]) -> None:
        for row in rows:
            self._execute(statement, row)

    def begin(self) -> None:
        self.in_transaction = True
        self._cursor.execute("BEGIN")

    def _execute(self, statement: str, values: Row) -> int:
        text = self._cursor.mogrify(statement, values)
        if len(text) > _SURELY_FITS:
            self._check_size(len(text.encode("utf-8", "surrogateescape")))
        return self._cursor.execute(text)

    def _check_size(self, size: int) -> None:
        """Refuses a record that exceeds `max_allowed_packet`. The server would hang up without saying why."""
        ((limit,),) = self.query("SELECT @@max_allowed_packet")
        if size + 1 >= limit:
            raise CheckpointStoreException(
                f"A checkpoint needs a statement of {size:,} bytes, and the server's max_allowed_packet is {limit:,}. "
                "Raise that setting, or keep large values out of the state."
            )


def _code(error: Exception) -> object:
    return error.args[0] if isinstance(error, pymysql.Error) and error.args else None


def _settings(url: str) -> dict[str, Any]:
    settings = None
    with suppress(ValueError):
        parts = urlsplit(url)
        settings = {
            "host": parts.hostname,
            "port": parts.port or 3306,
            "user": unquote(parts.username or "") or None,
            "password": unquote_to_bytes(parts.password or ""),
            "database": unquote(parts.path[1:]),
        }
    if settings is None:
        raise bad_url("MysqlSaver")
    if not settings["database"]:
        raise GraphStateException("MysqlSaver's URL names no database. End it with one: mysql://user@host/database.")
    for name, value in parse_qsl(parts.query):
        if name in _TEXT_OPTIONS:
            settings[name] = value
        elif name in _FLAG_OPTIONS and value.lower() in _FLAGS:
            settings[name] = _FLAGS[value.lower()]
        elif (name, value) != ("charset", "utf8mb4"):
            raise GraphStateException(
                f"MysqlSaver cannot use the option {name!r} in its URL. It takes {listed(_TEXT_OPTIONS)}, and true or "
                f"false for {listed(_FLAG_OPTIONS)}. For other settings, pass a connection factory."
            )
    return settings
