"""The routes that run a thread, for a service that checks hosts and users itself."""

from fastapi import FastAPI

from saa_graph import CompiledGraph, server


def create_app(graph: CompiledGraph) -> FastAPI:
    app = server.create_app(graph, allowed_hosts=["*"], inspector=False)
    app.docs_url, app.redoc_url = "/docs", "/redoc"
    app.setup()
    return app
