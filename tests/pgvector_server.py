"""A real PostgreSQL with the pgvector extension, which Debian's own server lacks."""

import os
from contextlib import ExitStack, contextmanager
from pathlib import Path
from unittest.mock import patch

from tests import servers

_PROGRAMS = Path(__file__).parent.parent / ".tools" / "pgvector" / "bin"


@contextmanager
def pgvector():
    if not (_PROGRAMS / "initdb").exists():
        servers.unavailable("pgvector")
    with ExitStack() as stack:
        with patch.dict(os.environ, PATH=f"{_PROGRAMS}{os.pathsep}{os.environ.get('PATH', '')}"):
            url = stack.enter_context(servers.postgres())
        yield url
