"""AG-UI, as the real `@ag-ui/client` speaks it."""

import json
import subprocess
from itertools import groupby
from pathlib import Path
from uuid import uuid4

import pytest

from saa_graph import AppendStrategy, AssistantMessage, StateGraph, add_messages
from tests.server import tools
from tests.server.graphs import chain, on


@pytest.fixture(scope="module")
def node():
    command = [tools.node_with_ag_ui(), Path(__file__).with_name("ag_ui_client.mjs"), tools.WEB_TOOLS]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8") as process:
        yield process


@pytest.fixture
def connect(node):
    """Makes a client of the thread `t`. Calling that runs the agent once."""

    def new_client(app):
        own = {"client": uuid4().hex, "url": f"{app.client.base_url}/ag-ui", "threadId": "t"}

        def run(**request):
            print(json.dumps(own | request), file=node.stdin, flush=True)
            result = json.loads(node.stdout.readline())
            assert result["thrown"] is None
            return result

        return run

    return new_client


def types_in(result):
    return [kind for kind, _ in groupby(event["type"] for event in result["events"] if "SNAPSHOT" not in event["type"])]


def said(result):
    return [(message["role"], message.get("content")) for message in result["messages"]]


def resolving(interrupt, payload):
    return {"interruptId": interrupt["id"], "status": "resolved", "payload": payload}


def test_a_conversation_keeps_each_message_and_each_item_once(serve, connect):
    def reply(state, config):
        (context,) = config.metadata("ag_ui").get()["context"]
        text = f"{state['tone']} {context['value']}: {state['messages'][-1].text}"
        return {"messages": AssistantMessage(text), "log": "replied"}

    graph = chain(StateGraph(lambda: {"messages": add_messages, "log": AppendStrategy()}), reply=reply).compile()
    run, context = connect(serve(graph)), [{"description": "page", "value": "cart"}]
    run(say="你好", state={"tone": "warm"}, context=context)
    result = run(say="再见", state={"tone": "dry"}, context=context)
    assert said(result) == [
        ("user", "你好"),
        ("assistant", "warm cart: 你好"),
        ("user", "再见"),
        ("assistant", "dry cart: 再见"),
    ]
    assert result["state"] == {"tone": "dry", "log": ["replied", "replied"]}
    assert [each.id for each in graph.get_state(on("t")).state()["messages"]] == [
        each["id"] for each in result["messages"]
    ]
    assert said(connect(serve(graph))()) == said(result)


def test_a_plain_graph_streams_fails_goes_on_and_takes_an_answer(serve, connect, steered):
    app, steered.failure = serve(steered.graph), ValueError("no stock")
    run = connect(app)
    failed = run(say="包裹")["events"][-1]
    assert (failed["type"], failed["code"]) == ("RUN_ERROR", "500") and "no stock" in failed["message"]

    steered.failure = None
    paused = run()
    assert types_in(paused) == [
        "RUN_STARTED",
        *(f"TEXT_MESSAGE_{each}" for each in ("START", "CONTENT", "END")),
        "RUN_FINISHED",
    ]
    assert (said(paused)[-1], paused["interrupts"][0]["message"]) == (("assistant", "正在处理 done"), "Go on?")

    reloaded = connect(app)
    assert reloaded()["interrupts"] == paused["interrupts"]
    answer = [resolving(paused["interrupts"][0], "yes")]
    assert reloaded(resume=answer)["state"] == {
        "input": "包裹",
        "text": "正在处理 done",
        "log": ["prepare", "yes", "send"],
    }
    assert run(resume=answer)["events"][-1]["code"] == "409"


def test_a_cancelled_interrupt_is_not_taken_for_an_answer(serve, connect, steered):
    app = serve(steered.graph)
    run = connect(app)
    (interrupt,) = run(say="go")["interrupts"]
    result = run(resume=[{"interruptId": interrupt["id"], "status": "cancelled"}])
    assert (result["events"][-1]["outcome"], app.status("t")["status"]) == ({"type": "cancelled"}, "waiting")


def test_a_request_that_is_no_run_input_is_a_422(serve, steered):
    response = serve(steered.graph).client.post("/ag-ui", json={"threadId": "t", "messages": []})
    assert (response.status_code, response.json()["detail"][0]["loc"]) == (422, ["runId"])
