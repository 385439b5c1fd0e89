"""`ReactAgent` with its defaults. It saves every step."""

import json
from collections.abc import Iterator
from contextlib import contextmanager

from benchmarks.agents.script import Plan, Talk, add
from benchmarks.agents.server import KEY, MODEL, model_server
from benchmarks.engines.ours import saver_for
from benchmarks.work import Job, Timed
from saa_graph import RunnableConfig
from saa_graph.agent import ReactAgent
from saa_graph.ai import AssistantMessage, ChatModel, OpenAiChatModel, Prompt, ToolCall, ToolResponseMessage


class Scripted(ChatModel):
    def __init__(self, talk: Talk) -> None:
        self._talk = talk

    def call(self, prompt: Prompt) -> AssistantMessage:
        last = prompt.messages[-1]
        text = last.responses[0].response_data if isinstance(last, ToolResponseMessage) else last.text
        reply = self._talk.reply(len(prompt.messages), text)
        if isinstance(reply, str):
            return AssistantMessage(reply)
        return AssistantMessage("", tool_calls=[ToolCall(reply.id, add.__name__, json.dumps(reply.arguments))])


@contextmanager
def agent(job: Job, *, plan: Plan) -> Iterator[Timed]:
    def ask(thread: str, text: str) -> str:
        return built.call(text, RunnableConfig.builder().thread_id(thread).build()).text

    talk = plan(job.size)
    with saver_for(job) as saver, model_server(talk) as url:
        model = OpenAiChatModel(MODEL, base_url=url, api_key=KEY) if url else Scripted(talk)
        built = ReactAgent(name="adder", model=model, tools=[add], saver=saver)
        yield talk.prepared(ask)
