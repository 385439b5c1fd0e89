"""The typed values in the state."""

import re
from dataclasses import dataclass
from enum import Enum


class SearchEngine(Enum):
    WEB = "web"
    ENCYCLOPEDIA = "encyclopedia"


class StepType(Enum):
    RESEARCH = "research"
    PROCESSING = "processing"


class Status(Enum):
    PENDING = "pending"
    ASSIGNED = "assigned"
    PROCESSING = "processing"
    COMPLETED = "completed"


@dataclass
class Step:
    title: str
    type: StepType
    status: Status = Status.PENDING
    worker: str | None = None
    result: str | None = None


@dataclass
class Plan:
    title: str
    steps: list[Step]

    def unfinished(self) -> list[Step]:
        return [step for step in self.steps if step.status is not Status.COMPLETED]


def parse_plan(title: str, text: str, max_steps: int) -> Plan:
    """Reads lines such as `research: find the causes`, and skips all others."""
    found = re.findall(r"^[\W\d]*(research|processing)\W*?:[ *]*(\S.*)", text, re.IGNORECASE | re.MULTILINE)
    return Plan(title, [Step(step.strip(), StepType(kind.lower())) for kind, step in found[:max_steps]])
