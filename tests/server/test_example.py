"""The service as a user starts it."""

import socket
import subprocess
import sys

import pytest

from tests.server.processes import environment, pause_id, service


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    with service("examples.service", "--port", 0, folder=tmp_path_factory.mktemp("service")) as running:
        yield running


def start(app, thread, message="Where is my parcel?"):
    return app.events(thread, "runs", inputs={"message": message})


def test_a_run_streams_pauses_and_takes_the_answer(app):
    message = '包裹 is "late"\n\ndata: {}\u2028'
    events = start(app, "approve", message)
    chunks = [event["chunk"] for event in events if event["type"] == "chunk"]
    assert [event["type"] for event in events] == ["node", *["chunk"] * len(chunks), "node", "interruption", "done"]
    assert len(chunks) > 5

    shown = app.get("approve").json()
    assert shown["next"] == "review"
    assert shown["state"]["draft"] == "".join(chunks)
    assert message in shown["state"]["draft"]
    assert shown["interruptions"] == events[-1]["interruptions"]

    *nodes, done = app.events("approve", "answers", answers={pause_id(events): True})
    assert [event["node"] for event in nodes] == ["review", "send", "__END__"]
    assert nodes[-1]["state"]["status"] == "sent"
    assert done == {"type": "done", "interruptions": []}


def test_an_answer_sent_twice_does_not_reach_the_next_question(app):
    first = pause_id(start(app, "revise"))
    second = pause_id(app.events("revise", "answers", answers={first: "Offer a voucher."}))
    assert app.get("revise").json()["state"]["draft"].endswith("Offer a voucher.")
    assert app.post("revise", "answers", answers={first: True}).status_code == 409
    assert app.events("revise", "answers", answers={second: False})[-2]["state"]["status"] == "dropped"


def test_a_thread_takes_a_new_run_only_once_it_has_finished(app):
    pause = pause_id(start(app, "busy"))
    assert app.post("busy", "runs", inputs={"message": "Hello?"}).status_code == 409
    app.events("busy", "answers", answers={pause: True})
    assert pause_id(start(app, "busy", "Hello?")) != pause


def test_an_unknown_thread_is_a_404(app):
    responses = app.get("none"), app.post("none", "resume"), app.post("none", "answers", answers={"a": 1})
    assert [response.status_code for response in responses] == [404] * 3


@pytest.mark.parametrize(
    ("action", "body"),
    [("runs", {}), ("runs", {"inputs": [1]}), ("runs", {"inputs": {"message": 7}}), ("answers", {"answers": {}})],
)
def test_a_bad_request_is_a_422_and_starts_no_thread(app, action, body):
    assert app.post("bad", action, **body).status_code == 422
    assert app.get("bad").status_code == 404


def test_a_client_cannot_set_keys_outside_the_input_schema(app):
    events = app.events("forge", "runs", inputs={"message": "Hi", "status": "sent"})
    assert events[0]["state"] == {"message": "Hi"}


def test_another_host_name_is_refused(app):
    assert app.client.get("/threads/none", headers={"host": "shop.example"}).status_code == 400


def test_a_pause_survives_a_restart_on_the_default_store(tmp_path):
    with service("examples.service", "--port", 0, folder=tmp_path) as first:
        pause = pause_id(start(first, "t"))
    assert (tmp_path / "service.db").is_file()
    with service("examples.service", "--port", 0, folder=tmp_path) as second:
        assert second.events("t", "answers", answers={pause: True})[-2]["state"]["status"] == "sent"


def test_postgresql_is_chosen_by_url(tmp_path, postgres_url):
    with service("examples.service", "--port", 0, folder=tmp_path, SAA_SAVER_URL=postgres_url) as app:
        pause = pause_id(start(app, "by-url"))
        assert app.events("by-url", "answers", answers={pause: True})[-2]["state"]["status"] == "sent"
    assert not list(tmp_path.iterdir())


def test_a_port_in_use_gets_a_line_and_no_traceback(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        command = [sys.executable, "-m", "examples.service", "--port", str(taken.getsockname()[1])]
        ended = subprocess.run(command, cwd=tmp_path, env=environment(), capture_output=True, text=True, timeout=60)
    assert ended.returncode == 1
    assert "Pass another --port" in ended.stderr
    assert "Traceback" not in ended.stderr
