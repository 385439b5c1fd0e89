"""Holds many streams open on the web service at once, on loopback, and checks every event of each.

`python -m benchmarks.load` starts the replicas in processes of their own and prints latency and memory. Each stream's
node waits until all the others on its replica have arrived, so the run cannot pass unless they are really concurrent.
Afterwards each thread is read from the next replica, compared with what was streamed, and deleted.
"""

import argparse
import asyncio
import json
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import AsyncIterator
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field
from http.client import HTTPConnection
from pathlib import Path
from typing import Any
from uuid import uuid4

import psutil

from saa_graph import END, START, CompiledGraph, OverAllState, StateGraph, saver_from_url
from saa_graph.server import create_app, serve

HOST = "127.0.0.1"
DEADLINE_SECONDS = 120
MAX_STREAMS = 2000
MAX_REPLICAS = 8


def build_graph(streams: int, chunks: int, interval: float) -> CompiledGraph:
    everyone = asyncio.Barrier(streams)

    async def words(name: str) -> AsyncIterator[str]:
        await everyone.wait()
        for number in range(chunks):
            await asyncio.sleep(interval)
            yield f"{name} {number} {time.time()};"

    async def reply(state: OverAllState) -> dict[str, Any]:
        return {"text": words(state["input"])}

    return StateGraph().add_node("reply", reply).add_edge(START, "reply").add_edge("reply", END).compile()


@dataclass
class Stream:
    name: str
    requested: float = field(default_factory=time.time)
    events: list[tuple[float, dict[str, Any]]] = field(default_factory=list)

    def chunks(self) -> list[tuple[float, str]]:
        return [(arrived, event["chunk"]) for arrived, event in self.events if event["type"] == "chunk"]

    def is_intact(self, count: int) -> bool:
        """Whether it got exactly its own events, in order, and a final state that agrees with them."""
        texts = [text for _, text in self.chunks()]
        return (
            [event["type"] for _, event in self.events] == ["node", *["chunk"] * count, "node", "node", "done"]
            and [text.split()[:2] for text in texts] == [[self.name, str(number)] for number in range(count)]
            and self.events[-2][1]["state"] == {"input": self.name, "text": "".join(texts)}
        )


async def read_stream(port: int, name: str) -> Stream:
    """A bare socket, since an HTTP client would cost more than the server. HTTP/1.0 has no chunked framing."""
    stream, body = Stream(name), json.dumps({"inputs": {"input": name}})
    reader, writer = await asyncio.open_connection(HOST, port, limit=2**24)
    writer.write(
        f"POST /threads/{name}/runs HTTP/1.0\r\nHost: {HOST}\r\nContent-Type: application/json\r\n"
        f"Content-Length: {len(body)}\r\n\r\n{body}".encode()
    )
    async for line in reader:
        if line.startswith(b"data: "):
            stream.events.append((time.time(), json.loads(line.removeprefix(b"data: "))))
    writer.close()
    return stream


async def read_all(ports: list[int], count: int, servers: list[psutil.Process]) -> tuple[list[Stream], int]:
    """The streams, and the servers' peak memory."""
    peak, run = 0, uuid4().hex[:8]
    async with asyncio.timeout(DEADLINE_SECONDS):
        reading = asyncio.gather(*(read_stream(ports[n % len(ports)], f"{run}-{n}") for n in range(count)))
        while not reading.done():
            peak = max(peak, memory_of(servers))
            await asyncio.wait([reading], timeout=0.05)
    return reading.result(), peak


def memory_of(servers: list[psutil.Process]) -> int:
    return sum(server.memory_info().rss for server in servers)


def cpu_of(servers: list[psutil.Process]) -> float:
    return sum(sum(server.cpu_times()[:2]) for server in servers)


def take_state(port: int, name: str) -> Any:
    """Reads a thread's saved state, and deletes the thread."""
    with closing(HTTPConnection(HOST, port, timeout=DEADLINE_SECONDS)) as connection:
        connection.request("GET", f"/threads/{name}")
        state = json.load(connection.getresponse()).get("state")
        connection.request("DELETE", f"/threads/{name}")
        connection.getresponse().read()
        return state


def spread(seconds: list[float]) -> str:
    ordered = sorted(seconds)
    places = {"median": len(ordered) // 2, "p99": len(ordered) * 99 // 100, "max": -1}
    return ", ".join(f"{name} {ordered[place] * 1000:.1f} ms" for name, place in places.items())


def measure(ports: list[int], servers: list[psutil.Process], count: int, chunks: int) -> None:
    idle, cpu_before, started = memory_of(servers), cpu_of(servers), time.monotonic()
    streams, peak = asyncio.run(read_all(ports, count, servers))
    seconds, cpu = time.monotonic() - started, cpu_of(servers) - cpu_before
    saved = [take_state(ports[(n + 1) % len(ports)], stream.name) for n, stream in enumerate(streams)]
    pairs = zip(streams, saved, strict=True)
    if broken := [
        each.name for each, state in pairs if not each.is_intact(chunks) or each.events[-2][1]["state"] != state
    ]:
        raise SystemExit(f"{len(broken)} of {count} streams lost an event or got another's, first {broken[0]}.")
    delays = [arrived - float(text.split()[2][:-1]) for stream in streams for arrived, text in stream.chunks()]
    events = sum(len(stream.events) for stream in streams)
    print(f"{count} streams, {events} events, none lost or crossed, in {seconds:.1f} s ({cpu:.1f} s of server CPU)")
    print("request to first event:", spread([stream.events[0][0] - stream.requested for stream in streams]))
    print("chunk, node to client: ", spread(delays))
    each = (peak - idle) / count
    print(f"server memory: idle {idle / 1e6:.0f} MB, peak {peak / 1e6:.0f} MB, {each / 1e3:.0f} KB a stream")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.load", description=__doc__)
    parser.add_argument("--streams", type=int, default=500, help=f"at most {MAX_STREAMS} (default: 500)")
    parser.add_argument("--chunks", type=int, default=50, help="in each stream (default: 50)")
    parser.add_argument("--interval", type=float, default=0.1, help="seconds between chunks (default: 0.1)")
    parser.add_argument("--replicas", type=int, default=1, help=f"at most {MAX_REPLICAS} (default: 1)")
    parser.add_argument("--saver", help="a URL such as postgresql://... (default: a temporary SQLite file)")
    parser.add_argument("--serve", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if not (0 < options.streams <= MAX_STREAMS and options.chunks > 0):
        parser.error(f"--streams takes 1 to {MAX_STREAMS}, and --chunks at least 1")
    if not 0 < options.replicas <= MAX_REPLICAS or options.streams % options.replicas:
        parser.error(f"--replicas takes 1 to {MAX_REPLICAS}, and must divide --streams")
    if options.serve:
        graph = build_graph(options.streams // options.replicas, options.chunks, options.interval)
        with saver_from_url(options.saver) as saver:
            return serve(create_app(graph.with_saver(saver)), port=0)

    open_files, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(open_files, options.streams + 256), most))
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        saver = options.saver or str(Path(folder, "load.db"))
        command = [sys.executable, "-m", "benchmarks.load", *sys.argv[1:], "--serve", "--saver", saver]
        ports, servers = [], []
        for _ in range(options.replicas):
            server = stack.enter_context(
                subprocess.Popen(command, cwd=Path(__file__).parents[1], stdout=subprocess.PIPE)
            )
            stack.callback(server.kill)
            assert server.stdout is not None
            ports.append(int(server.stdout.readline().rpartition(b":")[2]))
            servers.append(psutil.Process(server.pid))
            # So that start-up counts towards neither time nor memory.
            take_state(ports[-1], uuid4().hex)
        try:
            return measure(ports, servers, options.streams, options.chunks)
        except TimeoutError:
            raise SystemExit(f"The streams did not finish within {DEADLINE_SECONDS} seconds.") from None


if __name__ == "__main__":
    main()
