import pytest

from examples import customer_service
from examples.chat_model import ScriptedModel
from examples.customer_service import SOLUTIONS
from saa_graph import END, START, GraphRunnerException
from tests.examples.outputs import steps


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


def test_an_empty_message_is_refused():
    with pytest.raises(GraphRunnerException, match="the text to classify"):
        customer_service.solve(customer_service.build_graph(), "")
