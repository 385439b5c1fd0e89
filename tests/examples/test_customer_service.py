import pytest

from examples import customer_service, demo
from examples.chat_model import ScriptedModel
from examples.customer_service import SOLUTIONS
from saa_graph import END, START, Command, RunnableConfig
from tests.examples.outputs import chunks, steps, text_by_label


@pytest.mark.parametrize(
    ("text", "category"),
    [
        ("I love it, and the delivery was fast!", "positive"),
        ("质量很好，非常满意", "positive"),
        ("I want a refund.", "after-sale"),
        ("Great, my parcel is late again.", "transportation"),
        ("快递一直没到", "transportation"),
        ("The kettle arrived broken.", "quality"),
        ("I am not happy.", "others"),
        ("", "others"),
    ],
)
def test_a_message_is_routed_by_what_it_says(text, category, read):
    graph = customer_service.build_graph()
    topic = [] if category == "positive" else ["topic"]
    assert steps(read(graph.stream({"input": text}))) == [START, "sentiment", *topic, "recorder", END]
    assert customer_service.solve(graph, text) == SOLUTIONS[category]


@pytest.mark.parametrize(
    ("reply", "category"),
    [("It is Positive, not negative.", "positive"), ("Negative: about quality.", "quality"), ("Pardon?", "others")],
)
def test_a_talkative_model_still_routes(reply, category):
    graph = customer_service.build_graph(ScriptedModel(lambda messages: reply))
    assert customer_service.solve(graph, "anything") == SOLUTIONS[category]


@pytest.mark.parametrize(("answer", "node"), [(True, "send"), (False, "hold"), ("no", "hold")])
def test_the_demo_streams_pauses_and_resumes(answer, node, read):
    graph, config = demo.build_graph(), RunnableConfig.builder().thread_id("t").build()
    first = read(graph.stream({"input": "The lid is cracked."}, config))
    paused = graph.get_state(config)
    assert len(chunks(first)) > 5
    assert text_by_label(first) == {"draft": paused.state()["reply"]}
    assert SOLUTIONS["quality"] in paused.state()["reply"]
    assert [pause.node() for pause in paused.interruptions()] == ["approval"]
    assert "status" not in paused.state()
    assert steps(read(graph.stream(Command(resume=answer), config))) == ["approval", node, END]
