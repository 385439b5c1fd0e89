"""Agents that run other agents: in turn, side by side, by a model's choice, or in a loop."""
