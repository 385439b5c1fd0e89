"""The one reader of attrs classes, dataclasses, pydantic models, named tuples and TypedDicts.

`kinds` says what a class is, `fields` describes its fields, `annotations` evaluates types and takes them apart, and
`reachable` follows types from class to class. Nothing here imports pydantic or cattrs.
"""
