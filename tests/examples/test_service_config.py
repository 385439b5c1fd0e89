from fastapi import FastAPI
from fastapi.testclient import TestClient

from examples.service.app import Config


def test_a_route_gets_the_config_of_the_thread_in_its_path():
    app = FastAPI()

    @app.get("/threads/{thread_id}/id")
    async def show(config: Config):
        return config.thread_id().get()

    assert TestClient(app).get("/threads/order-7/id").json() == "order-7"
