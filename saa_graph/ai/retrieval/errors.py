"""The exceptions of retrieval."""

from saa_graph.errors import GraphRunnerException


class VectorStoreException(GraphRunnerException, ValueError):
    """A vector store refuses a document, a vector, a request or a file. The store is unchanged."""


class FilterException(VectorStoreException):
    """A filter expression cannot be read or evaluated."""
