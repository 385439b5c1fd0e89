"""The examples through the real `openai` client, against a server on loopback that answers from their scripts."""

import json
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.util import find_spec
from threading import Thread

import pytest

from examples import (
    customer_service,
    deep_research,
    demo,
    human_feedback,
    language_nodes,
    parallel_streaming,
    tool_agent,
)
from examples.chat_model import ScriptedModel
from examples.deep_research.script import script as research_script
from saa_graph import Message
from tests.ai import provider
from tests.examples.outputs import steps, text_by_label
from tests.servers import unavailable


def deltas(reply):
    """Text and the arguments of tool calls, a few characters at a time."""
    yield {"role": "assistant", "content": ""}
    if isinstance(reply, str):
        yield from ({"content": reply[at : at + 7]} for at in range(0, len(reply), 7))
        return
    for index, call in enumerate(reply.tool_calls):
        yield {"tool_calls": [{"index": index, "id": call.id, "type": "function", "function": {"name": call.name}}]}
        for at in range(0, len(call.arguments), 7):
            yield {"tool_calls": [{"index": index, "function": {"arguments": call.arguments[at : at + 7]}}]}


class Completions(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append({**body, "path": self.path, "authorization": self.headers["Authorization"]})
        reply = self.server.script([Message.from_dict(each) for each in body["messages"]])
        if body.get("stream"):
            events = [{"choices": [{"index": 0, "delta": delta}]} for delta in deltas(reply)]
            events.append({"choices": [], "usage": {"total_tokens": 1}})
            text = "".join(f"data: {json.dumps(event)}\n\n" for event in events) + "data: [DONE]\n\n"
        else:
            text = json.dumps({"choices": [{"index": 0, "message": {"role": "assistant", "content": reply}}]})
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream" if body.get("stream") else "application/json")
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *arguments):
        pass


@pytest.fixture
def endpoint(monkeypatch, no_endpoint):
    if find_spec("openai") is None:
        unavailable("openai")
    with ThreadingHTTPServer(("127.0.0.1", 0), Completions) as server:
        server.requests = []
        monkeypatch.setenv("SAA_MODEL_URL", f"http://127.0.0.1:{server.server_port}/v1")
        monkeypatch.setenv("SAA_MODEL_NAME", "mock")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize(
    ("example", "script", "inputs"),
    [
        (customer_service, customer_service.script, {"input": "It leaks."}),
        (human_feedback, language_nodes.script, {"query": "tides"}),
        (parallel_streaming, language_nodes.script, {"query": "潮汐"}),
        (deep_research, research_script, {"query": "tides", "auto_accepted_plan": True}),
    ],
    ids=["customer_service", "human_feedback", "parallel_streaming", "deep_research"],
)
def test_an_endpoint_gives_what_its_script_gives_directly(example, script, inputs, endpoint, read):
    endpoint.script = script
    served = read(example.build_graph().stream(inputs))
    direct = read(example.build_graph(ScriptedModel(script)).stream(inputs))
    assert {(each["path"], each["model"]) for each in endpoint.requests} == {("/v1/chat/completions", "mock")}
    assert steps(served) == steps(direct)
    assert text_by_label(served) == text_by_label(direct)
    assert served[-1].state() == direct[-1].state()


def test_tool_calls_arrive_in_pieces_and_their_results_go_back(endpoint, read):
    endpoint.script = tool_agent.script
    outputs = read(tool_agent.build_graph().stream({"messages": "12 * 7 and 1 / 8?"}))
    assert text_by_label(outputs) == {"_AGENT_MODEL_": "12 * 7 = 84; 1 / 8 = 0.125"}
    first, second = endpoint.requests
    assert [tool["function"]["name"] for tool in first["tools"]] == ["calculate"]
    assert second["messages"][-1] == {"role": "tool", "content": '"1 / 8 = 0.125"', "tool_call_id": "call-0-1"}


@pytest.mark.parametrize(("key", "sent"), [("made-up", "Bearer made-up"), ("", "Bearer none")])
def test_only_the_key_for_this_endpoint_is_sent(key, sent, endpoint, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "for-another-endpoint")
    monkeypatch.setenv("SAA_MODEL_KEY", key)
    endpoint.script = customer_service.script
    customer_service.solve(customer_service.build_graph(), "I love it")
    assert [each["authorization"] for each in endpoint.requests] == [sent]


@pytest.mark.parametrize(("prefix", "name"), [("OPENAI", "gpt-4o-mini"), ("DASHSCOPE", "qwen-plus")])
def test_the_demo_uses_a_providers_model_when_its_key_is_set(prefix, name, monkeypatch, capsys):
    with provider.Provider([provider.calls(provider.call("1", "refund", number=12)), "Done."]) as server:
        monkeypatch.setenv(f"{prefix}_API_KEY", "made-up")
        for variable in ("OPENAI_BASE_URL", "DASHSCOPE_BASE_URL"):
            monkeypatch.setenv(variable, server.url)
        monkeypatch.setattr("sys.argv", ["demo"])
        demo.main()
    printed = capsys.readouterr().out
    assert f"Model: {name}" in printed and "Refunded 54.50 for order 12." in printed and "support > Done." in printed
    assert [request["model"] for request in server.requests] == [name, name]
