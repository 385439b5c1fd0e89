"""The chat model behind the examples: an OpenAI-compatible endpoint, or else a script."""

import os
import re
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias

from saa_graph import AssistantMessage, Message, SystemMessage, UserMessage

Script: TypeAlias = Callable[[Sequence[Message]], str | AssistantMessage]
Tools: TypeAlias = Sequence[Mapping[str, Any]]

WORD_DELAY = 0.03
"""The seconds between a script's words on a terminal, so that a person sees them stream."""


class ChatModel(ABC):
    """What the examples need of Spring AI's `ChatClient`."""

    label: str

    @abstractmethod
    def call(self, messages: Sequence[Message]) -> str:
        """The text of the whole reply."""

    @abstractmethod
    def stream(self, messages: Sequence[Message], tools: Tools = ()) -> Iterable[Any]:
        """The reply's chunks, for `StreamingChatGenerator`."""


class ScriptedModel(ChatModel):
    """Stands in for a model with a function of the prompt."""

    label = "scripted (keyword rules and templates, not a language model)"

    def __init__(self, script: Script, word_delay: float = 0.0) -> None:
        self._script = script
        self._word_delay = word_delay

    def call(self, messages: Sequence[Message]) -> str:
        reply = self._script(messages)
        return reply if isinstance(reply, str) else reply.getText()

    def stream(self, messages: Sequence[Message], tools: Tools = ()) -> Iterator[str | AssistantMessage]:
        reply = self._script(messages)
        if isinstance(reply, AssistantMessage):
            yield reply
            return
        for word in re.split(r"(?<=\s)(?=\S)", reply):
            time.sleep(self._word_delay)
            yield word


class OpenAIModel(ChatModel):
    """Any endpoint that speaks OpenAI's chat completions."""

    def __init__(self, url: str, name: str, key: str) -> None:
        try:
            from openai import OpenAI
        except ImportError:
            raise SystemExit("SAA_MODEL_URL is set, so the examples need a client: pip install openai") from None
        self.label = name
        self._completions: Any = OpenAI(base_url=url, api_key=key).chat.completions

    def call(self, messages: Sequence[Message]) -> str:
        return self._create(messages).choices[0].message.content or ""

    def stream(self, messages: Sequence[Message], tools: Tools = ()) -> Iterable[Any]:
        chunks: Iterable[Any] = self._create(messages, stream=True, **({"tools": tools} if tools else {}))
        return chunks

    def _create(self, messages: Sequence[Message], **options: Any) -> Any:
        return self._completions.create(model=self.label, messages=[each.toOpenai() for each in messages], **options)


def chat_model(script: Script) -> ChatModel:
    """The endpoint that SAA_MODEL_URL, SAA_MODEL_NAME and SAA_MODEL_KEY name, or else the script."""
    url, name = os.environ.get("SAA_MODEL_URL"), os.environ.get("SAA_MODEL_NAME")
    if url and name:
        # The client insists on a key, which a local server does not need.
        return OpenAIModel(url, name, os.environ.get("SAA_MODEL_KEY") or "none")
    if url or name:
        raise SystemExit("Set both SAA_MODEL_URL and SAA_MODEL_NAME, or neither for the scripted model.")
    return ScriptedModel(script, WORD_DELAY if os.isatty(1) else 0.0)


def prompt(instruction: str, text: str) -> list[Message]:
    """An instruction, and the user's text apart from it."""
    return [SystemMessage(instruction), UserMessage(text)]
