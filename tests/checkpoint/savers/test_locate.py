"""`saver_from_url`."""

import pytest

from saa_graph.checkpoint.savers import FileSystemSaver, SqliteSaver, saver_from_url
from saa_graph.errors import CheckpointStoreException, GraphStateException
from tests.checkpoint.savers.backends import SAVERS, add


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_an_existing_store_is_recognised(place, store, closing):
    add(store, "t", "")
    found = closing(saver_from_url(place.location, prefix=place.prefix, create=False))
    assert (type(found), found.list_threads()) == (SAVERS[place.kind], ["t"])


@pytest.mark.parametrize(
    ("location", "kind", "name"),
    [
        ("runs.db", SqliteSaver, "runs.db"),
        ("runs.SQLITE3", SqliteSaver, "runs.SQLITE3"),
        ("sqlite:///runs", SqliteSaver, "runs"),
        ("sqlite:///{folder}/runs", SqliteSaver, "runs"),
        ("runs", FileSystemSaver, "runs"),
    ],
)
def test_a_new_path_is_made_only_if_allowed(tmp_path, closing, location, kind, name):
    location = location.format(folder=tmp_path)
    with pytest.raises(CheckpointStoreException, match="no checkpoint store"):
        saver_from_url(location, create=False)
    assert list(tmp_path.iterdir()) == []
    saver = closing(saver_from_url(location))
    assert (type(saver), saver.list_threads()) == (kind, [])
    assert (tmp_path / name).exists()


@pytest.mark.parametrize(
    ("url", "advice"),
    [("postgress://me:hunter2@127.0.0.1/db", "Did you mean 'postgres'"), ("sqlite://runs.db", "sqlite:///path")],
)
def test_an_unknown_scheme_is_refused(url, advice):
    with pytest.raises(GraphStateException, match=advice) as caught:
        saver_from_url(url)
    assert "hunter2" not in str(caught.value)
