"""Drivers, task groups, cancel scopes and workers: how one coroutine serves blocking and async callers."""

from saa_graph.concurrency.workers import set_max_threads

__all__ = ["set_max_threads"]
