"""`python -m saa_graph`."""

from saa_graph.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
