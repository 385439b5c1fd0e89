"""Describes a graph's inputs, so that a client can make a form for them."""

from __future__ import annotations

from enum import Enum
from types import NoneType
from typing import Any, get_args

from saa_graph.compiled_graph import CompiledGraph
from saa_graph.outputs.json_form import readable
from saa_graph.reflection.annotations import alternatives, is_literal, type_name
from saa_graph.reflection.fields import Field, fields_of
from saa_graph.reflection.kinds import is_typed_dict
from saa_graph.server.shapes import Input
from saa_graph.state.messages import AddMessages
from saa_graph.state.over_all_state import OverAllState
from saa_graph.state.schema import is_schema

MESSAGES = "messages"

_KINDS: dict[Any, Any] = {str: "text", int: "integer", float: "number", bool: "boolean"}


def takes_messages(graph: CompiledGraph) -> bool:
    definition = graph.runner.program.definition
    return definition.accepts(MESSAGES) and isinstance(definition.rules.reducer(MESSAGES), AddMessages)


def inputs_of(graph: CompiledGraph) -> list[Input]:
    definition, (_, input_schema, _) = graph.runner.program.definition, graph.state_graph.declaration.schemas
    schema = None if definition.schema is None else definition.schema.type
    if isinstance(input_schema, type) and is_schema(input_schema):
        schema = input_schema
    typed = [] if schema is None else [_typed(field, schema) for field in fields_of(schema).values()]
    others = set(definition.input_keys or definition.rules.keys()) - {each["name"] for each in typed}
    untyped: list[Input] = [
        {"name": key, "kind": "text", "type": None, "required": False}
        for key in sorted(others, key=lambda key: (key != OverAllState.DEFAULT_INPUT_KEY, key))
    ]
    return [each for each in typed + untyped if definition.accepts(each["name"])]


def _typed(field: Field, schema: type) -> Input:
    is_required = field.required and not is_typed_dict(schema)
    described: Input = {"name": field.name, "kind": "json", "type": type_name(field.hint.type), "required": is_required}
    types = [each.type for each in alternatives(field.hint.type) if each.type is not NoneType]
    only = types[0] if len(types) == 1 else None
    if is_literal(only):
        described["kind"], described["choices"] = "choice", readable(get_args(only))
    elif isinstance(only, type) and issubclass(only, Enum):
        described["kind"], described["choices"] = "choice", readable([each.value for each in only])
    elif isinstance(only, type):
        described["kind"] = _KINDS.get(only, "json")
    if field.default is not None and not field.default_reads_others:
        described["default"] = readable(field.default())
    return described
