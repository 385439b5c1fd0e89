"""Starts the service, and talks to it."""

import json
import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from threading import Thread

import pytest

pytest.importorskip("fastapi")
uvicorn = pytest.importorskip("uvicorn")
httpx = pytest.importorskip("httpx")

ROOT = Path(__file__).parents[2]


class Service:
    def __init__(self, process, client):
        self.process, self.client = process, client

    def get(self, thread):
        return self.client.get(f"/threads/{thread}")

    def post(self, thread, action, **body):
        return self.client.post(f"/threads/{thread}/{action}", json=body)

    def read(self, path, **query):
        response = self.client.get(path, params=query)
        assert response.status_code == 200, response.text
        return response.json()

    def status(self, thread):
        return self.read(f"/threads/{thread}/status")

    def steps(self, thread, **query):
        """The history, oldest first."""
        return self.read(f"/threads/{thread}/history", **query)["steps"][::-1]

    def detach(self, thread, action, **body):
        response = self.client.post(f"/threads/{thread}/{action}?detach=true", json=body)
        assert response.status_code == 202, response.text

    def events(self, thread, action, **body):
        response = self.post(thread, action, **body)
        assert response.status_code == 200, response.text
        return list(events_of(response))

    def stream(self, thread, action, **body):
        return self.client.stream("POST", f"/threads/{thread}/{action}", json=body)


def events_of(response):
    assert response.headers["content-type"] == "text/event-stream"
    # Only line feeds end a line here; iter_lines would also split at separators that JSON text may hold.
    rest = b""
    for data in response.iter_bytes():
        *lines, rest = (rest + data).split(b"\n")
        yield from (json.loads(line.removeprefix(b"data: ")) for line in lines if line.startswith(b"data: "))


def pause_id(events):
    (pause,) = events[-1]["interruptions"]
    return pause["id"]


def environment(**variables):
    own = {name: value for name, value in os.environ.items() if not name.startswith(("SAA_", "OTEL_"))}
    return {**own, "PYTHONPATH": str(ROOT), **variables}


@contextmanager
def service(module, *arguments, folder, **variables):
    command = [sys.executable, "-m", module, *map(str, arguments)]
    with subprocess.Popen(
        command, cwd=folder, env=environment(**variables), stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            url = process.stdout.readline().strip()
            assert url.startswith("http://127.0.0.1:")
            with httpx.Client(base_url=url, timeout=60, trust_env=False) as client:
                yield Service(process, client)
        finally:
            process.kill()


@contextmanager
def serving(app, **options):
    """An application on a real server in this process, which is quicker to start than another process."""
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, timeout_graceful_shutdown=1))
    with socket.socket(proto=socket.IPPROTO_TCP) as listener:
        listener.bind(("127.0.0.1", 0))
        listener.listen()
        thread = Thread(target=server.run, args=[[listener]])
        thread.start()
        url = f"http://127.0.0.1:{listener.getsockname()[1]}{options.pop('prefix', '')}"
        try:
            with httpx.Client(base_url=url, timeout=60, trust_env=False, verify=False, **options) as client:
                yield Service(None, client)
        finally:
            server.should_exit = True
            thread.join()


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "The condition never came true."
        time.sleep(0.01)
