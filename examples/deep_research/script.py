"""Templates in place of a model."""

from collections.abc import Sequence

from examples.deep_research import nodes
from saa_graph import Message

_ASPECTS = ("the history", "the causes", "the effects", "the measurements", "the open questions")


def script(messages: Sequence[Message]) -> str:
    instruction, text = messages[0].getText(), messages[-1].getText()
    match instruction:
        case nodes.COORDINATE:
            return "Hello. What shall I look into?" if text.lower().strip(" !.") in ("hello", "hi") else "research"
        case nodes.REWRITE:
            return text.rstrip("?")
        case nodes.PLAN:
            _, *wishes = text.split("\nAlso cover: ")
            research = [f"research: {aspect}" for aspect in (*_ASPECTS, *wishes)]
            return "\n".join([*research, "processing: a comparison of the findings"])
        case nodes.WORK:
            return f"Notes on {text}."
        case nodes.REPORT:
            return "\n".join(f"- {line}" for line in text.splitlines())
    return f"Background on {text}, from the {instruction.removeprefix(nodes.BACKGROUND)}."
