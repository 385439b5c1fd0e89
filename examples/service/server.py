"""Serves an application on loopback."""

import socket

import uvicorn
from fastapi import FastAPI
from starlette.middleware.trustedhost import TrustedHostMiddleware

HOST = "127.0.0.1"
"""The service has no authentication, so it is not offered to other machines."""


def serve(app: FastAPI, port: int) -> None:
    """Prints the address, which for port 0 is a free one, and serves until the process is told to stop."""
    # A web page could otherwise reach the service through a name of its own that resolves to loopback.
    guarded = TrustedHostMiddleware(app, allowed_hosts=[HOST, "localhost"])
    config = uvicorn.Config(guarded, log_level="warning", timeout_graceful_shutdown=10)
    with socket.socket(proto=socket.IPPROTO_TCP) as listener:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind((HOST, port))
        listener.listen(config.backlog)
        print(f"http://{HOST}:{listener.getsockname()[1]}", flush=True)
        uvicorn.Server(config).run([listener])
