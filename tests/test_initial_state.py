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


def test_a_serializer_names_the_class_of_the_states_that_it_reads():
    for factory in (None, v1_1.OverAllState):
        serializer = JacksonStateSerializer(factory)
        assert type(serializer.clone_object({})) is serializer.get_state_type()
