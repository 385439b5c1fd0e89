from collections.abc import Iterable

from examples.chat_model import chat_model
from examples.console import ask, text_from_user
from examples.deep_research.controller import ResearchController, config_of, title_of
from examples.deep_research.graph import build_graph
from examples.deep_research.plan import SearchEngine
from examples.deep_research.script import script
from saa_graph import NodeOutput, StreamingOutput


def show_by_title(outputs: Iterable[NodeOutput]) -> None:
    """Workers stream at once, so their chunks are gathered and printed when the step is over."""
    texts: dict[str, str] = {}
    for output in outputs:
        if isinstance(output, StreamingOutput):
            texts[title_of(output)] = texts.get(title_of(output), "") + output.chunk()
            continue
        for title, text in texts.items():
            print(f"## {title}\n{text}\n")
        texts.clear()


model = chat_model(script)
print(f"Model: {model.label}")
controller = ResearchController(build_graph(model))
query = text_from_user("What shall I research?", "Why do tides differ between coasts?")
show_by_title(controller.start("console", {"query": query, "search_engine": SearchEngine.ENCYCLOPEDIA}))
while (snapshot := controller.graph.getState(config_of("console"))).interruptions():
    answer = ask("Accept the plan (yes, no, or what to add)?", "yes")
    is_yes, is_no = answer.lower() in ("y", "yes"), answer.lower() in ("n", "no")
    show_by_title(controller.resume("console", is_yes, None if is_yes or is_no else answer))
snapshot.state().value("output").ifPresent(print)
