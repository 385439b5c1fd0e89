from pathlib import Path

import pytest

from saa_graph import RunnableConfig
from saa_graph.checkpoint.savers.locate import saver_from_url
from tests import servers
from tests.checkpoint.java_import.layouts import JAVA_WRITTEN, STORES, imported


@pytest.mark.parametrize("name", ["thread-order-7.saver", "redis-value.json"])
def test_imports_a_java_thread_from_a_file_or_standard_input(cli, name):
    (report,) = cli("import-java", JAVA_WRITTEN / name, "runs.db", "t", "--json").documents()
    assert (
        "Imported thread 'u'" in cli("import-java", "-", "runs.db", "u", stdin=(JAVA_WRITTEN / name).read_bytes()).out
    )
    with saver_from_url("runs.db") as saver:
        first, second = (saver.list(RunnableConfig.builder().thread_id(each).build()) for each in "tu")
        assert report == {"thread_id": "t", "checkpoints": len(first), "next": first[0].get_next_node_id()}
        assert first[0].get_state() == second[0].get_state()
        assert cli("show", "runs.db", "t", "--json").documents()[0]["state"] == first[0].get_state()
    assert "already has checkpoints" in cli("import-java", JAVA_WRITTEN / name, "runs.db", "t").refusal()


@pytest.mark.parametrize("source", ["missing.saver", JAVA_WRITTEN / "state.json", "-"])
def test_a_bad_source_makes_no_store(cli, source):
    cli("import-java", source, "folder", "t").refusal()
    assert not list(Path().iterdir())


def test_imports_from_a_server_under_another_id(cli, redis_url):
    key = "graph:checkpoint:content:order-7"
    with servers.driver("redis").Redis.from_url(redis_url) as client:
        client.set(key, (STORES / "redis-1.0.kryo").read_bytes())
        result = cli("import-java", redis_url, "runs.db", "t", "--java-thread", "order-7", "--timeout", "30")
        client.delete(key)
    assert result.out == "Imported thread 't'. Checkpoints: 2. Next: approve.\n"
    assert "timeout must be" in cli("import-java", redis_url, "runs.db", "u", "--timeout", "0").refusal()


def test_imports_one_checkpoint_from_a_folder(cli):
    oldest = imported(STORES, java_thread_id="chat")[-1]["id"]
    (report,) = cli("import-java", STORES, "runs.db", "chat", "--checkpoint", oldest, "--json").documents()
    assert report == {"thread_id": "chat", "checkpoints": 1, "next": "draft"}
