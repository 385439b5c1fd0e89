"""The time that a schedule follows."""

from datetime import UTC, datetime
from threading import Event

from saa_graph.naming import JavaNamed


class Clock(JavaNamed):
    """The system's time. A test overrides both methods, and gives its clock to `ScheduleConfig`."""

    def instant(self) -> datetime:
        """The present moment, with a time zone."""
        return datetime.now(UTC)

    def sleep(self, seconds: float, stopped: Event) -> None:
        """Waits that long, or until `stopped` is set. It may return early: the caller looks at the time again."""
        # A wait does not count the time that the machine is suspended, nor see the clock being set.
        stopped.wait(min(seconds, 30))
