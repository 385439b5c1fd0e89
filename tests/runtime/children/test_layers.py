"""An agent made of layers: the scenarios of a LangGraph lesson on subgraphs, without the traps that it warns of."""

import operator
from functools import partial
from typing import Annotated, Literal, TypedDict

import pytest

from saa_graph import (
    START,
    Command,
    GraphRunnerException,
    MissingCheckpointException,
    ParentCommand,
    Send,
    StateGraph,
    SubgraphMemory,
    interrupt,
)
from tests.runtime.lab import THREAD, places, questions, steps, thread, writing

HARBOURS = {"north": {"tern": 4, "auk": 9, "skua": 2}, "south": {"tern": 4}}
SURVEY = ["auk: 9 crates", "skua: 2 crates", "tern: 4 crates"]
Lines = Annotated[list[str], operator.add]


class Survey(TypedDict):
    harbour: str
    boats: list[str]
    notes: Lines


class SurveyInput(TypedDict):
    harbour: str


class SurveyOutput(TypedDict):
    notes: list[str]


class Office(TypedDict):
    harbour: str
    notes: Lines
    report: str


class Launch(TypedDict):
    harbour: str
    boat: str
    outcome: str


def list_boats(state):
    return {"boats": sorted(HARBOURS[state["harbour"]])}


def count_crates(state):
    return {"notes": [f"{boat}: {HARBOURS[state['harbour']][boat]} crates" for boat in state["boats"]]}


def report(state):
    return {"report": f"{len(state['notes'])} notes"}


def survey_layer(lab, first=list_boats, **schemas):
    return lab.child("START > list > count > END", StateGraph(Survey, **schemas), list=first, count=count_crates)


def launch_layer(lab):
    return lab.child(
        "START > pick > approve > sail > END",
        StateGraph(Launch),
        pick=writing(boat="auk"),
        approve=lambda state: {"boat": state["boat"] if interrupt({"boat": state["boat"]}) == "yes" else ""},
        sail=lambda state: {"outcome": "sailed" if state["boat"] else "moored"},
    )


def test_a_layer_runs_alone(lab):
    result = lab.run(survey_layer(lab), {"harbour": "north"}, None)
    assert result == {"harbour": "north", "boats": ["auk", "skua", "tern"], "notes": SURVEY}


@pytest.mark.parametrize(
    ("schemas", "notes_at_entry"),
    [({}, ["opened"]), ({"input_schema": SurveyInput, "output_schema": SurveyOutput}, [])],
    ids=["no schemas", "schemas"],
)
def test_a_layer_as_a_node_doubles_nothing_and_keeps_its_own_keys(lab, schemas, notes_at_entry):
    seen = []
    layer = survey_layer(lab, lambda state: seen.append(state["notes"]) or list_boats(state), **schemas)
    graph = lab.root(
        "START > open > survey > report > END",
        StateGraph(Office),
        open=writing(notes=["opened"]),
        survey=layer,
        report=report,
    )
    assert lab.run(graph, {"harbour": "north"}) == {
        "harbour": "north",
        "notes": ["opened", *SURVEY],
        "report": "4 notes",
    }
    assert seen == [notes_at_entry]


def test_a_wrapper_translates_between_schemas(lab):
    class Diary(TypedDict):
        place: str
        entries: Lines

    layer = survey_layer(lab)

    def survey(state):
        found = layer.invoke({"harbour": state["place"], "boats": [], "notes": []}).get()
        return {"entries": [f"seen {note}" for note in found["notes"]]}

    graph = lab.root("START > open > survey > END", StateGraph(Diary), open=writing(entries=["opened"]), survey=survey)
    result = lab.run(graph, {"place": "south", "entries": []})
    assert result == {"place": "south", "entries": ["opened", "seen tern: 4 crates"]}


@pytest.mark.parametrize("is_wrapped", [False, True], ids=["node", "wrapper"])
def test_a_pause_in_a_layer_resumes_at_the_node_that_asked(lab, is_wrapped):
    layer, wrapper = launch_layer(lab), ["launch"] * is_wrapped
    action = (lambda state: layer.invoke(state)) if is_wrapped else layer
    graph = lab.root("START > launch > END", StateGraph(Launch), launch=action)

    assert questions(lab.run(graph, {"harbour": "north", "boat": "", "outcome": ""})) == [{"boat": "auk"}]
    assert lab.take_calls() == [*wrapper, "pick", "approve"]
    parent = lab.snapshot(graph)
    [child] = parent.subgraphs()
    assert (parent.next(), child.next(), child.state()["boat"]) == ("launch", "approve", "auk")
    assert places(child.namespace()) == ("launch",)

    assert lab.run(graph, Command(resume="yes")) == {"harbour": "north", "boat": "auk", "outcome": "sailed"}
    assert lab.take_calls() == [*wrapper, "approve", "sail"]
    assert lab.snapshot(graph).subgraphs() == []
    assert lab.snapshot(graph, THREAD.with_namespace(child.namespace())).state()["outcome"] == "sailed"
    assert [each.node() for each in lab.history(graph)] == ["launch", START]


@pytest.mark.parametrize("kept_in", ["dict", "attribute", "partial"])
def test_a_layer_can_be_read_wherever_its_wrapper_keeps_it(lab, kept_in):
    class Wrapper:
        layer = launch_layer(lab)

        def apply(self, state):
            return self.layer.invoke(state)

    layers = {"launch": Wrapper.layer}
    action = {
        "dict": lambda state: layers["launch"].invoke(state),
        "attribute": Wrapper(),
        "partial": partial(lambda layer, state: layer.invoke(state), Wrapper.layer),
    }[kept_in]
    graph = lab.root("START > launch > END", StateGraph(Launch), launch=action)
    [pause] = lab.run(graph, {"harbour": "north"}).interruptions()
    assert [child.next() for child in lab.snapshot(graph).subgraphs()] == ["approve"]
    assert lab.snapshot(graph, THREAD.with_namespace(pause.namespace())).state()["boat"] == "auk"


def careful(layer, caught):
    def wrapper(state):
        try:
            result = layer.invoke(state)
        except Exception as error:
            caught.append(error)
            return {}
        caught.append("went on")
        return result

    return wrapper


def test_except_exception_lets_a_pause_through(lab):
    caught = []
    graph = lab.root("START > launch > END", StateGraph(Launch), launch=careful(launch_layer(lab), caught))
    assert questions(lab.run(graph, {"harbour": "north"})) == [{"boat": "auk"}]
    assert caught == []
    assert lab.run(graph, Command(resume="no"))["outcome"] == "moored"


@pytest.mark.parametrize("config", [None, THREAD], ids=["no thread", "thread"])
def test_a_layer_with_a_pause_is_tested_alone_as_it_was_compiled(lab, config):
    layer = launch_layer(lab)
    graph = lab.root("START > launch > END", StateGraph(Launch), launch=layer)
    assert questions(lab.run(layer, {"harbour": "north"}, config)) == [{"boat": "auk"}]
    assert questions(lab.run(graph, {"harbour": "south"})) == [{"boat": "auk"}]
    assert lab.run(layer, Command(resume="yes"), config) == {"harbour": "north", "boat": "auk", "outcome": "sailed"}
    assert lab.run(graph, Command(resume="no")) == {"harbour": "south", "boat": "", "outcome": "moored"}


class Visit(TypedDict):
    boat: str
    summary: str


class Inspection(Visit):
    boarded: Lines


def inspection_layer(lab, memory):
    def sign(state):
        interrupt(state["boat"])
        return {"summary": "+".join(state["boarded"])}

    board = lambda state: {"boarded": [state["boat"]]}  # noqa: E731
    return lab.child("START > board > sign > END", StateGraph(Inspection), memory=memory, board=board, sign=sign)


@pytest.mark.parametrize(
    ("memory", "snapshots", "repeated", "summaries"),
    [
        (SubgraphMemory.PER_CALL, 1, ["sign"], ["auk", "tern"]),
        (SubgraphMemory.PER_THREAD, 1, ["sign"], ["auk", "auk+tern"]),
        (SubgraphMemory.NONE, 0, ["board", "sign"], ["auk", "tern"]),
    ],
    ids=["per call", "per thread", "none"],
)
def test_the_three_memory_modes(lab, memory, snapshots, repeated, summaries):
    graph = lab.root("START > inspect > END", StateGraph(Visit), inspect=inspection_layer(lab, memory))
    for boat, summary in zip(["auk", "tern"], summaries, strict=True):
        assert questions(lab.run(graph, {"boat": boat, "summary": ""})) == [boat]
        assert len(lab.snapshot(graph).subgraphs()) == snapshots
        lab.take_calls()
        assert lab.run(graph, Command(resume="yes")) == {"boat": boat, "summary": summary}
        assert lab.take_calls() == repeated
    assert lab.snapshot(graph).subgraphs() == []
    if memory is SubgraphMemory.PER_THREAD:
        assert lab.snapshot(graph, THREAD.with_namespace(("inspect",))).state()["boarded"] == ["auk", "tern"]
    else:
        with pytest.raises(MissingCheckpointException, match="inspect"):
            lab.snapshot(graph, THREAD.with_namespace(("inspect",)))


def two_inspections(lab, memory):
    draft = lab.draft("inspect > END", StateGraph(Visit), inspect=inspection_layer(lab, memory))
    sends = [Send("inspect", {"boat": boat}) for boat in ("auk", "tern")]
    return lab.compile(draft.add_conditional_edges(START, lambda state: sends, ["inspect"]))


@pytest.mark.parametrize("limit", [1, 2], ids=["in turn", "overlapping"])
def test_two_copies_of_a_per_thread_layer_are_an_error(lab, limit):
    with pytest.raises(GraphRunnerException, match=r"'inspect'.*PER_THREAD"):
        lab.run(two_inspections(lab, SubgraphMemory.PER_THREAD), {}, thread().max_concurrency(limit).build())


@pytest.mark.parametrize("memory", [SubgraphMemory.PER_CALL, SubgraphMemory.NONE])
def test_two_copies_of_another_layer_each_ask_their_own_question(lab, memory):
    graph = two_inspections(lab, memory)
    paused = lab.run(graph)
    assert questions(paused) == ["auk", "tern"]
    assert lab.run(graph, Command(answers={each.id(): "yes" for each in paused.interruptions()})) == {"summary": "tern"}


@pytest.mark.parametrize(
    ("options", "inner"),
    [({"subgraphs": False}, []), ({}, [("survey/list", ["boats"]), ("survey/count", ["notes"])])],
    ids=["hidden", "default"],
)
def test_a_stream_shows_a_layer_under_its_namespace(lab, options, inner):
    graph = lab.root("START > survey > report > END", StateGraph(Office), survey=survey_layer(lab), report=report)
    outputs = lab.outputs(graph, {"harbour": "north"}, **options)[1:-1]
    shown = list(zip(steps(outputs), [list(each.update()) for each in outputs], strict=True))
    assert shown == [*inner, ("survey", ["notes"]), ("report", ["report"])]


def check_layer(lab):
    def weigh(state) -> Command[Literal["escalate", "report"]]:
        heavy = [f"{boat} is too heavy" for boat in state["boats"] if HARBOURS[state["harbour"]][boat] > 5]
        return Command("escalate" if heavy else "report", {"notes": heavy or ["all light"]}, graph=Command.PARENT)

    listing = lambda state: {**list_boats(state), "notes": ["listed"]}  # noqa: E731
    return lab.child("START > list > weigh", StateGraph(Survey), list=listing, weigh=weigh)


def checking_office(lab, check, edge=""):
    paths = "START > check; escalate > report > END" + edge
    return lab.root(paths, StateGraph(Office), check=check, escalate=writing(), report=writing())


@pytest.mark.parametrize("edge", ["", "; check > report"], ids=["no edge", "edge"])
@pytest.mark.parametrize(
    ("harbour", "after", "notes"),
    [("north", ["escalate", "report"], ["auk is too heavy"]), ("south", ["report"], ["all light"])],
)
def test_a_parent_command_replaces_the_edges_and_brings_only_its_update(lab, edge, harbour, after, notes):
    assert lab.run(checking_office(lab, check_layer(lab), edge), {"harbour": harbour})["notes"] == notes
    assert lab.calls == ["list", "weigh", *after]


def test_a_parent_command_passes_except_exception_and_skips_the_rest_of_the_wrapper(lab):
    caught = []
    result = lab.run(checking_office(lab, careful(check_layer(lab), caught)), {"harbour": "north"})
    assert (result["notes"], caught) == (["auk is too heavy"], [])
    assert lab.calls == ["check", "list", "weigh", "escalate", "report"]


def test_a_parent_command_without_a_parent_can_be_caught_and_read(lab):
    with pytest.raises(ParentCommand, match="escalate") as caught:
        lab.run(check_layer(lab), {"harbour": "north"})
    command = caught.value.command()
    assert isinstance(caught.value, GraphRunnerException)
    assert (command.goto_node(), command.update()) == ("escalate", {"notes": ["auk is too heavy"]})
    assert "too heavy" not in str(caught.value)


def test_an_annotation_may_name_a_node_of_the_parent(lab):
    def leave(state) -> Command[Literal["report"]]:
        return Command("report", graph=Command.PARENT)

    layer = StateGraph(Survey).add_node("leave", leave).add_edge(START, "leave").compile()
    lab.run(checking_office(lab, layer), {"harbour": "north"})
    assert lab.calls == ["report"]


@pytest.mark.parametrize("notes_type", [list[str], Lines], ids=["replaced", "appended"])
def test_two_layers_together(lab, notes_type):
    class Day(TypedDict):
        harbour: str
        notes: notes_type
        trips: Lines

    survey, launch = survey_layer(lab), launch_layer(lab)

    def trip(state):
        result = launch.invoke({"harbour": state["harbour"]}).get()
        return {"trips": [f"{result['boat']} {result['outcome']}"]}

    graph = lab.root("START > map > trip > END", StateGraph(Day), map=survey, trip=trip)
    inputs = {"harbour": "north", "notes": ["opened"], "trips": []}

    assert questions(lab.run(graph, inputs)) == [{"boat": "auk"}]
    snapshot = lab.snapshot(graph)
    assert (snapshot.next(), [child.next() for child in snapshot.subgraphs()]) == ("trip", ["approve"])
    lab.take_calls()
    result = lab.run(graph, Command(resume="yes"))
    assert (result["notes"], result["trips"]) == (["opened", *SURVEY], ["auk sailed"])
    assert lab.take_calls() == ["trip", "approve", "sail"]
    assert lab.run(survey, {"harbour": "north"})["notes"] == result["notes"][1:]
    shown = steps(lab.outputs(graph, inputs, thread("another").build()))
    assert shown == ["map/list", "map/count", "map", "trip/pick", "trip/approve"]
