"""Where runs keep their checkpoints: a fresh SQLite file or PostgreSQL schema for each."""

import tempfile
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from benchmarks.work import Store


class Unavailable(Exception):
    """This machine lacks something that a measurement needs."""


class Places(ExitStack):
    """Hands out locations, and removes all that it made or started on exit. Files go under `TMPDIR`."""

    def __init__(self, postgres_url: str | None = None) -> None:
        super().__init__()
        self._postgres_url = postgres_url
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="saa-bench-")))

    @contextmanager
    def fresh(self, store: Store) -> Iterator[str]:
        """An empty location, for the length of the block."""
        if store == "postgres":
            with _schema(self._postgres()) as connection_string:
                yield connection_string
        else:
            with tempfile.TemporaryDirectory(dir=self.folder) as folder:
                yield str(Path(folder, "threads.db"))

    def _postgres(self) -> str:
        if self._postgres_url is None:
            import pytest

            from tests import servers

            try:
                self._postgres_url = self.enter_context(servers.postgres(syncs=True))
            except (pytest.skip.Exception, pytest.fail.Exception) as reason:
                raise Unavailable(f"no PostgreSQL: {reason}; or pass --postgres URL") from None
        return self._postgres_url


@contextmanager
def _schema(url: str) -> Iterator[str]:
    import psycopg
    from psycopg.conninfo import make_conninfo

    name = f"saa_bench_{uuid.uuid4().hex}"
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(f"CREATE SCHEMA {name}")
        try:
            yield make_conninfo(url, options=f"-c search_path={name}")
        finally:
            connection.execute(f"DROP SCHEMA {name} CASCADE")
