"""The agents' workloads. Their figures are the CPU time of this process, without waits for a disk or a server."""

from dataclasses import replace
from typing import Any

from benchmarks.agents.script import TIMED_TURNS, Plan, Talk
from benchmarks.model import AGNO, FLOOR, LANGCHAIN, OURS, Contender, Workload, faster, level, within

LANGCHAIN_DELTA = Contender("langchain", "LangChain's delta channel", {"delta": True})


def _workload(name: str, title: str, plan: Plan, size: int, **more: Any) -> Workload:
    return Workload(
        name,
        title,
        scenario="agent",
        size=size,
        expected=lambda size: plan(size).answers(),
        store="memory",
        options={"plan": plan},
        method="cpu",
        package="agents",
        **{"contenders": (OURS, LANGCHAIN, LANGCHAIN_DELTA, AGNO, FLOOR), **more},
    )


REQUEST = _workload(
    "agent-request",
    "an agent with one tool call",
    lambda size: Talk(threads=size, rounds=1),
    size=100,
    per="request",
    targets=(faster(10, LANGCHAIN), level(AGNO)),
)
ROUNDS = _workload(
    "agent-rounds",
    "{size} rounds of tool calls",
    lambda size: Talk(rounds=size),
    size=100,
    targets=(faster(20, LANGCHAIN), faster(1.5, AGNO)),
)
TURN = _workload(
    "agent-turn",
    "turn {size} of a chat",
    lambda size: Talk(turns=size),
    size=200,
    mean_of=TIMED_TURNS,
    targets=(faster(5, LANGCHAIN), faster(4, AGNO)),
    rounds=3,
)
TURN_SQLITE = replace(
    TURN,
    name="agent-turn-sqlite",
    title="turn {size} of a chat, SQLite",
    store="sqlite",
    contenders=(OURS, LANGCHAIN, LANGCHAIN_DELTA, FLOOR),
    targets=(faster(3, LANGCHAIN),),
)
TURN_POSTGRES = replace(
    TURN_SQLITE, name="agent-turn-postgres", title="turn {size} of a chat, PostgreSQL", store="postgres"
)
HTTP = _workload(
    "agent-http",
    "{size} rounds through the HTTP client",
    lambda size: Talk(rounds=size, over_http=True),
    size=100,
    targets=(within(2, FLOOR),),
    rounds=3,
    contenders=(OURS, LANGCHAIN, AGNO, FLOOR),
)

AGENTS = (REQUEST, ROUNDS, TURN, TURN_SQLITE, TURN_POSTGRES, HTTP)
