"""What streams and listeners show of branches and children, and what closing a stream stops."""

import asyncio
from collections import Counter
from threading import Event

import pytest

from saa_graph import (
    END,
    START,
    Command,
    GraphLifecycleListener,
    InterruptionMetadata,
    StateSnapshot,
    StreamingOutput,
)
from tests.runtime.lab import (
    PATIENCE,
    THREAD,
    Lab,
    asking,
    compile_config,
    failing_once,
    places,
    questions,
    steps,
    wait_for,
)

FORK = "__PARALLEL__(__START__)"


def talking(state):
    return {"log": iter(["he", "llo"])}


def chunks(outputs):
    return [
        (places(each.namespace()), each.node(), each.chunk()) for each in outputs if isinstance(each, StreamingOutput)
    ]


@pytest.mark.parametrize(
    ("options", "inner"),
    [
        ({}, ["a/sub/c"]),
        ({"branches": True}, ["a/a", "a/sub", "a/sub/c", "b/b"]),
        ({"subgraphs": False}, []),
        ({"subgraphs": False, "branches": True}, ["a/a", "a/sub", "b/b"]),
    ],
)
def test_the_two_switches_for_a_child_in_a_branch(lab, attach, options, inner):
    graph = lab.root("START > a b; a > sub > j; b > j > END", sub=attach(lab.child("START > c > END")))
    outputs = lab.outputs(graph, **options)
    assert (sorted(steps(outputs)[:-2]), steps(outputs)[-2:]) == (inner, [FORK, "j"])
    assert [each.node() for each in outputs if each.is_start() or each.is_end()] == [START, END]
    assert outputs[-3].update() == {"log": ["a", "c", "b"]}


@pytest.mark.parametrize(
    ("options", "inner"),
    [
        ({}, [f"sub/{FORK}"]),
        ({"branches": True}, [f"sub/{FORK}", "sub/a/a", "sub/b/b"]),
        ({"subgraphs": False, "branches": True}, []),
    ],
)
def test_the_two_switches_for_a_fork_in_a_child(lab, attach, options, inner):
    graph = lab.root("START > sub > END", sub=attach(lab.child("START > a b > END")))
    assert sorted(steps(lab.outputs(graph, **options))) == ["sub", *inner]


def test_branches_shows_a_nested_fork_with_subgraphs_off(lab):
    graph = lab.root("START > a b; a > x y > k > END; b > END")
    assert {"a/x/x", "a/y/y", "a/k"} <= set(steps(lab.outputs(graph, subgraphs=False, branches=True)))


def test_chunks_and_questions_are_never_hidden(lab, attach):
    child = lab.child("START > talk > ask > END", talk=talking, ask=asking("go"))
    graph = lab.root("START > sub b > END", sub=attach(child))
    _, *middle, last = lab.outputs(graph, subgraphs=False)
    assert chunks(middle) == [(("sub", "sub"), "talk", "he"), (("sub", "sub"), "talk", "llo")]
    assert (len(middle), type(last), last.value()) == (2, InterruptionMetadata, "go")
    resumed = lab.outputs(graph, Command(resume="yes"))
    assert (chunks(resumed), resumed[-1].state()["log"]) == ([], ["hello", "go=yes", "b"])


def test_several_questions_end_the_stream_in_declared_order(lab):
    asked = Event()
    graph = lab.root(
        "START > a b c > END",
        a=lambda state: wait_for(asked) or asking("a")(state),
        b=lambda state: asked.set() or asking("b")(state),
    )
    assert [each.value() for each in lab.outputs(graph, branches=True)[-2:]] == ["a", "b"]


@pytest.mark.parametrize("place", ["branch", "child", "child in a branch"])
def test_a_chunk_arrives_while_its_node_is_still_open(lab, place):
    seen = Event()

    def words():
        yield "first "
        wait_for(seen)
        yield "second"

    line = lab.draft("START > talk > END", talk=lambda state: {"log": words()})
    graph = lab.root(
        "START > sub > END" if place == "child" else "START > sub b > END",
        sub=line if place == "branch" else line.compile(),
    )
    outputs = lab.read(graph.stream({}, THREAD), lambda output: isinstance(output, StreamingOutput) and seen.set())
    assert outputs[-1].state()["log"][0] == "first second"


def test_snapshots_of_children_name_their_own_checkpoints(lab, attach):
    graph = lab.root("START > sub b > END", sub=attach(lab.child("START > c > d > END")))
    inner = [each for each in lab.read(graph.stream_snapshots({}, THREAD, branches=True)) if each.namespace()]
    assert len(inner) == 4
    for each in inner:
        assert isinstance(each, StateSnapshot)
        assert lab.snapshot(graph, each.config()).state() == each.state()


@pytest.mark.parametrize("paths", ["START > a > sub > END", "START > a > sub side > END"], ids=["root", "branch"])
@pytest.mark.parametrize("shows", [True, False], ids=["shown", "hidden"])
def test_a_childs_stream_as_a_value_is_relayed_once_and_gives_its_writes(lab, paths, shows):
    child = lab.child("START > talk > ask > END", talk=talking, ask=asking("go"))
    graph = lab.root(paths, sub=lambda state: {"unused": child.stream(state)}, side=lambda state: {})
    outputs = lab.outputs(graph, subgraphs=shows)
    assert [chunk for *_, chunk in chunks(outputs)] == ["he", "llo"]
    assert [each.node() for each in outputs] == [START, "a", *["talk"] * (2 + shows), "ask"]
    assert lab.run(graph, Command(resume="yes")) == {"log": ["a", "hello", "go=yes"]}
    assert lab.calls.count("talk") == 1


@pytest.fixture(params=["for", "async for"])
def reader(request):
    """Makes a node that reads a child's stream, and logs the nodes that it saw."""

    def reader(child, stop_at=None):
        def read(state):
            nodes = []
            for output in child.stream({}):
                nodes.append(output.node())
                if output.node() == stop_at:
                    break
            return {"log": nodes}

        async def read_async(state):
            nodes = []
            async for output in child.stream({}):
                nodes.append(output.node())
                if output.node() == stop_at:
                    break
            return {"log": nodes}

        return read if request.param == "for" else read_async

    return reader


def test_a_node_that_reads_a_childs_stream_keeps_it_to_itself(lab, reader):
    outputs = lab.outputs(lab.root("START > sub > END", sub=reader(lab.child("START > a > b > END"))))
    assert (steps(outputs), outputs[-1].state()["log"]) == (["sub"], [START, "a", "b", END])


def test_a_pause_in_a_stream_that_a_node_reads_pauses_the_root(lab, reader):
    graph = lab.root("START > sub > END", sub=reader(lab.child("START > a > ask > END", ask=asking("go"))))
    assert questions(lab.run(graph)) == ["go"]
    assert lab.run(graph, Command(resume="yes"))["log"] == ["ask", END]


def test_a_node_may_stop_reading_a_childs_stream(lab, reader):
    graph = lab.root("START > sub > z > END", sub=reader(lab.child("START > a > b > END"), stop_at="a"))
    assert lab.run(graph)["log"] == [START, "a", "z"]
    assert lab.calls == ["sub", "a", "z"]


def test_a_parent_command_leaves_a_returned_stream(lab):
    child = lab.child("START > leave > END", leave=lambda state: Command("z", {"log": "leave"}, graph=Command.PARENT))
    graph = lab.root("START > sub > y > z > END", sub=lambda state: {"log": "lost", "out": child.stream(state)})
    assert lab.run(graph)["log"][-2:] == ["leave", "z"]


def looping(lab, rounds):
    draft = lab.draft("START > tick", tick=lambda state: {"n": state.value("n", 0) + 1})
    draft.add_conditional_edges("tick", lambda state: END if state["n"] >= rounds[0] else "tick", ["tick", END])
    return draft


@pytest.mark.parametrize("place", ["child", "awaited", "returned", "branch", "child in a branch"])
def test_closing_a_stream_stops_a_looping_child_and_the_thread_can_be_resumed(lab, place):
    rounds = [10**9]
    loop = looping(lab, rounds)
    child = loop.compile(compile_config(recursion_limit=10**9))

    async def awaiting(state):
        return await child.ainvoke(state)

    action = {"branch": loop, "awaited": awaiting, "returned": lambda state: {"out": child.stream(state)}}.get(
        place, child
    )
    graph = lab.compile(
        lab.draft("START > sub b > END" if "branch" in place else "START > sub > END", sub=action),
        recursion_limit=10**9,
    )
    lab.read(graph.stream({}, THREAD, branches=True), lambda output: output.state().get("n") == 3)
    rounds[0] = lab.calls.count("tick") + 2
    assert lab.run(graph, None)["n"] == rounds[0]
    assert rounds[0] <= lab.calls.count("tick") <= rounds[0] + 1


def test_cancelling_a_run_stops_a_child_that_a_blocking_node_invoked(saver):
    lab, running, unwound = Lab(True, saver), Event(), Event()
    rounds = [10**9]
    child = looping(lab, rounds).compile(compile_config(recursion_limit=10**9))

    def invoke(state):
        running.set()
        try:
            return child.invoke(state)
        finally:
            unwound.set()

    graph = lab.root("START > sub b > END", sub=invoke)

    async def disconnect():
        task = asyncio.create_task(graph.ainvoke({}, THREAD))
        await asyncio.to_thread(wait_for, running)
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task

    asyncio.run(disconnect())
    wait_for(unwound)
    rounds[0] = lab.calls.count("tick") + 2
    assert lab.run(graph, None) == {"n": rounds[0], "log": ["b"]}


def test_closing_a_stream_closes_the_generators_of_all_branches(lab):
    closed = {"a": Event(), "b": Event()}

    def endless(name):
        try:
            while True:
                yield name
        finally:
            closed[name].set()

    child = lab.child("START > talk > END", talk=lambda state: {"log": endless("b")})
    graph = lab.root("START > a sub > END", a=lambda state: {"log": endless("a")}, sub=child)
    heard = set()
    lab.read(
        graph.stream({}, THREAD), lambda each: heard.update(chunk for *_, chunk in chunks([each])) or len(heard) == 2
    )
    assert all(each.wait(PATIENCE) for each in closed.values())
    assert lab.snapshot(graph).next() == FORK


def test_an_answer_outlasts_a_stream_that_is_closed_early(lab):
    graph = lab.root("START > ask > END", ask=lambda state: {"log": iter([asking("go")(state)["log"], "!"])})
    lab.run(graph)
    lab.read(graph.stream(Command(resume="yes"), THREAD), lambda output: True)
    assert lab.run(graph, None)["log"] == ["go=yes!"]


class Ear(GraphLifecycleListener):
    def __init__(self):
        self.heard = []

    def note(self, event, node_id, config):
        self.heard.append(f"{event} {'/'.join([*places(config.namespace()), node_id])}")

    def before(self, node_id, state, config, cur_time):
        self.note("before", node_id, config)

    def after(self, node_id, state, config, cur_time):
        self.note("after", node_id, config)

    def on_error(self, node_id, state, error, config):
        self.note("error", node_id, config)

    def on_interrupt(self, node_id, state, config):
        self.note("interrupt", node_id, config)

    def on_complete(self, node_id, state, config):
        self.note("complete", node_id, config)


def test_listeners_hear_of_every_node_in_branches_and_children(lab, attach):
    ear = Ear()
    draft = lab.draft("START > a b; a > sub > END; b > END", sub=attach(lab.child("START > c > END")))
    lab.run(lab.compile(draft, with_lifecycle_listener=ear))
    nodes = [FORK, "a/a", "a/sub", "a/sub/c", "b/b"]
    assert Counter(ear.heard) == Counter(
        [f"{event} {node}" for event in ("before", "after") for node in nodes] + [f"complete {END}"]
    )
    assert ear.heard.index("before a/sub") < ear.heard.index("after a/sub/c") < ear.heard.index("after a/sub")


def test_listeners_hear_after_and_then_the_error_of_a_node_in_a_branch(lab):
    ear = Ear()
    with pytest.raises(OSError, match="a"):
        lab.run(lab.compile(lab.draft("START > a b > END", a=failing_once("a")), with_lifecycle_listener=ear))
    assert [each for each in ear.heard if each.endswith("a/a")] == ["before a/a", "after a/a", "error a/a"]


def test_listeners_hear_of_each_pause_once_with_its_place_and_of_no_error(lab, attach):
    ear = Ear()
    draft = lab.draft(
        "START > sub ask > END", ask=asking("one"), sub=attach(lab.child("START > c > END", c=asking("two")))
    )
    lab.run(lab.compile(draft, with_lifecycle_listener=ear))
    events = Counter(each.split()[0] for each in ear.heard)
    assert events == {"before": 4, "after": 4, "interrupt": 2}
    assert ear.heard[-2:] == ["interrupt sub/sub/c", "interrupt ask/ask"]


def test_a_childs_own_listener_hears_only_of_the_child(lab, attach):
    ear = Ear()
    child = lab.draft("START > ask > END", ask=asking("go")).compile(compile_config(with_lifecycle_listener=ear))
    graph = lab.root("START > a > sub > END", sub=attach(child))
    lab.run(graph)
    lab.run(graph, Command(resume="yes"))
    visit = ["before sub/ask", "after sub/ask"]
    assert ear.heard == [*visit, "interrupt sub/ask", *visit, f"complete sub/{END}"]
