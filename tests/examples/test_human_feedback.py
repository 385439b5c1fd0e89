import pytest

from examples import human_feedback
from saa_graph import END
from tests.examples.outputs import steps, text_by_label


@pytest.fixture(params=[human_feedback.build_graph, human_feedback.build_graph_with_human_node])
def controller(request):
    return human_feedback.GraphHumanController(request.param())


def test_one_request_streams_to_the_pause_and_another_the_rest(controller, read):
    stream = controller.expand("t", "tides", 2)
    assert text_by_label(read(stream)) == {"expander_llm_stream": "Variant 1: tides\nVariant 2: tides"}
    assert [pause.node() for pause in stream.interruptions()] == ["human_feedback"]

    rest = read(controller.resume("t", True))
    assert steps(rest) == ["human_feedback", "translate", END]
    assert list(text_by_label(rest)) == ["translate_llm_stream"]
    assert rest[-1].state()["expander_content"] == ["Variant 1: tides", "Variant 2: tides"]
    assert rest[-1].state()["translate_content"] == ["(to be put into French) tides"]


def test_each_thread_follows_its_own_decision(controller, read):
    read(controller.expand("refused", "tides"))
    read(controller.expand("approved", "winds"))
    refused, approved = read(controller.resume("refused", False)), read(controller.resume("approved", True))
    assert steps(refused) == ["human_feedback", END]
    assert "translate_content" not in refused[-1].state()
    assert approved[-1].state()["translate_content"] == ["(to be put into French) winds"]
