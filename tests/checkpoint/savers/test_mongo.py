"""What is particular to MongoSaver's URL."""

import pytest

from saa_graph.checkpoint.savers import MongoSaver
from tests import servers
from tests.checkpoint.savers.backends import add, new_prefix
from tests.checkpoint.savers.relay import Relay


@pytest.mark.parametrize("is_client", [False, True], ids=["url", "client"])
def test_the_users_write_timeout_reaches_the_server(mongo_url, closing, is_client):
    relay = closing(Relay(mongo_url))
    url = f"{relay.url}&wtimeoutMS=1234"
    source = closing(servers.driver("pymongo").MongoClient(url)) if is_client else url
    add(closing(MongoSaver(source, prefix=new_prefix()))._store, "t", "", body=b"marker")
    (write,) = (request for request in relay.requests if b"marker" in request)
    assert b"wtimeout\0" + (1234).to_bytes(4, "little") in write


def test_an_option_may_hold_an_at_sign(mongo_url, closing):
    relay = closing(Relay(mongo_url))
    saver = closing(MongoSaver(f"{relay.url}&appName=@account@", prefix=new_prefix()))
    assert saver.list_threads() == []
    assert b"@account@" in b"".join(relay.requests)
    assert "s3cret" not in repr(saver)
