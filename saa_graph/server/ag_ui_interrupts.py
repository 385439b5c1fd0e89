"""Pauses as AG-UI's interrupts, and its resume entries as answers. An approval is one interrupt for each tool call."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from ag_ui import core

from saa_graph.errors import ConcurrentRunException, GraphRunnerException
from saa_graph.outputs.json_form import readable
from saa_graph.outputs.node_output import InterruptionMetadata

_DECISION = {
    "type": "object",
    "properties": {"approved": {"type": "boolean"}, "editedArgs": {"type": "object"}, "reason": {"type": "string"}},
    "required": ["approved"],
}


def interrupts_of(pause: InterruptionMetadata) -> Iterator[core.Interrupt]:
    value = readable(pause.value())
    calls = value.get("tool_feedbacks") if isinstance(value, dict) else None
    if calls and isinstance(calls, list) and all(isinstance(each, dict) and "id" in each for each in calls):
        for call in calls:
            yield core.Interrupt(
                id=f"{pause.id()}:{call['id']}",
                reason="tool_call",
                message=call.get("description"),
                tool_call_id=call["id"],
                response_schema=_DECISION,
            )
        return
    yield core.Interrupt(
        id=pause.id(),
        reason="confirmation" if pause.is_static() else "input_required",
        message=value if isinstance(value, str) else None,
        metadata={"node": readable(pause.node()), "value": value},
    )


def answers_to(pauses: Iterable[InterruptionMetadata], entries: Iterable[core.ResumeEntry]) -> dict[str, Any]:
    """A cancelled approval is a rejection. Any other cancelled interrupt gets no answer."""
    pending = {each.id: (pause.id(), each.tool_call_id) for pause in pauses for each in interrupts_of(pause)}
    answers: dict[str, Any] = {}
    for entry in entries:
        if entry.interrupt_id not in pending:
            raise ConcurrentRunException("That interrupt is not pending. Run with no resume to see those that are.")
        pause_id, call_id = pending[entry.interrupt_id]
        if call_id is not None:
            decision = _decision(entry.payload) if entry.status == "resolved" else "reject"
            answers.setdefault(pause_id, {})[call_id] = decision
        elif entry.status == "resolved":
            answers[pause_id] = entry.payload
    return answers


def _decision(payload: Any) -> Any:
    fields = payload if isinstance(payload, Mapping) else {"approved": payload}
    if not isinstance(fields.get("approved"), bool):
        raise GraphRunnerException('Answer an approval with {"approved": true} or {"approved": false}.')
    if not fields["approved"]:
        return {"result": "reject", "description": fields.get("reason")}
    # A misspelt editedArgs must not let the call run with its old arguments.
    if unknown := sorted(fields.keys() - {"approved", "editedArgs", "reason"}):
        raise GraphRunnerException(f"An approval has no field {unknown[0]!r}. Put new arguments in 'editedArgs'.")
    return "approve" if fields.get("editedArgs") is None else {"result": "edit", "arguments": fields["editedArgs"]}
