"""The exceptions of the ready-made nodes."""

from saa_graph.errors import GraphRunnerException


class NodeInputException(GraphRunnerException, ValueError):
    """A key that a node reads is missing, or holds a value that the node cannot use."""


class HttpNodeException(GraphRunnerException):
    """An `HttpNode` got no response, or one past its limit. A response with an error status is no exception."""


def unusable(node: object, key: str | None, value: object, wanted: str) -> NodeInputException:
    found = "is missing" if value is None else f"is of type {type(value).__name__}"
    return NodeInputException(f"{type(node).__name__} needs {wanted} under the key {key!r}, which {found}.")
