"""The exceptions of MCP calls."""

from saa_graph.ai.errors import ToolCallException
from saa_graph.errors import GraphRunnerException


class McpException(GraphRunnerException):
    """An MCP server could not be reached, or gave no answer."""

    def __init__(self, message: str, may_have_run: bool = False) -> None:
        super().__init__(message)
        self.may_have_run = may_have_run
        """True if a call was sent and not answered, so that repeating it could do its work twice."""


class McpToolException(McpException, ToolCallException):
    """An MCP server answered a call with an error. A model gets that as the call's result."""
