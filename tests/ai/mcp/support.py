import socket
import subprocess
import sys
from pathlib import Path

from tests import servers

SCRIPT = Path(__file__).with_name("server.py")


class HttpServer:
    """The test server as a process, which can start again on its port."""

    def __init__(self, log):
        servers.driver("mcp")
        self.log, self._port = log, servers.free_port()
        self.url = f"http://{servers.HOST}:{self._port}"

    def start(self):
        self._process = subprocess.Popen([sys.executable, SCRIPT, "http", self.log, str(self._port)])
        servers.wait_until(self._is_listening)

    def _is_listening(self):
        assert self._process.poll() is None
        with socket.socket() as probe:
            return probe.connect_ex((servers.HOST, self._port)) == 0

    def stop(self):
        self._process.kill()
        self._process.wait()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *raised):
        self.stop()


def stdio(log):
    """A provider's settings for the test server on stdio."""
    return {"command": sys.executable, "args": [SCRIPT, "stdio", log]}
