import operator

import pytest

import saa_graph as sg
from saa_graph import END, START
from tests.runtime.support import chain, logs, thread, without_checkpoints


@pytest.mark.parametrize(
    ("result", "message"),
    [
        (["secret"], "Node 'b' returned list. Return a mapping"),
        ("secret", "Node 'b' returned str"),
        (iter(["secret"]), r"To stream, return \{key: generator\}"),
        ({1: "secret"}, "Node 'b' wrote a key of type int"),
        ({"__saa_graph__": "secret"}, "which the engine reserves"),
        (sg.Command("aa"), "Node 'b' wants to go to 'aa', which is not a node. Did you mean 'a'"),
        (sg.Command(resume="secret"), "Node 'b' returned an answer"),
        (sg.Command({"pw": "secret"}), "wants to go to a dict"),
    ],
)
def test_a_bad_result_names_the_node_and_leaves_the_thread_as_it_was(driver, result, message):
    graph = chain(a=logs("a"), b=lambda state: result).compile()
    with pytest.raises(sg.GraphRunnerException, match=message) as failure:
        driver.invoke(graph, {}, thread())
    assert "secret" not in str(failure.value)
    snapshot = graph.get_state(thread())
    assert (dict(snapshot.state()), snapshot.next()) == ({"log": ["a"]}, "b")


@pytest.mark.parametrize(("label", "shown"), [("lfet", "'lfet'"), (None, "None"), ({"secret": 1}, "a dict")])
def test_a_label_without_a_mapping_lists_the_valid_ones(driver, label, shown):
    graph = sg.StateGraph().add_conditional_edges(START, lambda state: label, {"left": END, "right": END}).compile()
    with pytest.raises(sg.GraphRunnerException, match=f"returned {shown}, which has no mapping. .* 'left', 'right'"):
        driver.invoke(graph)


def test_a_nodes_exception_arrives_as_itself_with_a_note(driver):
    error = KeyError("mine")

    def fail(state):
        raise error

    graph = chain(a=fail).compile()
    for _ in range(2):
        with pytest.raises(KeyError) as failure:
            driver.invoke(graph, {}, thread("42"))
    assert failure.value is error
    assert error.__notes__ == ["In node 'a' of thread '42'."]


def contains_itself():
    inner, outer = chain(a=logs("a")), sg.StateGraph()
    outer.add_node("inner", inner).add_edge(START, "inner")
    inner.add_node("outer", outer)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: sg.StateGraph().add_node("a", 42), "The action of node 'a' is not callable"),
        (lambda: sg.StateGraph().add_node("a", None), "The action of node 'a' is not callable"),
        (lambda: sg.StateGraph().add_node("a", sg.HumanNode), "is the class HumanNode. Pass an instance"),
        (lambda: sg.StateGraph().add_node("a", lambda: None), r"must take \(state\) or \(state, config\)"),
        (lambda: sg.StateGraph().add_node("a", lambda a, b, c: {}), r"must take \(state\) or \(state, config\)"),
        (lambda: sg.StateGraph().add_node(START, logs("a")), "is reserved"),
        (lambda: sg.StateGraph().add_node("", logs("a")), "non-empty string"),
        (lambda: sg.StateGraph().add_node("a", logs("a"), timeout=0), "The timeout of node 'a'"),
        (
            lambda: sg.StateGraph().add_conditional_edges("a", "left", {"left": END}),
            "The router of 'a' is not callable",
        ),
        (lambda: sg.StateGraph().add_edge("a", None), "joins node ids"),
        (lambda: chain(a=logs("a")).add_conditional_edges("a", logs("a"), [END]), "beside another edge"),
        (lambda: chain(review=logs("a")).add_edge("review", "reveiw").compile(), "Did you mean 'review'"),
        (lambda: chain(a=logs("a")).compile({"interrupt_before": "a"}), "compile takes a CompileConfig"),
        (lambda: chain(a=logs("a")).compile().set_max_iterations(0), "max_iterations must be .* greater than 0"),
        (lambda: chain(**{"s-a": logs("a"), "s": chain(a=logs("a"))}).compile(), "Two nodes have the id 's-a'"),
        (lambda: sg.CompileConfig.builder().recursion_limit(0), "recursion_limit must be"),
        (lambda: sg.RunnableConfig.builder().max_concurrency(0), "max_concurrency must be"),
        (lambda: sg.RunnableConfig.builder().thread_id(7), r"Pass str\(id\)"),
        (lambda: sg.StateGraph({"log": sg.AppendStrategy}).add_edge(START, END).compile(), r"AppendStrategy\(\)"),
        (lambda: sg.StateGraph(lambda: None).add_edge(START, END).compile(), "factory returned NoneType"),
        (lambda: sg.StateGraph(42), "StateGraph cannot use int"),
        (contains_itself, "contain itself"),
    ],
)
def test_a_bad_graph_is_refused_with_its_cause(build, message):
    with pytest.raises(sg.GraphStateException, match=message):
        build()


def test_several_savers_need_a_choice():
    savers = sg.SaverConfig().register("db", sg.MemorySaver()).register("file", sg.MemorySaver())
    with pytest.raises(sg.GraphStateException, match="'db', 'file'"):
        chain(a=logs("a")).compile(sg.CompileConfig.builder().saver_config(savers).build())


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda graph: graph.invoke("hello"), "inputs are a mapping"),
        (lambda graph: graph.invoke(thread()), "inputs are a mapping"),
        (lambda graph: graph.invoke({}, {"thread_id": "t"}), "must be a RunnableConfig"),
        (lambda graph: graph.invoke({"lgo": 1}, thread()), "Did you mean 'log'"),
        (lambda graph: graph.invoke(None, thread().with_check_point_id("gone")), "has no checkpoint 'gone'"),
        (lambda graph: graph.resume({"ok": True}, thread()), "resume takes a HumanFeedback"),
        (lambda graph: graph.update_state(thread(), {"n": 1}, "reveiw"), "Did you mean 'review'"),
        (lambda graph: graph.update_state(thread(), ["n"]), "takes a mapping"),
    ],
)
def test_a_bad_call_changes_nothing(call, message):
    graph = chain(review=logs("a")).compile()
    graph.invoke({}, thread())
    with pytest.raises(sg.GraphRunnerException, match=message):
        call(graph)
    assert len(graph.get_state_history(thread())) == 2


def test_a_thread_whose_next_node_is_gone_can_be_moved_on():
    config = sg.CompileConfig.builder().build()
    old = chain(a=logs("a"), check=logs("check")).compile(
        sg.CompileConfig.builder(config).interrupt_before("check").build()
    )
    old.invoke({}, thread())
    renamed = chain(a=logs("a"), checks=logs("checks")).compile(config)
    with pytest.raises(sg.GraphRunnerException, match=r"no node 'check'.*Did you mean 'checks'"):
        renamed.invoke(None, thread())
    renamed.update_state(thread(), {}, "a")
    assert renamed.invoke(None, thread()).get()["log"] == ["a", "checks"]


def test_without_checkpoints_there_is_nothing_to_resume_or_inspect():
    graph = chain(a=logs("a")).compile(without_checkpoints().build())
    assert graph.invoke({}, thread()).get()["log"] == graph.invoke({}, thread()).get()["log"] == ["a"]
    for call in (graph.get_state, graph.get_state_history, lambda config: graph.invoke(None, config)):
        with pytest.raises(sg.GraphRunnerException, match="Checkpoints are off"):
            call(thread())


async def ask_model():
    return "reply"


def one_node(action):
    return chain(a=action).compile().invoke()


@pytest.mark.parametrize(
    ("slip", "error", "hint"),
    [
        (lambda: one_node(logs("a"))["log"], TypeError, r"Call get\(\) first"),
        (lambda: one_node(logs("a")).data(), AttributeError, r"call get\(\) first"),
        (lambda: one_node(lambda state: state.value("plan").get()), sg.NoSuchElementException, "no value for 'plan'"),
        (lambda: one_node(lambda state: operator.setitem(state, "n", 1)), TypeError, r"Return \{'n': value\}"),
        (lambda: one_node(lambda state: {"n": ask_model()}), sg.GraphRunnerException, "coroutine to 'n'. Await it"),
        (lambda: sg.StateGraph().add_edge("START", END).compile(), sg.GraphStateException, "Did you mean '__START__'"),
        (lambda: sg.StateGraph(sg.KeyStrategyFactoryBuilder()), sg.GraphStateException, r"Call its build\(\)"),
        (lambda: sg.CompileConfig.builder().saver_config(sg.MemorySaver()), sg.GraphStateException, "register"),
    ],
)
def test_a_common_slip_gets_its_remedy(slip, error, hint):
    with pytest.raises(error, match=hint):
        slip()
