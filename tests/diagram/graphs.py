"""Graphs to draw."""

from saa_graph import END, START, Command, CompileConfig, HumanNode, RunnableConfig, StateGraph, interrupt

THREAD = RunnableConfig.builder().thread_id("t").build()


def idle(state):
    return {}


def ask(state):
    return {"answer": interrupt("ok?")}


def line(*names, name=None, **actions):
    graph = StateGraph(name)
    for node in names:
        graph.add_node(node, actions.get(node, idle))
    for source, target in zip([START, *names], [*names, END], strict=True):
        graph.add_edge(source, target)
    return graph


def everything():
    """Has each kind of shape. A run pauses inside `legal`, in a branch."""
    return (
        StateGraph("Review")
        .add_node("plan", idle)
        .add_node("research", line("search", "summarise"))
        .add_node("legal", line("read", "sign", sign=ask).compile())
        .add_node("merge", idle)
        .add_node("decide", lambda state: Command("ship"), {"ship": "approve", "again": "plan"})
        .add_node("approve", HumanNode())
        .add_node("发布", idle)
        .add_edge(START, "plan")
        .add_edge("plan", ["research", "legal"])
        .add_edge(["research", "legal"], "merge")
        .add_edge("merge", "decide")
        .add_conditional_edges("approve", lambda state: "yes", {"yes": "发布", "no": END, "plan": "plan"})
        .add_edge("发布", END)
    )


def compiled(graph, before=(), after=(), before_edge=False):
    builder = CompileConfig.builder().interrupts_before(before).interrupts_after(after)
    return graph.compile(builder.interrupt_before_edge(before_edge).build())


AWKWARD_NAMES = [
    *["end", "graph", "subgraph", "start", "n1", "o", "x", "class", "click", "null", "true", "42", "title"],
    *[
        "意图 识别",
        "ｆｕｌｌ（）",
        "émoji 🎉",
        "e\u0301",
        "two words",
        " padded ",
        "a_b-c",
        "__init__",
        "_a_",
        "a--b--c",
    ],
    *['say "hi"', "it's", "“curly”", "«angle»", "a[0]", "f(x)", "{a}", "a|b", "a;b", "a:b", "a\\b", "back\\", "\\n"],
    *["<b>bold</b>", "<br>", "<img:x.png>", '<a href="x">y</a>', "a < b > c", "<<kind>>", "&amp;", "&#65;", "#65;"],
    *["**bold**", "//it//", "~~wave~~", '""mono""', "`code`", "[[page]]", "<U+0041>", "<&star>", "<$sprite>", "~"],
    *["# head", "= head", "* item", "- item", "1. item", "1) item", "---", "....", "|a|b|", "> quote", "www.a.invalid"],
    *["%date()", "$name", "$1", "!define a b", "/' gone '/", "'gone", "@enduml", "{{", "}}", "a --> b", "as x"],
    *["%% gone", "%%{init: {'theme': 'dark'}}%%", "direction LR", "fa:fa-user", "$$x^2$$", "style a:#f00;", ":::c"],
    *["one\ntwo", "a\r\n@enduml\r\n!define x y", "a\nend\nb", "a\n\nb", "\x1b[31mred", "nul\0", "\ud800", "a\u202eb"],
    *["tab\tbed", " ", "a\u2028b", "🎉", "private\ue000\ue100use", "a\u00a0b", "(a)", "(", ")", "?", "left to right"],
]


def awkward(name):
    """Has the name as its title, a node, a subgraph and a label."""
    return (
        StateGraph(name)
        .add_node(name, line(name))
        .add_conditional_edges(START, lambda state: name, {name: END, "other": name})
        .add_edge(name, END)
    )
