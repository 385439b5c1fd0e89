"""agno's `Agent`. It saves no steps, and is given a database only where it must remember earlier turns."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from agno.agent import Agent
from agno.db.in_memory import InMemoryDb
from agno.models.base import Model
from agno.models.message import Message
from agno.models.openai import OpenAIChat
from agno.models.response import ModelResponse

from benchmarks.agents.script import Plan, Talk, add
from benchmarks.agents.server import KEY, MODEL, model_server
from benchmarks.work import Job, Timed

os.environ["AGNO_TELEMETRY"] = "false"  # The variable overrides the agent's own setting.


class Scripted(Model):
    def __init__(self, talk: Talk) -> None:
        super().__init__(id=MODEL, name=MODEL, provider=MODEL)
        self._talk = talk

    def invoke(self, messages: list[Message], **settings: Any) -> ModelResponse:
        reply = self._talk.reply(len(messages), messages[-1].content)
        if isinstance(reply, str):
            return ModelResponse(role="assistant", content=reply)
        return ModelResponse(role="assistant", tool_calls=[reply.to_openai()])

    def _unused(self, *args: Any, **settings: Any) -> Any:
        raise NotImplementedError

    ainvoke = invoke_stream = ainvoke_stream = _parse_provider_response = _parse_provider_response_delta = _unused


@contextmanager
def agent(job: Job, *, plan: Plan) -> Iterator[Timed]:
    talk = plan(job.size)
    memory = {"db": InMemoryDb(), "add_history_to_context": True, "num_history_runs": talk.turns, "cache_session": True}
    with model_server(talk) as url:
        model = OpenAIChat(id=MODEL, base_url=url, api_key=KEY) if url else Scripted(talk)
        built = Agent(model=model, tools=[add], telemetry=False, **(memory if talk.turns > 1 else {}))
        yield talk.prepared(lambda thread, text: built.run(text, session_id=thread).content)
