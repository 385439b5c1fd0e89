"""A graph behind HTTP, with server-sent events. Start it with `python -m examples.service`."""
