"""Java's node that waits for a person."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, Self

from saa_graph.checkpoint.log.journal import PAUSES
from saa_graph.errors import GraphRunnerException, GraphStateException
from saa_graph.model.actions import NodeAction
from saa_graph.naming import JavaNamed
from saa_graph.runtime.interrupts import HUMAN, as_feedback, feedback_fields
from saa_graph.runtime.step import StepExecution, current_step
from saa_graph.state.over_all_state import HumanFeedback, OverAllState

_STRATEGIES = ("always", "conditioned")


class HumanNode(NodeAction):
    """Pauses until it gets feedback: `always`, or when `conditioned` and its condition holds.

    It writes what `state_update_func` returns, or else the feedback's values for the keys that the state knows.
    """

    _stays_with_the_run = True

    def __init__(
        self,
        interrupt_strategy: str = "always",
        interrupt_condition: Callable[[OverAllState], object] | None = None,
        state_update_func: Callable[[OverAllState], Mapping[str, Any]] | None = None,
    ) -> None:
        if interrupt_strategy not in _STRATEGIES:
            # Java would take a misspelt strategy for "never", and let everything through.
            raise GraphStateException(
                f"{interrupt_strategy!r} is no interrupt strategy. Use 'always' or 'conditioned'."
            )
        self._condition = interrupt_condition if interrupt_strategy == "conditioned" else None
        self._state_update_func = state_update_func

    class Builder(JavaNamed):
        """Builds a `HumanNode`."""

        def __init__(self) -> None:
            self._settings: dict[str, Any] = {}

        def interrupt_strategy(self, strategy: str) -> Self:
            """Sets `"always"` or `"conditioned"`."""
            self._settings["interrupt_strategy"] = strategy
            return self

        def interrupt_condition(self, condition: Callable[[OverAllState], object]) -> Self:
            """Sets the test that makes a `"conditioned"` node pause."""
            self._settings["interrupt_condition"] = condition
            return self

        def state_update_func(self, function: Callable[[OverAllState], Mapping[str, Any]]) -> Self:
            """Sets the function that makes the node's writes from a state with feedback."""
            self._settings["state_update_func"] = function
            return self

        def build(self) -> HumanNode:
            """The node."""
            return HumanNode(**self._settings)

        interruptStrategy = interrupt_strategy
        interruptCondition = interrupt_condition
        stateUpdateFunc = state_update_func

    @staticmethod
    def builder() -> HumanNode.Builder:
        """A new builder."""
        return HumanNode.Builder()

    def apply(self, state: OverAllState, /) -> Mapping[str, Any]:
        """Pauses, or returns the writes that the feedback leads to."""
        if self._condition is not None and not self._condition(state):
            return {}
        feedback = _feedback_for(state)
        state.with_human_feedback(feedback).without_resume()
        if self._state_update_func is not None:
            return self._state_update_func(state)
        return {
            key: value for key, value in (feedback.data() or {}).items() if key in state or state.contain_strategy(key)
        }

    def think(self, state: OverAllState) -> str:
        """A router that follows the feedback's next node id."""
        feedback = state.human_feedback()
        next_node_id = None if feedback is None else feedback.next_node_id()
        if next_node_id is None:
            raise GraphRunnerException(
                "HumanNode.think found no next node id. Resume with HumanFeedback(data, next_node_id), "
                "or move the thread on with update_state(config, values, as_node)."
            )
        return next_node_id


def _feedback_for(state: OverAllState) -> HumanFeedback:
    visit, given = current_step.get(), state.human_feedback()
    if visit is None or not visit.is_open:
        if given is None or not state.is_resume():
            raise GraphRunnerException("A HumanNode can pause only inside a run. Flag the state and attach feedback.")
        return given
    if given is not None:
        _spend(visit, given)
    return as_feedback(visit.ask(HUMAN, state.interrupt_message()))


def _spend(visit: StepExecution, feedback: HumanFeedback) -> None:
    """Feedback that was given at a static interrupt answers the first HumanNode to ask, and only that one."""
    session = visit.run.session
    with session.lock:
        if session.pauses.has_unspent_feedback:
            track = session.track(PAUSES, visit.run.lineage)
            session.pauses.answers[visit.next_key(HUMAN)] = track.pack("the answer", feedback_fields(feedback))
            session.pauses.has_unspent_feedback = False
