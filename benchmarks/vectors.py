"""The vectors that the search workload runs on. Each query is one of them, so that its nearest row is known."""

from typing import Any

DIMENSIONS = 384
QUERIES = 20


def unit_vectors(size: int) -> Any:
    """A matrix of 32-bit floats, with rows of length 1."""
    import numpy

    vectors = numpy.random.default_rng(0).standard_normal((size, DIMENSIONS), dtype=numpy.float32)
    vectors /= numpy.linalg.norm(vectors, axis=1, keepdims=True)
    return vectors


def query_rows(size: int) -> list[int]:
    return [size * query // QUERIES for query in range(QUERIES)]
