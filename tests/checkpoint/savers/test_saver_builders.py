"""Java 1.1's builders of savers."""

from dataclasses import make_dataclass
from urllib.parse import urlsplit

import pytest

from saa_graph import (
    Checkpoint,
    CreateOption,
    FileSystemSaver,
    JacksonStateSerializer,
    MemorySaver,
    MongoSaver,
    MysqlSaver,
    PostgresSaver,
    RedisSaver,
    RunnableConfig,
    VersionedMemorySaver,
)
from saa_graph.errors import CheckpointStoreException, GraphStateException, SerializationException
from tests import servers
from tests.checkpoint.savers.backends import SAVERS, add, new_prefix, on
from tests.checkpoint.savers.test_own_clients import connect_mysql

CONFIG = RunnableConfig.builder().thread_id("t").build()


@pytest.fixture
def postgres(postgres_url, closing):
    """Makes builders for a new database, whose name needs quoting."""
    name = f"{new_prefix()} o'dd=://"
    closing(servers.driver("psycopg").connect(postgres_url, autocommit=True)).execute(f'CREATE DATABASE "{name}"')
    server = lambda: PostgresSaver.builder().host(servers.HOST).port(urlsplit(postgres_url).port)  # noqa: E731
    return lambda: server().user("tester").password(servers.PASSWORD).database(name)


@pytest.fixture
def mysql(mysql_url, closing):
    """Makes builders for a new database."""
    name = new_prefix()
    closing(connect_mysql(mysql_url)).cursor().execute(f"CREATE DATABASE {name}")
    return lambda: MysqlSaver.builder().dataSource(mysql_url.removesuffix("runs") + name)


@pytest.mark.parametrize("saver_class", [MemorySaver, VersionedMemorySaver])
def test_a_memory_saver(saver_class):
    assert type(saver_class.builder().build()) is saver_class


@on("files", "postgres", "mysql", "redis", "mongo")
def test_a_built_saver_uses_its_serializer(kind, place, request, closing):
    builder = {
        "files": lambda: FileSystemSaver.builder().targetFolder(place.location),
        "postgres": lambda: request.getfixturevalue("postgres")().createTables(True),
        "mysql": lambda: request.getfixturevalue("mysql")(),
        "redis": lambda: RedisSaver.builder().redisson(closing(servers.driver("redis").from_url(place.location))),
        "mongo": lambda: MongoSaver.builder().client(closing(servers.driver("pymongo").MongoClient(place.location))),
    }[kind]()
    order = make_dataclass("Order", [("number", int)])(7)
    checkpoint = Checkpoint.builder().node_id("a").next_node_id("b").state({"order": order}).build()
    with pytest.raises(SerializationException):
        closing(builder.build()).put(CONFIG, checkpoint)
    saver = closing(builder.stateSerializer(JacksonStateSerializer(types=[type(order)])).build())
    saver.put(CONFIG, checkpoint)
    assert (type(saver), saver.get(CONFIG).get().get_state()) == (SAVERS[kind], {"order": order})
    assert "s3cret" not in repr(saver)
    assert saver.clear(CONFIG)


@pytest.mark.parametrize("kind", ["postgres", "mysql"])
def test_tables_are_left_alone_created_or_replaced(kind, request, closing):
    builder = request.getfixturevalue(kind)
    if kind == "postgres":
        leave, create, replace = builder(), builder().createTables(True), builder().dropTablesFirst(True)
    else:
        leave, create = builder().createOption(CreateOption.CREATE_NONE), builder()
        replace = builder().createOption(CreateOption.CREATE_OR_REPLACE)
    with pytest.raises(CheckpointStoreException, match="no checkpoint tables"):
        closing(leave.build()).list_threads()
    add(closing(create.build())._store, "old", "")
    assert closing(create.build()).list_threads() == closing(leave.build()).list_threads() == ["old"]

    replaced = closing(replace.build())
    add(closing(leave.build())._store, "new", "")
    assert replaced.list_threads() == ["new"]


@pytest.mark.parametrize(
    ("builder", "advice"),
    [
        (FileSystemSaver.builder(), "target_folder"),
        (RedisSaver.builder().redisson(None), "redisson"),
        (MongoSaver.builder(), "client"),
        (MysqlSaver.builder(), "data_source"),
        (MysqlSaver.builder().dataSource("mysql://127.0.0.1/a").createOption("CREATE_NONE"), "must be a CreateOption"),
        (PostgresSaver.builder().host("127.0.0.1").user("u").database("d"), "password"),
        (PostgresSaver.builder().host(" ").user("u").password("").database("d"), "host"),
        (PostgresSaver.builder().host("127.0.0.1").port(0).user("u").password("").database("d"), "port"),
    ],
)
def test_a_missing_or_bad_setting_is_named(builder, advice):
    with pytest.raises(GraphStateException, match=advice):
        builder.build()


def test_postgres_refuses_two_servers():
    with pytest.raises(GraphStateException, match="one or the other"):
        PostgresSaver("postgresql://127.0.0.1/a", database="b")
