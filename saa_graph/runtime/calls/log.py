"""The calls that nodes have made under the root's current step, as the thread stores them."""

from __future__ import annotations

from collections.abc import Iterable
from threading import Lock
from typing import Any

from saa_graph.checkpoint.log.journal import CALLS, PAUSES, is_kept
from saa_graph.constants import ENGINE_KEY
from saa_graph.runtime.calls.matching import Record, StepCalls
from saa_graph.runtime.place import Place
from saa_graph.runtime.thread_log import ThreadLog

_RESULT = ENGINE_KEY + "result"


class CallLog:
    """Each stored entry holds only what changed. A step's key names its run, its step id and its node."""

    def __init__(self, thread: ThreadLog, lock: Lock) -> None:
        self._thread = thread
        self.lock = lock
        """Held while the records of any step are read or changed."""
        self._steps: dict[str, StepCalls] = {}

    def load(self, after: int) -> None:
        for entry in reversed(self._thread.log(CALLS).history(after=after)):
            if is_kept(entry.seq, self._thread.rewinds):
                for step_key, records in entry.notes.get("calls", {}).items():
                    for stored in records:
                        self.of_step(step_key).put(Record.restored(stored), is_saved=True)
                if "finished" in entry.notes:
                    step_key, key = entry.notes["finished"]
                    self.of_step(step_key).results[key] = entry.values()[_RESULT]

    def is_empty(self) -> bool:
        return not self._steps

    def of_step(self, step_key: str) -> StepCalls:
        return self._steps.setdefault(step_key, StepCalls())

    def under(self, place: Place) -> dict[str, StepCalls]:
        """The steps of a run and of its children."""
        return {step_key: calls for step_key, calls in list(self._steps.items()) if place.encloses(step_key)}

    def adopt(self, steps: dict[str, StepCalls]) -> None:
        """Takes steps that `under` gave in another process."""
        self._steps.update(steps)

    def forget(self, step_key: str) -> None:
        """Lets go of a step that is over and saved, and so will not run again."""
        self._steps.pop(step_key, None)

    def save(self, step_keys: Iterable[str] | None = None) -> None:
        """Stores what has changed in these steps, or in all. It comes before any answer or checkpoint that needs it."""
        with self.lock:
            changed = {key: self.of_step(key).take_unsaved() for key in step_keys or list(self._steps)}
        if calls := {key: [record.stored() for record in records] for key, records in changed.items() if records}:
            self._thread.log(CALLS).write(None, None, {"calls": calls}, {})

    def save_result(self, step_key: str, key: str, result: Any, place: Place) -> None:
        packed = self._thread.log(PAUSES, place.lineage).pack("the result", result)
        self._thread.log(CALLS).write(None, None, {"finished": [step_key, key]}, {_RESULT: packed})
        self.of_step(step_key).results[key] = packed

    def result(self, step_key: str, key: str, place: Place) -> Any:
        return self._thread.log(PAUSES, place.lineage).unpack("the result", self.of_step(step_key).results[key])
