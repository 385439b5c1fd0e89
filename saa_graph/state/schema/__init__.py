"""Typed states: what a schema class declares, and checking values against it."""

from saa_graph.state.schema.state_schema import StateSchema, is_schema

__all__ = ["StateSchema", "is_schema"]
