"""Hooks: nodes that run before and after an agent, or each of its model calls."""
