"""Finds where a thread stands, and claims its pause for a run that goes on from there."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

from saa_graph.checkpoint.log.journal import PAUSES, ROOT, Entry
from saa_graph.checkpoint.log.namespaces import forked_visit
from saa_graph.constants import END
from saa_graph.errors import ConcurrentRunException, GraphRunnerException, MissingCheckpointException, listed
from saa_graph.model.commands import Command
from saa_graph.runtime.interrupts import (
    CALL,
    GATE,
    HUMAN,
    Question,
    as_feedback,
    feedback_fields,
    gate_question,
    track_for,
)
from saa_graph.runtime.run import Run
from saa_graph.state.over_all_state import HumanFeedback


class Resume(NamedTuple):
    """A request to go on, with whatever the caller brought."""

    command: Command[Any] | None = None
    feedback: HumanFeedback | None = None
    edits: tuple[Mapping[str, Any], ...] = ()

    def is_reply(self) -> bool:
        return self.feedback is not None or (self.command is not None and self.command.is_answer())


def load_root(run: Run, checkpoint_id: str | None, resume: Resume | None = None) -> Entry | None:
    """Restores the root from the newest checkpoint, or forks it from an older one."""
    session = run.session
    run.track = track = session.track(ROOT)
    journal, entry = session.opened(), track.newest()
    is_fork = checkpoint_id is not None and (entry is None or entry.id != checkpoint_id)
    if is_fork:
        assert checkpoint_id is not None
        newest, run.track = entry, session.track(ROOT)
        entry = run.track.find(checkpoint_id)
        if entry is None or newest is None:
            raise journal.missing(checkpoint_id)
        if resume is not None and resume.is_reply():
            if entry.visit == newest.visit:
                run.track, entry, is_fork = track, newest, False
            elif resume.feedback is None or _was_claimed(run, entry.visit):
                raise answered_already(run)
    if entry is None:
        return None
    run.restore(entry)
    rewinds = entry.notes.get("rewinds", [])
    if is_fork:
        run.is_unsaved, run.forked_from = True, entry.id
        if "visit" not in entry.notes:
            run.visit, run.visit_began = forked_visit(entry.id), journal.seq
        if any(name != ROOT for name in journal.tracks_written_after(entry.seq)):
            rewinds = [*rewinds, [entry.seq, journal.seq]]
    if rewinds:
        session.rewinds, run.notes = rewinds, {"rewinds": rewinds}
    return entry


def _was_claimed(run: Run, visit: str) -> bool:
    return any(each.notes["claimed"] and each.visit == visit for each in run.session.track(PAUSES).history())


def require_root(run: Run, checkpoint_id: str | None, resume: Resume) -> None:
    if load_root(run, checkpoint_id, resume) is None:
        raise MissingCheckpointException(
            f"There is no checkpoint for {run.session.thread_label()}. Start it with inputs, or check the thread id."
        )


def load_pauses(run: Run) -> None:
    pauses = run.session.pauses
    pauses.load(run)
    if pauses.visit is None and run.gate is not None:
        pauses.pending, pauses.is_claimed = {GATE: gate_question(run.visit, run.gate)}, False


def take_replies(run: Run, resume: Resume) -> bool:
    """Matches what the caller brought to what is pending, in memory only. Says whether anything was taken up."""
    session, pauses = run.session, run.session.pauses
    if resume.is_reply() and pauses.is_claimed:
        raise answered_already(run)
    questions = [each for each in pauses.pending.values() if each.kind != GATE]
    if resume.command is not None and resume.command.is_answer():
        replies = _addressed(run, resume.command, questions)
    else:
        replies = [(each, None) for each in pauses.pending.values() if each.kind == GATE]
        if resume.feedback is not None:
            pauses.feedback = session.track(PAUSES).pack("the feedback", feedback_fields(resume.feedback))
            pauses.has_unspent_feedback = not questions
            replies += [(_only(run, questions), resume.feedback)] if questions else []
        else:
            edited = [each for each in questions if each.is_edited or any(resume.edits)]
            replies += [(each, HumanFeedback()) for each in edited if each.kind == HUMAN]
    pauses.answered_ids = [question.id for question, _ in replies] or pauses.answered_ids
    for question, answer in replies:
        pauses.answers[question.key] = _packed(run, question, answer)
        del pauses.pending[question.key]
    if resume.feedback is not None:
        run.flags.feedback = resume.feedback
    elif pauses.feedback is not None:
        run.flags.feedback = as_feedback(session.track(PAUSES).unpack("the feedback", pauses.feedback))
    pauses.visit, run.gate, run.flags.resume = run.visit, None, True
    pauses.is_claimed |= resume.is_reply()
    return bool(replies)


def claim(run: Run, took_replies: bool) -> bool:
    """The conditional write that lets this run, and no other, go on. Says whether it now keeps other replies out."""
    session, pauses = run.session, run.session.pauses
    if run.next == END:
        return False
    if run.is_unanchored():
        # A fork leaves the thread as it is until it has something to save, and its questions get new ids.
        pauses.pending = {}
    elif took_replies or pauses.is_claimed:
        pauses.save(session, run.visit)
        return pauses.is_claimed
    session.opened().take_over()
    return False


def _addressed(run: Run, command: Command[Any], questions: list[Question]) -> list[tuple[Question, Any]]:
    if command._answers is None:
        return [(_only(run, questions), command._resume)]
    by_id = {question.id: question for question in run.session.pauses.pending.values()}
    unknown = [id for id in command._answers if id not in by_id]
    if not set(unknown).isdisjoint(run.session.pauses.answered_ids):
        raise answered_already(run)
    if unknown or not command._answers:
        raise GraphRunnerException(
            f"No pause with the id {listed(unknown)} is pending in {run.session.thread_label()}. "
            f"The pending ones are: {listed(by_id)}."
        )
    return [(by_id[id], answer) for id, answer in command._answers.items()]


def _only(run: Run, questions: list[Question]) -> Question:
    thread = run.session.thread_label()
    if not questions:
        raise GraphRunnerException(
            f"An answer was given, but no question is pending in {thread}. "
            "To go on from a static interrupt or a failure, pass None as the inputs; "
            "to have a node ask again, pass Command(node_id)."
        )
    if len(questions) > 1:
        raise GraphRunnerException(
            f"One answer was given, but {len(questions)} questions are pending in {thread}. "
            f"Answer by id with Command(answers={{id: answer}}): {listed(each.id for each in questions)}."
        )
    return questions[0]


def _packed(run: Run, question: Question, answer: Any) -> Any:
    if question.kind == GATE:
        return None
    if question.kind != CALL:
        answer = feedback_fields(answer)
    elif isinstance(answer, HumanFeedback):
        answer = dict(answer.data() or {})
    return track_for(run.session, question).pack("the answer", answer)


def answered_already(run: Run) -> ConcurrentRunException:
    return ConcurrentRunException(
        f"No question is pending for this answer in {run.session.thread_label()}: it has been answered already. "
        "Read the state to see where it stands. If the run that took the answer has died, go on with None."
    )
