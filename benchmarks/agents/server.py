"""The scripted model behind OpenAI's protocol. It has its own process, so its CPU time is not the client's."""

import json
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from benchmarks.agents.script import Talk, add

MODEL = "scripted"
KEY = "none"


@contextmanager
def model_server(talk: Talk) -> Iterator[str | None]:
    """The base URL of a new server on loopback, or None if the talk's model is in the process."""
    if not talk.over_http:
        yield None
        return
    command, root = [sys.executable, "-m", __name__, json.dumps(talk)], Path(__file__).parents[2]
    with subprocess.Popen(command, cwd=root, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout is not None
        yield f"http://127.0.0.1:{int(process.stdout.readline())}/v1"


def _serve(talk: Talk) -> None:
    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True
        wbufsize = -1

        def do_POST(self) -> None:
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            if [tool["function"]["name"] for tool in request.get("tools", ())] != [add.__name__]:
                self.send_error(400, "The tool was not offered")
                return
            message = talk.openai_reply(request["messages"])
            choice = {"index": 0, "message": message, "finish_reason": "stop" if message["content"] else "tool_calls"}
            usage = {"prompt_tokens": 2, "completion_tokens": 1, "total_tokens": 3}
            head = {"id": f"reply_{len(request['messages'])}", "object": "chat.completion", "created": 0}
            body = json.dumps({**head, "model": MODEL, "choices": [choice], "usage": usage}).encode()
            self.send_response_only(200)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    print(server.server_port, flush=True)
    sys.stdin.read()  # Until the benchmark closes the pipe, or dies.


if __name__ == "__main__":
    _serve(Talk(*json.loads(sys.argv[1])))
