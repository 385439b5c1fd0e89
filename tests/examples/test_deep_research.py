from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from examples.chat_model import ScriptedModel
from examples.deep_research import build_graph, nodes
from examples.deep_research.controller import ResearchController, config_of, title_of
from examples.deep_research.plan import Plan, SearchEngine, Status, Step, StepType, parse_plan
from examples.deep_research.script import script
from saa_graph import END, START, SqliteSaver
from saa_graph.observation import ObservationRegistry
from tests.examples.outputs import chunks, steps, text_by_label

QUERY = {"query": "Why do tides differ?"}
UNATTENDED = {**QUERY, "auto_accepted_plan": True}
ROUND = ["team", "dispatch", "__PARALLEL__(dispatch)"]
PLANNING = ["planner", "information"]
OPENING = [START, "coordinator", "rewrite", "background"]


def state_of(controller):
    return controller.graph.get_state(config_of("t")).state()


def test_a_pause_on_sqlite_gives_back_the_plan_and_the_enum(tmp_path):
    with SqliteSaver(tmp_path / "runs.db") as saver:
        inputs = {**QUERY, "search_engine": SearchEngine.ENCYCLOPEDIA}
        assert steps(ResearchController(build_graph(saver=saver)).start("t", inputs)) == [*OPENING, *PLANNING]

    with SqliteSaver(tmp_path / "runs.db") as saver:
        controller = ResearchController(build_graph(saver=saver))
        paused = state_of(controller)
        assert paused["search_engine"] is SearchEngine.ENCYCLOPEDIA
        assert type(paused["current_plan"]) is Plan
        assert paused["current_plan"].steps[0] == Step("the history", StepType.RESEARCH, Status.PENDING)
        ending = ["team", "kb_decision", "reporter", END]
        assert steps(controller.resume("t", True)) == ["human_feedback", *ROUND * 3, *ending]

    with SqliteSaver(tmp_path / "runs.db") as saver:
        final = state_of(ResearchController(build_graph(saver=saver)))
    done = final["current_plan"].steps
    assert [step.worker for step in done] == [*(f"researcher_{n}" for n in (0, 1, 2, 3, 0)), "coder_0"]
    assert all(step.status is Status.COMPLETED and step.result in final["final_report"] for step in done)
    assert "from the encyclopedia" in final["final_report"]


def test_chunks_carry_their_label_and_title_and_idle_workers_are_silent(read):
    outputs = read(build_graph().stream({**UNATTENDED, "max_step_num": 2}))
    assert {(chunk.node(), title_of(chunk)) for chunk in chunks(outputs)} == {
        ("planner_llm_stream", "Planning"),
        ("researcher_0_llm_stream", "the history"),
        ("researcher_1_llm_stream", "the causes"),
        ("reporter_llm_stream", "Report"),
    }
    assert text_by_label(outputs)["reporter_llm_stream"] == outputs[-1].state()["final_report"]


def test_a_wish_leads_to_a_new_plan_and_another_pause():
    controller = ResearchController(build_graph())
    list(controller.start("t", QUERY))
    assert steps(controller.resume("t", False, "the moon")) == ["human_feedback", *PLANNING]
    list(controller.resume("t", True))
    assert "Notes on the moon." in state_of(controller)["final_report"]


def test_a_plain_refusal_ends_the_run():
    controller = ResearchController(build_graph())
    list(controller.start("t", QUERY))
    assert steps(controller.resume("t", False)) == ["human_feedback", END]


def test_small_talk_is_answered_under_an_unregistered_key():
    assert build_graph().invoke({"query": "Hello!"}).get()["output"].startswith("Hello.")


@pytest.mark.parametrize(
    ("inputs", "last_steps"),
    [
        ({"enable_deep_research": False}, ["background", "reporter", END]),
        ({"user_files": ["On bread"], "files_required": True}, ["file_rag", END]),
        ({"enable_report": False}, ["kb_decision", END]),
        ({"knowledge_base": []}, ["kb_decision", "kb_rag", "reporter", END]),
    ],
)
def test_the_inputs_choose_the_route(inputs, last_steps):
    assert steps(build_graph().stream(UNATTENDED | inputs))[-len(last_steps) :] == last_steps


def test_passages_about_the_query_reach_the_report():
    sources = {"user_files": ["Tides in my log", "On bread"], "knowledge_base": ["Tides and the moon"]}
    report = build_graph().invoke(UNATTENDED | sources).get()["final_report"]
    assert "Tides in my log" in report and "Tides and the moon" in report and "bread" not in report


def test_a_model_that_cannot_plan_gets_three_tries():
    model = ScriptedModel(lambda messages: "No idea." if messages[0].text == nodes.PLAN else script(messages))
    assert steps(build_graph(model).stream(QUERY)) == [*OPENING, *PLANNING * 3, "reporter", END]


def test_a_plan_is_read_from_a_numbered_markdown_list():
    plan = parse_plan("t", "Here you go:\n1. **Research:** causes\n- processing: a table", 5)
    assert plan.steps == [Step("causes", StepType.RESEARCH), Step("a table", StepType.PROCESSING)]


def test_the_listener_records_a_span_for_each_visit():
    exporter, provider = InMemorySpanExporter(), TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    build_graph(registry=ObservationRegistry.create(provider)).invoke(UNATTENDED)
    names = Counter(span.name for span in exporter.get_finished_spans())
    assert names["spring.ai.alibaba.graph.node.team"] == 4
    assert names["spring.ai.alibaba.graph.node.coder_3"] == 3


class EndlessModel(ScriptedModel):
    """Streams the notes on the effects until it is closed."""

    def __init__(self):
        super().__init__(script)
        self.is_streaming, self.is_closed = Event(), Event()

    def stream(self, prompt):
        if prompt.messages[-1].text != "the effects":
            yield from super().stream(prompt)
            return
        try:
            while True:
                yield "and so on "
                self.is_streaming.set()
        finally:
            self.is_closed.set()


def test_stop_cancels_the_workers_and_the_thread_can_go_on(tmp_path):
    model = EndlessModel()
    with SqliteSaver(tmp_path / "runs.db") as saver, ThreadPoolExecutor(1) as pool:
        controller = ResearchController(build_graph(model, saver))
        request = pool.submit(steps, controller.start("t", UNATTENDED))
        is_streaming = model.is_streaming.wait(30)
        assert controller.stop("t") and is_streaming
        assert request.result(30)[-1] == "dispatch"
        assert model.is_closed.wait(30)
        assert not controller.stop("t")

    with SqliteSaver(tmp_path / "runs.db") as saver:
        controller = ResearchController(build_graph(saver=saver))
        assert "final_report" not in state_of(controller)
        list(controller.carry_on("t"))
        assert state_of(controller)["final_report"] == build_graph().invoke(UNATTENDED).get()["final_report"]
