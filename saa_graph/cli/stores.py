"""Opens the saver that the options name, and reads it without the user's code."""

from __future__ import annotations

import json
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from saa_graph.checkpoint.saver import BaseCheckpointSaver
from saa_graph.checkpoint.savers.locate import saver_from_url
from saa_graph.compiled_graph import CompiledGraph
from saa_graph.constants import ENGINE_KEY
from saa_graph.runtime.saved.reader import ThreadReader
from saa_graph.serializer.jackson import JacksonStateSerializer
from saa_graph.state_graph import StateGraph

_PAUSES_KEY = ENGINE_KEY + "pauses"


def open_saver(
    options: Namespace, *, create: bool, serializer: JacksonStateSerializer | None = None
) -> BaseCheckpointSaver:
    return saver_from_url(options.saver, serializer, prefix=options.prefix, create=create)


@contextmanager
def on_saver(graph: StateGraph | CompiledGraph, options: Namespace, *, create: bool) -> Iterator[CompiledGraph]:
    """The graph, compiled, with the saver of the options in place of its own if they name one."""
    compiled = graph.compile() if isinstance(graph, StateGraph) else graph
    if options.saver is None:
        yield compiled
        return
    with open_saver(options, create=create) as saver:
        yield compiled.with_saver(saver)


class StoredJson(JacksonStateSerializer):
    """Gives each value as it is stored, tags and all, so it needs no class."""

    has_hidden_pauses = False
    """Whether it came across questions that only the user's serializer can read."""

    def read_value(self, key: str, text: str) -> Any:
        return json.loads(text)

    def read(self, text: Any, /) -> Any:
        return _ForeignState(self, text)


class _ForeignState:
    """What a user's own serializer wrote for one key: that key's value if the text is JSON, and else the text."""

    def __init__(self, reader: StoredJson, text: str) -> None:
        self._reader, self._text = reader, text

    def __getitem__(self, key: str) -> Any:
        try:
            document = json.loads(self._text, parse_constant=str)
            return document[key] if document.keys() == {key} else document["data"][key]
        except (ValueError, AttributeError, LookupError, TypeError):
            if key != _PAUSES_KEY:
                return _ForeignText({"$text": self._text})
        self._reader.has_hidden_pauses = True
        return {"pending": [], "answers": {}, "feedback": None, "unspent": False}


class _ForeignText(dict[str, str]):
    def __iter__(self) -> Iterator[Any]:
        """A list is stored in parts, each of which is shown as one item."""
        yield dict(self.items())


@contextmanager
def open_reader(options: Namespace, serializer: StoredJson | None = None) -> Iterator[ThreadReader]:
    with open_saver(options, create=False, serializer=serializer or StoredJson()) as saver:
        yield ThreadReader(saver)
