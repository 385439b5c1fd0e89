"""Benchmarks against LangGraph, Burr and plain Python. Run `python -m benchmarks --help`."""
