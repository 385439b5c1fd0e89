"""The routes. They serve any compiled graph and keep nothing in memory, so replicas need only share a saver."""

from typing import Annotated, Any

from fastapi import Body, Depends, FastAPI, Request, Response

from examples.service.events import EventStream, error_response
from saa_graph import END, Command, CompiledGraph, ConcurrentRunException, GraphException, RunnableConfig


async def _config(thread_id: str) -> RunnableConfig:
    return RunnableConfig.builder().thread_id(thread_id).build()


Config = Annotated[RunnableConfig, Depends(_config)]


def create_app(graph: CompiledGraph) -> FastAPI:
    app = FastAPI(title="saa_graph service")

    @app.exception_handler(GraphException)
    async def refuse(request: Request, error: GraphException) -> Response:
        return error_response(error)

    @app.get("/threads/{thread_id}")
    async def show(config: Config) -> dict[str, Any]:
        """The thread's state, its next node and its pending pauses."""
        return (await graph.aget_state(config)).to_dict()

    @app.post("/threads/{thread_id}/runs")
    async def start(config: Config, inputs: Annotated[dict[str, Any], Body(embed=True)]) -> Response:
        """Starts a run on a new thread, or on one whose last run reached END."""
        snapshot = await graph.astate_of(config)
        if snapshot.is_present() and snapshot.get().next() != END:
            raise ConcurrentRunException("The thread has an unfinished run. Answer its pause, or resume it.")
        return EventStream(graph.stream(inputs, config))

    @app.post("/threads/{thread_id}/answers")
    async def answer(config: Config, answers: Annotated[dict[str, Any], Body(embed=True, min_length=1)]) -> Response:
        """Answers pauses by id, so that an answer which is sent twice cannot reach a later question."""
        pending = {each.id() for each in (await graph.aget_state(config)).interruptions()}
        if not answers.keys() <= pending:
            raise ConcurrentRunException("That pause is not pending. Read the thread to see where it stands.")
        return EventStream(graph.stream(Command(answers=answers), config))

    @app.post("/threads/{thread_id}/resume")
    async def resume(config: Config) -> Response:
        """Takes the thread over and goes on from its last checkpoint: after a failure, a disconnect or a crash."""
        return EventStream(graph.stream(None, config))

    return app
