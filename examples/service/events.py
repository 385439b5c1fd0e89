"""Sends a run to a client as server-sent events, and stops it when the client leaves."""

import asyncio
import json
import logging

from fastapi import Response
from fastapi.responses import JSONResponse
from starlette.types import Receive, Scope, Send

from saa_graph import (
    AsyncNodeGenerator,
    CheckpointStoreException,
    ConcurrentRunException,
    GraphException,
    MissingCheckpointException,
)

KEEP_ALIVE_SECONDS = 15.0
"""Proxies close a connection that stays silent."""

_HEADERS = [(b"content-type", b"text/event-stream"), (b"cache-control", b"no-store"), (b"x-accel-buffering", b"no")]
_STATUSES = {MissingCheckpointException: 404, ConcurrentRunException: 409, CheckpointStoreException: 503}

logger = logging.getLogger(__name__)


def error_response(error: Exception) -> JSONResponse:
    """The library's messages hold no state values. Others might, and a store's name its host, so those are logged."""
    status = next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), 500)
    if status == 500 and isinstance(error, GraphException) and not getattr(error, "__notes__", None):
        status = 422  # A failure in a node has a note that names it. This request was refused before any ran.
    if status >= 500:
        logger.error("A request failed.", exc_info=error)
    detail = str(error) if status < 500 else "The run failed. The thread keeps its last checkpoint."
    return JSONResponse({"status": status, "detail": detail}, status)


class EventStream(Response):
    """Holds the headers back until the first output, so that a run which is refused gets an HTTP status."""

    def __init__(self, run: AsyncNodeGenerator) -> None:
        super().__init__()
        self._run = run
        self._has_started = False

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        relay = asyncio.create_task(self._relay(scope, receive, send))
        helpers = [asyncio.create_task(_disconnection(receive)), asyncio.create_task(self._keep_alive(send))]
        try:
            # Waiting for a write to fail instead would miss a client that leaves while a node is silent.
            await asyncio.wait([relay, *helpers], return_when=asyncio.FIRST_COMPLETED)
        finally:
            for task in (relay, *helpers):
                task.cancel()
            await asyncio.gather(relay, *helpers, return_exceptions=True)
            await self._run.aclose()

    async def _relay(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            async for output in self._run:
                await self._write(send, f"data: {output.to_json()}\n\n")
        except Exception as error:
            response = error_response(error)
            if not self._has_started:
                return await response(scope, receive, send)
            last = {"type": "error", **json.loads(bytes(response.body))}
        else:
            last = {"type": "done", "interruptions": [each.to_dict(state=False) for each in self._run.interruptions()]}
        return await self._write(send, f"data: {json.dumps(last)}\n\n", is_last=True)

    async def _keep_alive(self, send: Send) -> None:
        while True:
            await asyncio.sleep(KEEP_ALIVE_SECONDS)
            await self._write(send, ": keep-alive\n\n")

    async def _write(self, send: Send, text: str, is_last: bool = False) -> None:
        if not self._has_started:
            self._has_started = True
            await send({"type": "http.response.start", "status": 200, "headers": _HEADERS})
        await send({"type": "http.response.body", "body": text.encode(), "more_body": not is_last})


async def _disconnection(receive: Receive) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass
