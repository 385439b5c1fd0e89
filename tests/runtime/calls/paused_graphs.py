"""The graphs behind tests/data/stores/v1-paused, which the release of stored format 1 wrote with `pause_all`."""

from saa_graph import (
    END,
    START,
    AppendStrategy,
    Command,
    CompileConfig,
    RunnableConfig,
    SaverConfig,
    Send,
    StateGraph,
    interrupt,
)

RAN = []


def config(name):
    return RunnableConfig.builder().thread_id(name).build()


def single(action):
    return StateGraph({"log": AppendStrategy()}).add_node("n", action).add_edge(START, "n").add_edge("n", END)


def noted(name):
    RAN.append(name)
    return {"log": name}


def graphs(saver):
    working = single(lambda state: noted(state["input"])).compile()
    asking = single(lambda state: {"log": interrupt("inner")}).compile()

    def calling(state):
        results = [working.invoke({"input": name}).get()["log"][0] for name in ("x", "y")]
        return {"log": [*results, *asking.invoke({}).get()["log"]]}

    fork = StateGraph({"log": AppendStrategy()}).add_node("pay", lambda state: noted("pay")).add_node("sub", asking)
    fork.add_edge(START, ["pay", "sub"]).add_edge(["pay", "sub"], END)
    sends = StateGraph({"log": AppendStrategy()}).add_node("ask", lambda state: {"log": interrupt(state["x"])})
    sends.add_conditional_edges(START, lambda state: [Send("ask", {"x": x}) for x in "pq"], ["ask"]).add_edge(
        "ask", END
    )
    questions = single(lambda state: {"log": [interrupt("first"), interrupt("second")]})
    settings = CompileConfig.builder().saver_config(SaverConfig().register("db", saver)).build()
    drafts = {"questions": questions, "children": single(calling), "fork": fork, "sends": sends}
    return {name: draft.compile(settings) for name, draft in drafts.items()}


def pause_all(saver):
    for name, graph in graphs(saver).items():
        first = graph.invoke({}, config(name)).get().interruptions()[0]
        if name in ("questions", "sends"):
            graph.invoke(Command(answers={first.id(): "old answer"}), config(name))
