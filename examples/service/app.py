"""The routes that run a thread, for a service that checks hosts and users itself."""

from typing import Annotated

from fastapi import Depends, FastAPI

from saa_graph import CompiledGraph, RunnableConfig, server


async def _config(thread_id: str) -> RunnableConfig:
    return RunnableConfig.builder().thread_id(thread_id).build()


Config = Annotated[RunnableConfig, Depends(_config)]
"""The config of the thread in the path, for a route of your own."""


def create_app(graph: CompiledGraph) -> FastAPI:
    app = server.create_app(graph, allowed_hosts=["*"], inspector=False)
    app.docs_url, app.redoc_url = "/docs", "/redoc"
    app.setup()
    return app
