"""Runs inside a step: branches, subgraphs, and nodes on executors."""
