"""The terminal that stands in for the web layer of the Java applications."""

import sys
from collections.abc import Iterable

from saa_graph import InterruptionMetadata, NodeOutput, StreamingOutput


def ask(question: str, default: str) -> str:
    """The user's answer on a terminal. Without one, the default."""
    if sys.stdin is None or not sys.stdin.isatty():
        print(f"{question} {default}  (no terminal, so this is the default)")
        return default
    try:
        return input(f"{question} [{default}] ").strip() or default
    except (EOFError, KeyboardInterrupt):
        raise SystemExit("\nStopped.") from None


def confirm(question: str) -> bool:
    """Whether the user says yes, which is the default."""
    return ask(question, "yes").lower() in ("y", "yes")


def text_from_user(question: str, default: str) -> str:
    """The command's arguments, or else an answer to the question."""
    return " ".join(sys.argv[1:]).strip() or ask(question, default)


def show(outputs: Iterable[NodeOutput]) -> None:
    """Prints each chunk as it arrives, under its label, and a line for each finished step."""
    label = None
    for output in outputs:
        if isinstance(output, StreamingOutput):
            if output.node() != label:
                print("" if label is None else "\n", f"  {output.node()} > ", sep="", end="")
            print(output.chunk(), end="", flush=True)
            label = output.node()
            continue
        if label is not None:
            print()
        label = None
        if not (output.isSTART() or output.isEND() or isinstance(output, InterruptionMetadata)):
            print(f"[{output.node()}]", *(f"{key} = {_brief(value)}" for key, value in output.update().items()))


def _brief(value: object) -> str:
    text = repr(value)
    return text if len(text) <= 70 else text[:67] + "..."
