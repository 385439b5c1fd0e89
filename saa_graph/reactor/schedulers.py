"""Reactor's schedulers, for `subscribe_on` and `publish_on`."""

from enum import Enum

from saa_graph.naming import JavaNamed


class Scheduler(Enum):
    """Where work runs."""

    IMMEDIATE = "immediate"
    BACKGROUND = "background"


class Schedulers(JavaNamed):
    """The schedulers by their Java names. Both pools are the engine's worker threads."""

    @staticmethod
    def bounded_elastic() -> Scheduler:
        """The background, for work that blocks."""
        return Scheduler.BACKGROUND

    @staticmethod
    def parallel() -> Scheduler:
        """The background, for work that computes."""
        return Scheduler.BACKGROUND

    @staticmethod
    def immediate() -> Scheduler:
        """Wherever the stream is running already."""
        return Scheduler.IMMEDIATE

    boundedElastic = bounded_elastic


def is_background(scheduler: Scheduler) -> bool:
    if not isinstance(scheduler, Scheduler):
        raise TypeError(f"Expected a scheduler such as Schedulers.bounded_elastic(), not a {type(scheduler).__name__}.")
    return scheduler is Scheduler.BACKGROUND
