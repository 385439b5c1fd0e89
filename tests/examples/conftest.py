import asyncio

import pytest


@pytest.fixture(autouse=True)
def no_endpoint(monkeypatch):
    """A developer's own endpoint is never called by a test."""
    keys = ("OPENAI_API_KEY", "DASHSCOPE_API_KEY", "AI_DASHSCOPE_API_KEY")
    for name in ("SAA_MODEL_URL", "SAA_MODEL_NAME", "SAA_MODEL_KEY", *keys):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(params=["sync", "async"])
def read(request):
    """Reads a stream to its end, with `for` or with `async for`."""

    async def gather(stream):
        return [output async for output in stream]

    return list if request.param == "sync" else lambda stream: asyncio.run(gather(stream))
