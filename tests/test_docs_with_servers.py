"""The manual's blocks that need a server run against one on loopback."""

import json
import re
import shutil
import subprocess
import sys

import pytest

from saa_graph import OverAllState, StateGraph, ai, interrupt, node
from saa_graph.agent import HumanInTheLoopHook, ReactAgent
from saa_graph.testing import ScriptedChatModel
from tests import http_server, servers
from tests.ai.mcp.support import HttpServer
from tests.ai.provider import Provider, call, calls
from tests.counts import long_only
from tests.http_server import Reply
from tests.manual import PAGES, blocks_of, name_of, replaced
from tests.pgvector_server import pgvector
from tests.server import processes, tools
from tests.server.graphs import chain, on


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def provider(monkeypatch):
    with Provider() as server:
        for name in ("OPENAI", "DASHSCOPE"):
            monkeypatch.setenv(f"{name}_BASE_URL", server.url)
            monkeypatch.setenv(f"{name}_API_KEY", "key")
        yield server


def serving(graph):
    from saa_graph.server import create_app

    return processes.serving(create_app(graph))


def output_of(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_each_block_that_runs_apart_has_a_test_here():
    counts = {name_of(page): len(blocks) for page in PAGES if (blocks := blocks_of(page, apart=True))}
    pages = {"deployment": 1, "models": 1, "nodes": 2, "retrieval": 2}
    assert counts == {"README.md": 1} | {f"docs/{name}.md": count for name, count in pages.items()}


def test_the_readmes_agent_runs_against_a_model_server(provider):
    [code] = blocks_of("README.md", apart=True)
    provider.replies += [calls(call("1", "refund", order=7)), "It is refunded."]
    assert output_of(sys.executable, "-c", code) == "It is refunded.\n"
    assert provider.requests[-1]["messages"][-1]["content"] == '"Refunded 7"'


def test_calling_a_model(provider, capsys):
    [code] = blocks_of("docs/models.md", apart=True)
    provider.replies += ["At five.", "At six."]
    exec(replaced(code, "http://localhost:11434", provider.url), names := {})
    assert (names["reply"], capsys.readouterr().out) == ("At five.", "At six.")


def test_embedding_models(monkeypatch):
    code, _ = blocks_of("docs/retrieval.md", apart=True)
    with http_server.serving(lambda request: Reply({"data": [{"index": 0, "embedding": [1] * 512}]})) as server:
        monkeypatch.setenv("OPENAI_API_KEY", "key")
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        monkeypatch.setenv("DASHSCOPE_BASE_URL", server.url)
        names = {name: getattr(ai, name) for name in ai.__all__} | {"key": "key"}
        for line in replaced(code, "http://localhost:11434", server.url).splitlines():
            assert eval(line, names).embed("tea") == [1] * 512
    asked = [request.json["model"] for request in server.requests]
    assert asked == ["text-embedding-3-small", "bge-m3", "text-embedding-v4"]


def test_a_vector_store_in_postgresql():
    class Length(ai.EmbeddingModel):
        def embed(self, text):
            return [len(text), 1]

    _, code = blocks_of("docs/retrieval.md", apart=True)
    with pgvector() as url:
        names = {"PgVectorStore": ai.PgVectorStore, "model": Length(), "documents": [ai.Document("tea")]}
        exec(replaced(code, "postgresql://app@db/shop", url), names)
        with ai.PgVectorStore(url, Length(), vector_table_name="menu") as store:
            assert [each.text for each in store.similarity_search("tea")] == ["tea"]


def test_the_http_node():
    code, _ = blocks_of("docs/nodes.md", apart=True)
    with http_server.serving(lambda request: Reply({"id": 1})) as server:
        made = eval(replaced(code, "https://shop.example", server.url), {"HttpNode": node.HttpNode, "token": "t"})
        assert made.apply(OverAllState({"order": 7, "note": "Late"}))["response"]["body"] == {"id": 1}
    [sent] = server.requests
    assert (sent.path, sent.json, sent.headers["Authorization"]) == ("/orders/7/notes", {"text": "Late"}, "Bearer t")


def test_the_mcp_node(tmp_path):
    _, code = blocks_of("docs/nodes.md", apart=True)
    with HttpServer(tmp_path / "log") as server:
        code = replaced(replaced(code, "http://localhost:8000", server.url), '"weather"', '"echo"')
        made = eval(replaced(code, '"city"', '"text"'), {"McpNode": node.McpNode})
        assert made.apply(OverAllState({"text": "Brest", "day": "Monday"}))["sky"] == "Brest"


@long_only
def test_branches_on_a_dask_cluster(tmp_path):
    servers.driver("distributed")
    [code] = blocks_of("docs/deployment.md", apart=True)
    (tmp_path / "page.py").write_text(code + "        print('done')\n", "utf-8")
    assert output_of(sys.executable, "page.py") == "done\n"


def test_the_api_with_curl():
    if shutil.which("curl") is None:
        servers.unavailable("curl")
    [commands] = [block for block in blocks_of("docs/server.md", "sh") if "curl" in block]
    graph = chain(StateGraph(), ask=lambda state: {"ok": interrupt("Send?")}).compile()
    with serving(graph) as app:
        start, answer = replaced(commands, "localhost:8000", f"--noproxy '*' {app.client.base_url}").splitlines()
        last = json.loads(re.findall(r"^data: (.*)", output_of(start, shell=True), re.MULTILINE)[-1])
        output_of(replaced(answer, "<id from the last event>", last["interruptions"][0]["id"]), shell=True)
    assert graph.get_state(on("42")).state() == {"input": "Where is my parcel?", "ok": True}


def test_the_ag_ui_client():
    def refund(order: int) -> None:
        refunded.append(order)

    program, refunded = tools.node_with_ag_ui(), []
    [code] = blocks_of("docs/server.md", "js")
    model = ScriptedChatModel([ai.ToolCall("1", "refund", {"order": 7}), "It is refunded."])
    with serving(ReactAgent("support", model, [refund], hooks=[HumanInTheLoopHook(["refund"])])) as app:
        code = replaced(code, "http://localhost:8000", str(app.client.base_url))
        output_of(program, "--input-type=module", input=code, cwd=tools.WEB_TOOLS)
    assert refunded == [7]
