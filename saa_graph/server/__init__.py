"""Any graph as an HTTP service, with an inspector for the browser. It needs the `service` extra."""

from saa_graph.server.app import create_app, serve

__all__ = ["create_app", "serve"]
