"""The questions that a thread is waiting on, and the answers that it has been given."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from saa_graph.checkpoint.log.journal import PAUSES, NamespaceLog, have_one_writer
from saa_graph.constants import ENGINE_KEY
from saa_graph.outputs.node_output import InterruptionMetadata
from saa_graph.runnable_config import Namespace
from saa_graph.state.over_all_state import HumanFeedback, OverAllState

if TYPE_CHECKING:
    from saa_graph.runtime.run import Run
    from saa_graph.runtime.session import Session

GATE, CALL, HUMAN, HOOK = "gate", "call", "human", "hook"
"""Who pauses: a static interrupt, `interrupt()`, a `HumanNode`, an `InterruptableAction`."""


class Paused(BaseException):
    """Unwinds a run that has asked a question. It is no `Exception`, so users' handlers let it pass."""


class Question(NamedTuple):
    id: str
    key: str
    """Names the call that asks: its namespace, its visit, its node and its place among that node's calls."""
    kind: str
    node: str
    namespace: Namespace
    graphs: list[str]
    """The fingerprints of the subgraphs down to the one that asks, whose serializer stores question and answer."""
    value: Any
    is_edited: bool = False
    """Whether the asker's state has been edited since. In Java's style of resuming, that answers a `HumanNode`."""


class Asked(NamedTuple):
    run: Run
    question: Question
    shown: InterruptionMetadata


def as_feedback(packed: Mapping[str, Any]) -> HumanFeedback:
    return HumanFeedback(packed["data"], packed["next_node_id"])


def feedback_fields(answer: Any) -> dict[str, Any]:
    """Any answer as the plain fields of a `HumanFeedback`."""
    if isinstance(answer, HumanFeedback):
        return {"data": dict(answer.data() or {}), "next_node_id": answer.next_node_id()}
    if isinstance(answer, Mapping):
        return {"data": dict(answer), "next_node_id": None}
    return {"data": {"answer": answer}, "next_node_id": answer if isinstance(answer, str) else None}


class Pauses:
    """Belongs to one visit of the root run, and is stored outside history. Its values are packed for storage."""

    def __init__(self) -> None:
        self.pending: dict[str, Question] = {}
        self.answers: dict[str, Any] = {}
        self.feedback: Any = None
        self.has_unspent_feedback = False
        """Whether feedback came that answered no question, so that the next `HumanNode` may take it."""
        self.is_claimed = False
        """Whether the thread's last run came with an answer or feedback, and has not asked again or failed since."""
        self.answered_ids: list[str] = []
        """Of the last claim, to tell a repeated answer from a wrong id."""
        self.visit: str | None = None
        self.asked: dict[str, Asked] = {}
        """What has been asked since the root was started or resumed."""

    def load(self, root: Run) -> None:
        visit, entry = root.visit, root.session.track(PAUSES).newest(root.session.rewinds)
        if entry is None:
            return
        is_current = entry.notes["visit"] == visit or have_one_writer(entry.id, root.checkpoint_id or "")
        self.is_claimed = entry.notes["claimed"] and is_current and not root.is_unanchored()
        self.answered_ids = entry.notes["answered"]
        if entry.notes["visit"] == visit:
            self.visit = visit
            stored = entry.values()[ENGINE_KEY + "pauses"]
            questions = [Question(**{**each, "namespace": tuple(each["namespace"])}) for each in stored["pending"]]
            self.pending = {question.key: question for question in questions}
            self.answers, self.feedback = stored["answers"], stored["feedback"]
            self.has_unspent_feedback = stored["unspent"]

    def save(self, session: Session, visit: str) -> None:
        if visit != self.visit:
            self.visit, self.feedback = visit, None
            self.answers = {key: answer for key, answer in self.answers.items() if visit in key}
        stored = {
            "pending": [{**each._asdict(), "namespace": list(each.namespace)} for each in self.pending.values()],
            "answers": self.answers,
            "feedback": self.feedback,
            "unspent": self.has_unspent_feedback and self.feedback is not None,
        }
        notes = {"visit": visit, "claimed": self.is_claimed, "answered": self.answered_ids}
        session.track(PAUSES).write(None, None, notes, {ENGINE_KEY + "pauses": stored})

    def ask(
        self, run: Run, key: str, kind: str, node_id: str, value: Any, state: OverAllState, namespace: Namespace
    ) -> None:
        """Notes a question. The caller then raises `Paused`."""
        known = self.pending.get(key)
        packed = None if kind == GATE else run.session.track(PAUSES, run.lineage).pack("the question", value)
        if kind == GATE and not run.path:
            id = gate_question(run.visit, node_id).id
        else:
            id = os.urandom(12).hex() if known is None else known.id
        question = Question(id, key, kind, node_id, namespace, run.fingerprints(), packed)
        shown = InterruptionMetadata(node_id, state, value, id, namespace, kind == GATE)
        self.asked[key] = Asked(run, question, shown)

    def asked_in(self, visit: str) -> list[Asked]:
        """What was asked under this visit of the root, in declared order."""
        return sorted((each for key, each in self.asked.items() if visit in key), key=lambda each: each.run.order)


def gate_question(visit: str, node_id: str) -> Question:
    """The root's static interrupt. It follows from the checkpoint, so no crash can come between the two."""
    return Question(f"{visit}#{GATE}", GATE, GATE, node_id, (), [], None)


def track_for(session: Session, question: Question) -> NamespaceLog:
    return session.track(PAUSES, session.lineage_of(question.graphs))


def shown(session: Session, question: Question, state: OverAllState) -> InterruptionMetadata:
    is_static = question.kind == GATE
    value = None if is_static else track_for(session, question).unpack("the question", question.value)
    return InterruptionMetadata(question.node, state, value, question.id, question.namespace, is_static)
