"""Java's action interfaces, their adapters, and commands."""

import asyncio

import pytest

from saa_graph import (
    END,
    START,
    AsyncCommandAction,
    AsyncEdgeAction,
    AsyncNodeAction,
    AsyncNodeActionWithConfig,
    Command,
    CommandAction,
    CompileConfig,
    CompletableFuture,
    EdgeAction,
    GraphLifecycleListener,
    GraphRunnerException,
    GraphStateException,
    HumanNode,
    InterruptableAction,
    InterruptionMetadata,
    MultiCommand,
    NodeAction,
    NodeActionWithConfig,
    Optional,
    OverAllState,
    StateGraph,
    edge_async,
    node_async,
)
from tests.graphs import chain, choice, logs, strategies, thread


class Plain(NodeAction):
    def apply(self, state):
        return {"log": state["value"]}


class Configured(NodeActionWithConfig):
    def apply(self, state, config):
        return {"log": config.threadId().get()}


class Awaited(AsyncNodeAction):
    async def apply(self, state):
        return {"log": state["value"]}


class AwaitedConfigured(AsyncNodeActionWithConfig):
    async def apply(self, state, config):
        return {"log": config.threadId().get()}


class Completed(AsyncNodeAction):
    def apply(self, state):
        return CompletableFuture.completedFuture({"log": state["value"]})


class Router(EdgeAction):
    def apply(self, state):
        return state["value"]


class AwaitedRouter(AsyncEdgeAction):
    async def apply(self, state):
        return state["value"]


class Commander(CommandAction):
    def apply(self, state, config):
        return Command(state["value"], {"log": config.threadId().get()})


class AwaitedCommander(AsyncCommandAction):
    async def apply(self, state, config):
        return Commander().apply(state, config)


def as_it_is(action):
    return action


NODE_ADAPTERS = [
    node_async,
    AsyncNodeAction.node_async,
    AsyncNodeActionWithConfig.node_async,
    AsyncNodeActionWithConfig.of,
]
NODES = [(Plain, "v"), (Configured, "t"), (Awaited, "v"), (AwaitedConfigured, "t"), (Completed, "v")]


@pytest.mark.parametrize("adapt", [as_it_is, *NODE_ADAPTERS])
@pytest.mark.parametrize(("kind", "entry"), NODES)
def test_every_kind_of_node_runs_with_any_adapter_or_none(kind, entry, adapt, run):
    assert run(chain(node=adapt(kind())).compile(), {"value": "v"}, thread())["log"] == [entry]


@pytest.mark.parametrize("adapt", NODE_ADAPTERS)
@pytest.mark.parametrize(("kind", "entry"), NODES)
def test_an_adapted_node_can_be_applied_directly(kind, entry, adapt):
    assert asyncio.run(adapt(kind()).apply(OverAllState({"value": "v"}), thread())) == {"log": entry}


@pytest.mark.parametrize("adapt", [as_it_is, edge_async, AsyncEdgeAction.edge_async, AsyncCommandAction.of])
@pytest.mark.parametrize("kind", [Router, AwaitedRouter])
def test_every_kind_of_router_routes(kind, adapt, run):
    graph = choice(adapt(kind())).compile()
    assert [run(graph, {"value": label})["log"] for label in "lr"] == [["ask", "left"], ["ask", "right"]]


def test_an_adapted_router_gives_its_label_or_a_command():
    state = OverAllState({"value": "l"})
    assert asyncio.run(edge_async(Router()).apply(state)) == "l"
    assert asyncio.run(AsyncCommandAction.of(Router()).apply(state, thread())) == Command("l")


@pytest.mark.parametrize("action", [Commander(), AwaitedCommander(), AsyncCommandAction.node_async(Commander())])
def test_a_command_action_writes_and_routes_on_an_edge_or_as_a_node(action, run):
    assert run(choice(action).compile(), {"value": "r"}, thread())["log"] == ["ask", "t", "right"]
    graph = StateGraph(strategies).addNode("pick", action, {"r": "right", "l": END}).addNode("right", logs("right"))
    graph.addEdge(START, "pick").addEdge("right", END)
    assert run(graph.compile(), {"value": "r"}, thread())["log"] == ["t", "right"]


@pytest.mark.parametrize(
    "interface",
    [
        *(NodeAction, NodeActionWithConfig, EdgeAction, CommandAction, InterruptableAction),
        *(AsyncNodeAction, AsyncNodeActionWithConfig, AsyncEdgeAction, AsyncCommandAction),
    ],
)
def test_a_class_must_implement_its_interface(interface):
    with pytest.raises(TypeError, match="abstract"):
        type("Empty", (interface,), {})()


def test_a_class_in_place_of_its_instance_is_refused():
    with pytest.raises(GraphStateException, match="'node'"):
        chain(node=Plain)


def test_a_command_is_a_value():
    assert (Command("a").gotoNode(), Command("a").update()) == ("a", {})
    assert Command("a", {"k": 1}).update() == {"k": 1}
    assert Command("a", {"k": 1}) == Command("a", {"k": 1}) != Command("b", {"k": 1})
    with pytest.raises(GraphRunnerException, match="mapping"):
        Command("a", ["k"])


def test_a_multi_command_writes_and_then_forks(run):
    command = MultiCommand(["l", "r"], {"log": "both"})
    assert command.gotoNodes() == ["l", "r"]
    graph = StateGraph(strategies).addNode("left", logs("left")).addNode("right", logs("right"))
    graph.addParallelConditionalEdges(START, lambda state: command, {"l": "left", "r": "right"})
    assert run(graph.addEdge(["left", "right"], END).compile())["log"] == ["both", "left", "right"]


def test_an_interruptable_action_pauses_before_it_runs(run):
    class Careful(Plain, InterruptableAction):
        def interrupt(self, node_id, state, config):
            if state["value"] == "safe":
                return Optional.empty()
            return Optional.of(InterruptionMetadata.builder(node_id, state).addMetadata("why", "risky").build())

    graph = chain(node=node_async(Careful())).compile()
    assert run(graph, {"value": "safe"})["log"] == ["safe"]
    paused = run(graph, {"value": "bold"}, thread())
    (pause,) = paused.interruptions()
    assert (pause.node(), pause.metadata("why").get(), paused.get("log")) == ("node", "risky", None)
    assert run(graph, {"value": "safe"}, thread().withResume())["log"] == ["safe"]


def test_a_human_node_pauses_on_its_condition_and_writes_its_function():
    node = (
        HumanNode.builder()
        .interruptStrategy("conditioned")
        .interruptCondition(lambda state: state["value"] > 100)
        .stateUpdateFunc(lambda state: {"log": state.humanFeedback().data()["by"]})
        .build()
    )
    graph = chain(human=node).compile()
    assert graph.invoke({"value": 1}).get().interruptions() == []
    assert len(graph.invoke({"value": 500}, thread()).get().interruptions()) == 1
    assert graph.resume(OverAllState.HumanFeedback({"by": "desk"}), thread()).get()["log"] == ["desk"]


def test_a_human_node_can_be_applied_to_a_state_with_feedback():
    state = OverAllState({"value": 1}).withResume()
    state.withHumanFeedback(OverAllState.HumanFeedback({"value": 2, "unknown": 3}, "next"))
    assert HumanNode().apply(state) == {"value": 2}
    assert (HumanNode().think(state), state.isResume()) == ("next", False)


@pytest.mark.parametrize("names", [("onStart", "onComplete", "onError"), ("on_start", "on_complete", "on_error")])
def test_the_engine_calls_a_listener_in_either_spelling(names, run):
    heard = []

    def hearing(event):
        return lambda self, node_id, *rest: heard.append((event, node_id))

    events = dict(zip([*names, "before", "after"], ["start", "complete", "error", "before", "after"], strict=True))
    listener = type("Listener", (GraphLifecycleListener,), {name: hearing(event) for name, event in events.items()})()
    config = CompileConfig.builder().withLifecycleListener(listener).build()
    graph = chain(node=lambda state: {"log": 1 / state["value"]}).compile(config)
    run(graph, {"value": 1})
    with pytest.raises(ZeroDivisionError):
        run(graph, {"value": 0})
    visit = [("start", START), ("before", "node"), ("after", "node")]
    assert heard == [*visit, ("complete", END), *visit, ("error", "node")]
