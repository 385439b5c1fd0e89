"""Plays the runs recorded from the Java engine. tests/data/conformance/README.md describes the format."""

import asyncio
import json
from copy import deepcopy
from pathlib import Path

import saa_graph as sg

DATA = Path(__file__).parent.parent / "data" / "conformance"
CASES = [json.loads(line) for path in sorted(DATA.glob("*.jsonl")) for line in path.read_text("utf-8").splitlines()]


class ScriptedNode:
    def __init__(self, script, ran):
        self.script, self.ran = script, ran

    def apply(self, state):
        script = deepcopy(self.script)
        self.ran.append(script["id"])
        if "command" in script:
            return ScriptedRouter(script["command"]).apply(state)
        if "fail_unless" in script and script["fail_unless"] not in state:
            raise ArithmeticError("boom")
        update = script.get("writes", {})
        if counter := script.get("increment"):
            update[counter] = state.get(counter, 0) + 1
        update |= {to: deepcopy(state.get(source, "absent")) for to, source in script.get("copy", {}).items()}
        if script.get("feedback") and (feedback := state.human_feedback()):
            update |= feedback.data()
        if stream := script.get("stream"):
            update[stream["key"]] = iter(stream["chunks"])
        return update


class ScriptedRouter:
    def __init__(self, rule):
        self.rule = rule

    def apply(self, state):
        rule = self.rule
        if "below" in rule:
            label = "yes" if state.get(rule["key"], 0) < rule["below"] else "no"
        else:
            label = state.get(rule["key"], "none")
        return sg.Command(label, deepcopy(rule.get("writes")))


class EventLog(sg.GraphLifecycleListener):
    """Leaves out the nodes inside a parallel step, of which Java says nothing."""

    def __init__(self):
        self.events = []

    def _note(self, event, node_id, config):
        if not config.namespace():
            self.events.append(f"{event} {node_id}")

    def on_start(self, node_id, state, config):
        self._note("start", node_id, config)

    def before(self, node_id, state, config, cur_time):
        self._note("before", node_id, config)

    def after(self, node_id, state, config, cur_time):
        self._note("after", node_id, config)

    def on_error(self, node_id, state, error, config):
        self._note("error", node_id, config)

    def on_complete(self, node_id, state, config):
        self._note("complete", node_id, config)


def state_graph(description, ran):
    graph = sg.StateGraph({key: getattr(sg.KeyStrategy, name.upper()) for key, name in description["keys"].items()})
    for node in description["nodes"]:
        action = state_graph(node["subgraph"], ran) if "subgraph" in node else ScriptedNode(node, ran)
        graph.add_node(node["id"], action, node["command"]["mappings"] if "command" in node else None)
    for edge in description["edges"]:
        graph.add_edge(*edge)
    for rule in description.get("routes", ()):
        graph.add_conditional_edges(rule["from"], ScriptedRouter(rule), rule["mappings"])
    return graph


class Player:
    def __init__(self, case, use_async, saver):
        self.ran, self.log, self.use_async, self.updated = [], EventLog(), use_async, None
        # Cases that share a saver keep to threads of their own.
        self.thread_prefix = f"{case['name']} {'async' if use_async else 'sync'} "
        options = case["compile"]
        config = (
            sg.CompileConfig.builder()
            .saver_config(sg.SaverConfig().register(sg.SaverConstant.DB, saver or sg.MemorySaver()))
            .interrupts_before(options.get("interrupt_before", ()))
            .interrupts_after(options.get("interrupt_after", ()))
            .interrupt_before_edge(options.get("interrupt_before_edge", False))
            .release_thread(options.get("release_thread", False))
            .recursion_limit(options.get("max_iterations", 25))
            .with_lifecycle_listener(self.log)
        )
        self.graph = state_graph(case["graph"], self.ran).compile(config.build())

    def call(self, method, *args):
        return (
            asyncio.run(getattr(self.graph, "a" + method)(*args))
            if self.use_async
            else getattr(self.graph, method)(*args)
        )

    def read(self, stream, outputs):
        async def read_async():
            async for output in stream:
                outputs.append(output)

        if self.use_async:
            asyncio.run(read_async())
        else:
            outputs.extend(stream)

    def config_for(self, call):
        if call.get("use_updated"):
            return self.updated
        config = sg.RunnableConfig.builder().thread_id(self.thread_prefix + call.get("thread", "t")).build()
        return self.call("get_state_history", config)[call["at"]].config() if "at" in call else config

    def perform(self, call, outputs):
        config = self.config_for(call)
        match call["op"]:
            case "stream":
                self.read(self.graph.stream(deepcopy(call["inputs"]), config), outputs)
            case "snapshots":
                self.read(self.graph.stream_snapshots(deepcopy(call["inputs"]), config), outputs)
            case "resume":
                return dict(self.call("resume", sg.HumanFeedback(call["feedback"], None), config).get())
            case "update":
                self.updated = self.call("update_state", config, call["values"], call.get("as_node"))
            case "state":
                outputs.append(self.call("get_state", config))
            case "history":
                outputs.extend(self.call("get_state_history", config))
        return None

    def check(self, call):
        expected, outputs, state, error = call["expect"], [], None, None
        self.ran.clear()
        self.log.events.clear()
        try:
            state = self.perform(call, outputs)
        except Exception as raised:
            if "error" not in expected:
                raise
            error = raised
        if "error" in expected:
            check_error(error, expected["error"])
        # Outputs are read last, so that one which a later step changed shows.
        seen = {"outputs": [described(each) for each in outputs], "ran": sorted(self.ran), "events": self.log.events}
        wanted = {part: expected.get(part, []) for part in seen}
        assert (seen, state) == (wanted, expected.get("state")), (
            f"{call['op']}: expected {expected}, got {seen} {state}"
        )


def described(output):
    if isinstance(output, sg.StreamingOutput):
        return {"node": output.node(), "chunk": output.chunk()}
    following = {"next": output.next()} if isinstance(output, sg.StateSnapshot) else {}
    return {"node": output.node(), "state": dict(output.state()), **following}


def check_error(error, expected):
    assert expected["type"] in [kind.__name__ for kind in type(error).__mro__], f"expected {expected}, got {error!r}"
    assert all(word in str(error) for word in expected["mentions"]), f"expected {expected}, got {error!r}"


def check(case, use_async=False, saver=None):
    try:
        player = Player(case, use_async, saver)
    except sg.GraphStateException as error:
        if "build_error" not in case:
            raise
        check_error(error, case["build_error"])
        return
    assert "build_error" not in case, "the graph compiled"
    for call in case["calls"]:
        player.check(call)
