from threading import Barrier

from examples import language_nodes, parallel_streaming
from examples.chat_model import ScriptedModel
from saa_graph import END, START
from tests.examples.outputs import steps, text_by_label


class MeetingModel(ScriptedModel):
    """A stream gets past its first chunk only while the other one is under way."""

    def __init__(self):
        super().__init__(language_nodes.script)
        self.barrier = Barrier(2, timeout=30)

    def stream(self, prompt):
        first, *rest = super().stream(prompt)
        yield first
        self.barrier.wait()
        yield from rest


def test_both_branches_stream_at_once_and_the_merge_gets_both(read):
    outputs = read(parallel_streaming.build_graph(MeetingModel()).stream({"query": "tides", "expander_number": 1}))
    assert steps(outputs) == [START, "__PARALLEL__(__START__)", "merge", END]
    assert text_by_label(outputs) == {
        "translate_llm_stream": "(to be put into French) tides",
        "expander_llm_stream": "Variant 1: tides",
    }
    state = outputs[-1].state()
    assert state["merge_result"] == {"translation": ["(to be put into French) tides"], "variants": ["Variant 1: tides"]}
    assert state["progress"] == ["translation started", "translation finished", "merged"]
