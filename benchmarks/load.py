"""Holds many streams open on the web service at once, on loopback, and checks every event of each.

`python -m benchmarks.load` starts the service's routes in a second process and prints latency and memory. Each
stream's node waits until all the others have arrived, so the run cannot pass unless they are really concurrent.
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
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import psutil

from examples.service.app import create_app
from examples.service.server import HOST, serve
from saa_graph import END, START, CompileConfig, CompiledGraph, OverAllState, SaverConfig, SqliteSaver, StateGraph

DEADLINE_SECONDS = 120
MAX_STREAMS = 2000


def build_graph(saver: SqliteSaver, streams: int, chunks: int, interval: float) -> CompiledGraph:
    everyone = asyncio.Barrier(streams)

    async def words(name: str) -> AsyncIterator[str]:
        await everyone.wait()
        for number in range(chunks):
            await asyncio.sleep(interval)
            yield f"{name} {number} {time.time()};"

    async def reply(state: OverAllState) -> dict[str, Any]:
        return {"text": words(state["input"])}

    config = CompileConfig.builder().saver_config(SaverConfig.builder().register("db", saver).build()).build()
    return StateGraph().add_node("reply", reply).add_edge(START, "reply").add_edge("reply", END).compile(config)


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


async def read_all(port: int, count: int, server: psutil.Process) -> tuple[list[Stream], int]:
    """The streams, and the server's peak memory."""
    peak = 0
    async with asyncio.timeout(DEADLINE_SECONDS):
        reading = asyncio.gather(*(read_stream(port, f"s{number}") for number in range(count)))
        while not reading.done():
            peak = max(peak, server.memory_info().rss)
            await asyncio.wait([reading], timeout=0.05)
    return reading.result(), peak


def spread(seconds: list[float]) -> str:
    ordered = sorted(seconds)
    places = {"median": len(ordered) // 2, "p99": len(ordered) * 99 // 100, "max": -1}
    return ", ".join(f"{name} {ordered[place] * 1000:.1f} ms" for name, place in places.items())


def measure(port: int, server: psutil.Process, count: int, chunks: int) -> None:
    idle, cpu_before, started = server.memory_info().rss, sum(server.cpu_times()[:2]), time.monotonic()
    streams, peak = asyncio.run(read_all(port, count, server))
    seconds, cpu = time.monotonic() - started, sum(server.cpu_times()[:2]) - cpu_before
    if broken := [stream.name for stream in streams if not stream.is_intact(chunks)]:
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
    parser.add_argument("--serve-from", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if not (0 < options.streams <= MAX_STREAMS and options.chunks > 0):
        parser.error(f"--streams takes 1 to {MAX_STREAMS}, and --chunks at least 1")
    if options.serve_from is not None:
        with SqliteSaver(options.serve_from / "load.db") as saver:
            return serve(create_app(build_graph(saver, options.streams, options.chunks, options.interval)), 0)

    open_files, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(open_files, options.streams + 256), most))
    command = [sys.executable, "-m", "benchmarks.load", *sys.argv[1:], "--serve-from"]
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen([*command, folder], cwd=Path(__file__).parents[1], stdout=subprocess.PIPE) as server,
    ):
        try:
            assert server.stdout is not None
            port = int(server.stdout.readline().rpartition(b":")[2])
            # A request that the service refuses, so that start-up counts towards neither time nor memory.
            asyncio.run(read_stream(port, "no/such/thread"))
            return measure(port, psutil.Process(server.pid), options.streams, options.chunks)
        except TimeoutError:
            raise SystemExit(f"The streams did not finish within {DEADLINE_SECONDS} seconds.") from None
        finally:
            server.kill()


if __name__ == "__main__":
    main()
