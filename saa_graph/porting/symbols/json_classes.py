"""Finds the classes whose field names are seen outside Python: by a model, or in stored or received JSON."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from saa_graph.porting.symbols.lombok import annotations_of
from saa_graph.porting.symbols.model import Field, Origin, Type
from saa_graph.porting.symbols.table import SymbolTable
from saa_graph.porting.syntax import SourceFile

_CONVERTERS = ("ParameterizedTypeReference", "TypeReference", "BeanOutputConverter")
_NOT_CONVERTING = ("getLogger", "run", "assertThrows", "assertInstanceOf", "isInstanceOf", "mock", "getBean")


def mark_json_classes(symbols: SymbolTable, files: Sequence[SourceFile]) -> None:
    queue = [kind for file in files for kind in _converted_types(symbols, file)]
    for cls in symbols.declared.values():
        if any("JsonProperty" in annotations_of(field) for field in cls.fields.values()):
            queue.append(cls.type())
        for method in cls.all_methods():
            if method.node and "Tool" in method.node.annotations:
                queue += [*method.params, method.result]
    for kind in queue:
        queue += kind.args
        if kind.cls and kind.cls.origin is Origin.SOURCE and not kind.cls.is_json:
            kind.cls.is_json = True
            queue += [*kind.cls.supers, *(field.type for field in kind.cls.fields.values() if not field.is_static)]


def _converted_types(symbols: SymbolTable, file: SourceFile) -> Iterator[Type]:
    for node in file.root.walk():
        if node.kind == "class_literal" and node.is_in("argument_list"):
            call = next(each for each in node.ancestors() if each is not node.parent)
            if (call.get("name") or node).text not in _NOT_CONVERTING:
                yield symbols.type_at(node.children[0], file)
        elif node.kind == "generic_type" and node.children[0].text.endswith(_CONVERTERS):
            yield symbols.type_at(node, file)


def json_name(field: Field) -> str:
    """The field's name in JSON."""
    annotation = annotations_of(field).get("JsonProperty")
    given = annotation.arguments().get("value") if annotation else None
    return given.text.strip('"') if given and given.kind == "string_literal" else field.name
