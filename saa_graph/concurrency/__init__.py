"""Drivers, task groups, cancel scopes and workers: how one coroutine serves blocking and async callers."""

__all__: list[str] = []
