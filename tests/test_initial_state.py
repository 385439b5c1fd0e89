from dataclasses import dataclass, field
from typing import Annotated

from saa_graph import END, START, AppendStrategy, JacksonStateSerializer, RunnableConfig, StateGraph, v1_1


def test_the_initial_state_is_what_the_first_node_sees_and_is_not_saved():
    seen = []
    graph = StateGraph({"log": AppendStrategy()}).add_node("look", lambda state: seen.append(dict(state)) or {})
    graph = graph.add_edge(START, "look").add_edge("look", END).compile()
    for config in (RunnableConfig.builder().thread_id("1").build(), None):
        for word in ("a", "b"):
            expected = graph.get_initial_state({"log": word, "other": 1}, config)
            graph.invoke({"log": word, "other": 1}, config)
            assert seen[-1] == expected
    assert [state["log"] for state in seen] == [["a"], ["a", "b"], ["a"], ["b"]]
    assert graph.with_saver(None).get_initial_state({"log": "c"}) == {"log": ["c"]}


@dataclass
class Notes:
    log: Annotated[list[str], AppendStrategy()] = field(default_factory=lambda: ["seed"])
    limit: int = 3


def test_the_initial_state_has_a_schemas_defaults():
    graph = StateGraph(Notes).add_node("look", lambda state: {}).add_edge(START, "look").add_edge("look", END).compile()
    assert graph.get_initial_state({"log": ["a"]}) == {"log": ["seed", "a"], "limit": 3}


def test_a_serializer_names_the_class_of_the_states_that_it_reads():
    for factory in (None, v1_1.OverAllState):
        serializer = JacksonStateSerializer(factory)
        assert type(serializer.clone_object({})) is serializer.get_state_type()
