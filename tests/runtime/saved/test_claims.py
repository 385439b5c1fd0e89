"""Who may go on with a thread: second answers, take-overs, and forks from old checkpoints."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from threading import Barrier, Event

import pytest

from saa_graph import Command, ConcurrentRunException, GraphRunnerException, HumanFeedback, HumanNode, interrupt
from tests.runtime.lab import PATIENCE, THREAD, asking, failing_once, questions, wait_for


class Held:
    """A node that keeps its first caller waiting."""

    def __init__(self, then=lambda state: {"log": "held"}, first=lambda state: None):
        self.entered, self.released, self.first, self.then = Event(), Event(), first, then

    def apply(self, state):
        result = self.first(state)
        if not self.entered.is_set():
            self.entered.set()
            wait_for(self.released)
        return result or self.then(state)

    @contextmanager
    def during(self, function, *arguments):
        with ThreadPoolExecutor(1) as pool:
            future = pool.submit(function, *arguments)
            try:
                wait_for(self.entered)
                yield future
            finally:
                self.released.set()


@pytest.mark.parametrize("names_checkpoint", [False, True], ids=["thread", "checkpoint"])
@pytest.mark.parametrize("held_in", ["the node", "the next node", "a child"])
def test_a_second_answer_is_refused_while_the_first_is_worked_on_and_after(lab, names_checkpoint, held_in):
    if held_in == "the next node":
        held = Held(lambda state: {})
        graph = lab.root("START > ask > held > END", ask=asking("go"), held=held)
    else:
        held = Held(first=asking("go"))
        graph = lab.root(
            "START > ask > END", ask=held if held_in == "the node" else lab.child("START > ask > END", ask=held)
        )
    [pause] = lab.run(graph).interruptions()
    config = lab.snapshot(graph).config() if names_checkpoint else THREAD
    seconds = [Command(resume="second"), Command(update={"log": "edit"}, answers={pause.id(): "second"})]
    with held.during(lab.run, graph, Command(resume="first"), config) as first:
        for second in seconds:
            with pytest.raises(ConcurrentRunException):
                lab.run(graph, second, config)
    assert first.result()["log"] == ["go=first"]
    for second in seconds:
        with pytest.raises(ConcurrentRunException):
            lab.run(graph, second, config)
    assert lab.snapshot(graph).state()["log"] == ["go=first"]


@pytest.mark.parametrize("kind", ["human node", "static interrupt"])
def test_a_second_feedback_is_refused(lab, kind):
    held, feedback = Held(), HumanFeedback({}, None)
    if kind == "human node":
        graph = lab.root("START > human > held > END", human=HumanNode(), held=held)
    else:
        graph = lab.compile(lab.draft("START > held > END", held=held), interrupt_before="held")
    lab.run(graph)
    config = lab.snapshot(graph).config()
    with held.during(lab.resume, graph, feedback) as first:
        for each in (THREAD, config):
            with pytest.raises(ConcurrentRunException):
                lab.resume(graph, feedback, each)
    assert first.result()["log"] == ["held"]
    with pytest.raises(ConcurrentRunException):
        lab.resume(graph, feedback, config)


def test_of_many_answers_at_once_one_runs(lab):
    graph, start = lab.root("START > ask > pay > END", ask=asking("go")), Barrier(6, timeout=PATIENCE)
    lab.run(graph)

    def answer(number):
        start.wait()
        return lab.run(graph, Command(resume=number))

    with ThreadPoolExecutor(6) as pool:
        futures = [pool.submit(answer, number) for number in range(6)]
    [winner] = [
        number for number, each in enumerate(futures) if not isinstance(each.exception(), ConcurrentRunException)
    ]
    assert lab.snapshot(graph).state()["log"] == [f"go={winner}", "pay"]
    assert lab.calls == ["ask", "ask", "pay"]


@pytest.mark.parametrize("paths", ["START > one > two > END", "START > sub > END"], ids=["root", "child"])
@pytest.mark.parametrize("named_by", ["id", "checkpoint"])
def test_a_repeated_answer_does_not_answer_the_next_question(lab, paths, named_by):
    asks = {"one": asking("one"), "two": asking("two")}
    graph = lab.root(paths, sub=lab.child("START > one > two > END", **asks), **asks)
    [pause] = lab.run(graph).interruptions()
    snapshot = lab.snapshot(graph)
    config = (snapshot.subgraphs() or [snapshot])[0].config()
    answer = (Command(answers={pause.id(): 1}), THREAD) if named_by == "id" else (Command(resume=1), config)
    lab.run(graph, *answer)
    with pytest.raises(ConcurrentRunException):
        lab.run(graph, *answer)
    assert questions(lab.snapshot(graph)) == ["two"]


def test_an_answer_for_another_branch_waits_its_turn(lab):
    held = Held(first=asking("one"))
    graph = lab.root("START > one two > END", one=held, two=asking("two"))
    one, two = lab.run(graph).interruptions()
    with held.during(lab.run, graph, Command(answers={one.id(): 1})) as first, pytest.raises(ConcurrentRunException):
        lab.run(graph, Command(answers={two.id(): 2}))
    assert questions(first.result()) == ["two"]
    assert lab.run(graph, Command(answers={two.id(): 2}))["log"] == ["one=1", "two=2"]


def test_a_claim_adds_nothing_to_the_history(lab):
    graph = lab.root("START > ask > END", ask=lambda state: {"log": [interrupt(), interrupt()]})
    for inputs in ({}, Command(resume=1), None, Command(resume=2)):
        lab.run(graph, inputs)
    assert [each.node() for each in lab.history(graph)] == ["ask", "__START__"]


@pytest.mark.parametrize("paths", ["START > held > z > END", "START > held b > z > END", "START > sub > z > END"])
def test_none_takes_a_thread_over_with_its_answer_and_the_older_run_fails(lab, paths):
    held = Held(first=asking("go"))
    graph = lab.root(paths, held=held, b=lambda state: {}, sub=lab.child("START > held > END", held=held))
    lab.run(graph)
    with held.during(lab.run, graph, Command(resume="yes")) as older:
        assert lab.run(graph, None)["log"] == ["go=yes", "z"]
    assert isinstance(older.exception(), ConcurrentRunException)
    assert lab.snapshot(graph).state()["log"] == ["go=yes", "z"]
    assert lab.calls.count("z") == 1


def test_the_older_run_fails_even_before_the_newer_has_saved_a_step(lab):
    older_node, newer_node = Held(), Held()
    nodes = [newer_node, older_node]
    graph = lab.root("START > held > END", held=lambda state: nodes.pop().apply(state))
    with older_node.during(lab.run, graph) as older, newer_node.during(lab.run, graph, None) as newer:
        older_node.released.set()
        assert isinstance(older.exception(PATIENCE), ConcurrentRunException)
    assert newer.result()["log"] == ["held"]


@pytest.mark.parametrize("target", ["parent", "child"])
def test_an_edit_during_a_run_wins_and_is_not_lost(lab, attach, target):
    held = Held()
    graph = lab.root("START > sub > END", sub=attach(lab.child("START > held > END", held=held)))
    with held.during(lab.run, graph) as running:
        lab.edit(graph, {"log": "edit"}, THREAD if target == "parent" else lab.snapshot(graph).subgraphs()[0].config())
    assert isinstance(running.exception(), ConcurrentRunException)
    assert lab.run(graph, None)["log"] == ["edit", "held"]


def approval(lab, place):
    line = lab.draft("START > a > ask > END", ask=asking("go"))
    paths = "START > s > sub b > END" if place == "branch" else "START > s > sub > END"
    graph = lab.root(paths, sub=line.compile() if place == "child" else line, b=lambda state: {})
    return graph, {"root": "sub-a", "branch": "__PARALLEL__(s)", "child": "sub"}[place]


anywhere = pytest.mark.parametrize("place", ["root", "branch", "child"])


@anywhere
@pytest.mark.parametrize("is_edited", [False, True], ids=["replayed", "edited"])
def test_a_fork_runs_children_afresh_and_asks_again(lab, place, is_edited):
    graph, node = approval(lab, place)
    ids = [lab.run(graph).interruptions()[0].id()]
    lab.run(graph, Command(resume="first"))
    old, past = lab.checkpoint_before(graph, node), [each.state() for each in lab.history(graph)]
    for answer in ("second", "third"):
        lab.take_calls()
        [pause] = lab.run(graph, None, lab.edit(graph, {"mark": 1}, old) if is_edited else old).interruptions()
        ids.append(pause.id())
        assert [each.id() for each in lab.snapshot(graph).interruptions()] == [pause.id()]
        assert lab.run(graph, Command(resume=answer))["log"] == ["s", "a", f"go={answer}"]
        assert lab.calls.count("a") == 1
    assert len(set(ids)) == 3
    assert [each.state() for each in lab.history(graph)][-len(past) :] == past


def test_a_fork_from_the_checkpoint_of_a_question_asks_it_again(lab):
    graph = lab.root("START > ask > END", ask=asking("go"))
    lab.run(graph)
    old = lab.snapshot(graph).config()
    lab.run(graph, Command(resume="first"))
    assert questions(lab.run(graph, None, old)) == ["go"]
    assert lab.run(graph, Command(resume="second"))["log"] == ["go=second"]


@pytest.mark.parametrize("place", ["branch", "child"])
def test_a_fork_from_an_edit_at_a_pause_sees_children_as_they_were_then(lab, place):
    graph, _ = approval(lab, place)
    lab.run(graph)
    old = lab.edit(graph, {"log": "edit"})
    lab.run(graph, Command(resume="first"))
    lab.take_calls()
    assert questions(lab.run(graph, None, old)) == ["go"]
    assert [child.state()["log"].count("edit") for child in lab.snapshot(graph).subgraphs()] == [1]
    assert lab.run(graph, Command(resume="second"))["log"] == ["s", "edit", "a", "go=second"]
    assert lab.calls == ["ask", "ask"]


def test_a_fork_from_an_edit_at_a_pause_passes_the_edit_to_the_child(lab):
    child = lab.child("START > ask > END", ask=lambda state: {"log": f"{interrupt()} {state['colour']}"})
    graph = lab.root("START > sub > END", sub=child)
    lab.run(graph, {"log": "in", "colour": "red"})
    old = lab.edit(graph, {"colour": "blue"})
    assert lab.run(graph, Command(resume="first"))["log"] == ["in", "first blue"]
    lab.run(graph, None, old)
    assert lab.run(graph, Command(resume="second"))["log"] == ["in", "second blue"]


def test_a_repeat_of_an_old_answer_does_not_answer_a_fork(lab):
    graph = lab.root("START > ask > END", ask=asking("go"))
    [pause] = lab.run(graph).interruptions()
    old, answer = lab.edit(graph, {"mark": 1}), Command(answers={pause.id(): "first"})
    lab.run(graph, answer)
    lab.run(graph, None, old)
    with pytest.raises(GraphRunnerException):
        lab.run(graph, answer)
    assert questions(lab.snapshot(graph)) == ["go"]


@anywhere
def test_a_fork_while_paused_drops_the_pending_question(lab, place):
    graph, _ = approval(lab, place)
    [old] = lab.run(graph).interruptions()
    lab.run(graph, None, lab.checkpoint_before(graph, "s"))
    with pytest.raises(GraphRunnerException, match=old.id()):
        lab.run(graph, Command(answers={old.id(): "late"}))
    assert lab.run(graph, Command(resume="yes"))["log"] == ["s", "a", "go=yes"]


@pytest.mark.parametrize("paths", ["START > s > a flaky > END", "START > s > sub > END"], ids=["branch", "child"])
def test_a_fork_that_fails_resumes_as_the_fork(lab, paths):
    outcomes = [lambda state: {"log": "first"}]
    flaky = failing_once("second")
    action = lambda state: (outcomes.pop() if outcomes else flaky)(state)  # noqa: E731
    graph = lab.root(paths, flaky=action, sub=lab.child("START > a > flaky > END", flaky=action))
    lab.run(graph)
    with pytest.raises(OSError, match="second"):
        lab.run(graph, None, lab.history(graph)[1].config())
    lab.take_calls()
    assert (lab.run(graph, None)["log"], lab.calls) == (["s", "a", "second"], ["flaky"])


def test_a_replay_from_a_childs_old_checkpoint_is_refused_with_a_remedy_that_works(lab):
    graph = lab.root("START > sub > END", sub=lab.child("START > a > b > ask > END", ask=asking("go")))
    [pause] = lab.run(graph).interruptions()
    [old] = [each for each in lab.history(graph, THREAD.with_namespace(pause.namespace())) if each.next() == "b"]
    lab.take_calls()
    with pytest.raises(GraphRunnerException, match="update_state"):
        lab.run(graph, None, old.config())
    lab.run(graph, None, lab.edit(graph, {}, old.config()))
    assert lab.calls == ["b", "ask"]


def test_an_edit_of_a_childs_old_checkpoint_winds_that_child_back_and_asks_again(lab):
    child = lab.child("START > a > one > two > END", one=asking("one"), two=asking("two"))
    graph = lab.root("START > sub > END", sub=child)
    lab.run(graph)
    [old] = lab.snapshot(graph).subgraphs()
    lab.run(graph, Command(resume="old"))
    assert questions(lab.run(graph, None, lab.edit(graph, {"log": "edit"}, old.config()))) == ["one"]
    lab.run(graph, Command(resume=1))
    assert lab.run(graph, Command(resume=2))["log"] == ["a", "edit", "one=1", "two=2"]
