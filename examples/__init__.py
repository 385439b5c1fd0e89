"""Applications built on saa_graph. Run one with `python -m examples.<name>`."""
