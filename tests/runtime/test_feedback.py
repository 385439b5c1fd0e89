"""Java's ways to wait for a person, `HumanNode` and `InterruptableAction`, with each way to go on."""

from threading import Barrier

import pytest

from saa_graph import (
    END,
    Command,
    GraphRunnerException,
    HumanFeedback,
    HumanNode,
    InterruptableAction,
    InterruptionMetadata,
    Optional,
    RunnableConfig,
)
from tests.runtime.lab import PATIENCE, THREAD, asking, failing_once, questions

FEEDBACK = HumanFeedback({"verdict": "fine"}, "publish")
INPUTS = {"log": "in", "verdict": "open"}


def by_resume(lab, graph):
    return lab.resume(graph, FEEDBACK)


def by_snapshot(lab, graph):
    state = lab.snapshot(graph).state()
    state.with_resume()
    state.with_human_feedback(FEEDBACK)
    return lab.run(graph, state)


def by_initial_node(lab, graph):
    snapshot = lab.snapshot(graph)
    state = snapshot.state().with_resume().with_human_feedback(FEEDBACK)
    return lab.read(graph.stream_from_initial_node(state, snapshot.config()))[-1].state()


def by_edit(lab, graph):
    return lab.outputs(graph, None, lab.edit(graph, FEEDBACK.data()))[-1].state()


def by_config(lab, graph):
    return lab.run(graph, FEEDBACK.data(), THREAD.with_resume())


def by_answer(lab, graph):
    return lab.run(graph, Command(resume=FEEDBACK.data()))


def by_id(lab, graph):
    [pause] = lab.snapshot(graph).interruptions()
    return lab.run(graph, Command(answers={pause.id(): FEEDBACK}))


WITH_FEEDBACK = [by_resume, by_snapshot, by_initial_node, by_id]


def placed(lab, place, draft):
    """The draft as the root, or inside one."""
    if place == "root":
        return lab.compile(draft)
    child = draft.compile()
    action = {"flattened": draft, "invoked": lambda state: child.invoke(state)}.get(place, child)
    return lab.root(
        "START > sub side > END" if place == "branch" else "START > sub > END", sub=action, side=lambda state: {}
    )


everywhere = pytest.mark.parametrize("place", ["root", "flattened", "child", "invoked", "branch"])


@everywhere
@pytest.mark.parametrize("go_on", [*WITH_FEEDBACK, by_edit, by_config, by_answer])
def test_a_human_node_waits_until_it_is_answered(lab, place, go_on):
    publish = lambda state: {"log": f"published {state['verdict']}"}  # noqa: E731
    graph = placed(lab, place, lab.draft("START > a > human > publish > END", human=HumanNode(), publish=publish))
    [pause] = lab.run(graph, INPUTS).interruptions()
    assert pause.node().endswith("human")
    assert [each.id() for each in lab.run(graph, None).interruptions()] == [pause.id()]
    assert go_on(lab, graph)["log"] == ["in", "a", "published fine"]
    assert lab.calls.count("a") == 1


@everywhere
@pytest.mark.parametrize("go_on", WITH_FEEDBACK)
def test_think_follows_the_feedback_and_each_visit_asks_again(lab, place, go_on):
    human = HumanNode()
    draft = lab.draft("START > write > human; publish > END", human=human)
    graph = placed(lab, place, draft.add_conditional_edges("human", human.think, ["write", "publish", END]))
    lab.run(graph, INPUTS)
    assert len(lab.resume(graph, HumanFeedback({"verdict": "poor"}, "write")).interruptions()) == 1
    assert go_on(lab, graph) == {"log": ["in", "write", "write", "publish"], "verdict": "fine"}


def test_an_edit_of_the_child_lets_its_human_node_go_on(lab):
    graph = placed(lab, "child", lab.draft("START > human > b > END", human=HumanNode()))
    [pause] = lab.run(graph, INPUTS).interruptions()
    config = lab.edit(graph, {"verdict": "fine"}, THREAD.with_namespace(pause.namespace()))
    assert lab.run(graph, None, config) == {"log": ["in", "b"], "verdict": "fine"}


def test_an_edit_of_one_branch_does_not_answer_the_human_node_of_another(lab):
    graph = lab.root("START > one two > END", one=HumanNode(), two=HumanNode())
    one, _ = lab.run(graph, INPUTS).interruptions()
    lab.edit(graph, {"verdict": "fine"}, THREAD.with_namespace(one.namespace()))
    assert [each.node() for each in lab.run(graph, None).interruptions()] == ["two"]


def test_one_edit_lets_only_one_visit_go_on(lab):
    graph = placed(lab, "child", lab.draft("START > one > two > END", one=HumanNode(), two=HumanNode()))
    lab.run(graph, INPUTS)
    lab.edit(graph, {"verdict": "fine"})
    assert [lab.run(graph, None).interruptions()[0].node() for _ in range(2)] == ["two", "two"]


def test_an_edit_is_no_answer_to_interrupt(lab):
    graph = lab.root("START > ask > END", ask=asking("go"))
    lab.run(graph)
    assert questions(lab.run(graph, None, lab.edit(graph, {"log": "edit"}))) == ["go"]


@pytest.mark.parametrize(("verdict", "pauses"), [("open", 1), ("fine", 0)])
def test_a_conditioned_human_node_pauses_only_when_its_condition_holds(lab, verdict, pauses):
    human = HumanNode("conditioned", lambda state: state["verdict"] == "open")
    assert (
        len(lab.run(lab.root("START > human > END", human=human), {**INPUTS, "verdict": verdict}).interruptions())
        == pauses
    )


def test_a_human_node_writes_what_its_function_makes_of_the_feedback(lab):
    human = (
        HumanNode.builder().state_update_func(lambda state: {"log": state.human_feedback().data()["verdict"]}).build()
    )
    graph = lab.root("START > human > END", human=human)
    lab.run(graph, INPUTS)
    assert by_resume(lab, graph) == {"log": ["in", "fine"], "verdict": "open"}


@pytest.mark.parametrize("paths", ["START > one > two > END", "START > one b; one > two > END; b > END"])
def test_feedback_at_a_static_interrupt_answers_the_next_human_node_only(lab, paths):
    graph = lab.compile(lab.draft(paths, one=HumanNode(), two=HumanNode()), interrupt_before="one")
    lab.run(graph, INPUTS)
    assert [each.node() for each in by_resume(lab, graph).interruptions()] == ["two"]
    assert [each.node() for each in lab.run(graph, None).interruptions()] == ["two"]


def test_one_feedback_for_two_human_nodes_is_refused(lab):
    graph = lab.root("START > one two > END", one=HumanNode(), two=HumanNode())
    one, two = lab.run(graph, INPUTS).interruptions()
    with pytest.raises(GraphRunnerException, match="answers="):
        by_resume(lab, graph)
    assert lab.run(graph, Command(answers={one.id(): {"log": 1}, two.id(): {"log": 2}}))["log"] == ["in", 1, 2]


def test_each_branch_routes_by_its_own_feedback(lab):
    both_answered = Barrier(2, timeout=PATIENCE)
    human = HumanNode(state_update_func=lambda state: {"place": both_answered.wait()})
    draft = lab.draft("START > one two; p q r s > END", one=human, two=human)
    draft.add_conditional_edges("one", human.think, ["p", "q"]).add_conditional_edges("two", human.think, ["r", "s"])
    graph = lab.compile(draft)
    one, two = lab.run(graph).interruptions()
    answers = {one.id(): HumanFeedback({}, "q"), two.id(): HumanFeedback({}, "r")}
    assert lab.run(graph, Command(answers=answers))["log"] == ["q", "r"]


@everywhere
def test_feedback_outlasts_a_failure_of_the_node_that_reads_it(lab, place):
    flaky = failing_once("done")
    draft = lab.draft(
        "START > read > END", read=lambda state: flaky(state) and {"log": state.human_feedback().next_node_id()}
    )
    graph = placed(lab, place, draft)
    if place == "root":
        graph = lab.compile(draft, interrupt_before="read")
    else:
        graph = lab.compile(graph.state_graph, interrupt_before="sub")
    lab.run(graph)
    with pytest.raises(OSError, match="done"):
        by_resume(lab, graph)
    assert lab.run(graph, None)["log"] == ["publish"]


def test_feedback_answers_interrupt_with_its_data(lab):
    graph = lab.root("START > ask > END", ask=asking("go"))
    lab.run(graph)
    assert by_resume(lab, graph)["log"] == ["go={'verdict': 'fine'}"]


class Publish(InterruptableAction):
    """Asks while the verdict is open."""

    def interrupt(self, node_id, state, config):
        assert isinstance(config, RunnableConfig)
        if state["verdict"] != "open":
            return Optional.empty()
        return Optional.of(InterruptionMetadata.builder(node_id, state).add_metadata("reason", "unread").build())

    def apply(self, state):
        feedback = state.human_feedback()
        return {"log": f"published {(state if feedback is None else feedback.data())['verdict']}"}


@everywhere
@pytest.mark.parametrize("go_on", [*WITH_FEEDBACK, by_edit, by_config, by_answer])
def test_an_interruptable_action_pauses_before_it_runs(lab, place, go_on):
    graph = placed(lab, place, lab.draft("START > a > publish > END", publish=Publish()))
    last = lab.outputs(graph, INPUTS)[-1]
    assert (last.value(), last.metadata("reason").get()) == ({"reason": "unread"}, "unread")
    assert [each.id() for each in lab.run(graph, None).interruptions()] == [last.id()]
    assert go_on(lab, graph)["log"] == ["in", "a", "published fine"]


def test_an_async_interrupt_method_works_too(lab):
    class Awaiting(Publish):
        async def interrupt(self, node_id, state, config):
            return super().interrupt(node_id, state, config)

    graph = lab.root("START > publish > END", publish=Awaiting())
    assert questions(lab.run(graph, INPUTS)) == [{"reason": "unread"}]
    assert by_answer(lab, graph)["log"] == ["in", "published fine"]


@pytest.mark.parametrize("place", ["branch", "child"])
def test_a_router_further_on_finds_the_feedback_of_a_human_node_inside(lab, place):
    human = HumanNode()
    inner = lab.draft("START > human b > END" if place == "branch" else "START > human > b > END", human=human)
    draft = lab.draft("START > sub > j; publish > END", sub=inner if place == "branch" else inner.compile())
    graph = lab.compile(draft.add_conditional_edges("j", human.think, ["publish", END]))
    lab.run(graph)
    assert by_id(lab, graph)["log"] == ["b", "j", "publish"]
