import gzip
import itertools
import socket
import threading
from urllib.parse import parse_qsl, unquote, urlsplit

import pytest

from saa_graph import GraphStateException
from saa_graph.ai import Media
from saa_graph.node import HttpMethod, HttpNode, HttpNodeException, NodeInputException
from tests.http_server import Reply, serving
from tests.node.support import apply, graph_of

Body, Retries = HttpNode.HttpRequestNodeBody, HttpNode.RetryConfig
AWKWARD = 'a/../b?c=1&d#e %41+", "admin": true \\ \n茶 ${v}'


@pytest.fixture
def server():
    with serving(lambda request: Reply({"ok": True}, 404)) as made:
        yield made


def response_to(reply, **settings):
    with serving(lambda request: reply) as server:
        return apply(HttpNode(server.url, **settings))["messages"]


def test_state_stays_text_in_the_url_the_headers_and_json(server, run):
    builder = HttpNode.builder().url(server.url + "/users/${v}/x?a=${v}&fixed=%20").method(HttpMethod.POST)
    builder.queryParam("b", "<${v}>").queryParam("gone", "${gone}").header("X-Name", "Dear ${name}").outputKey("out")
    data = {"v": "${v}", "in": ["<${v}>"], "o": "${o}", "looks": "${looks}", "n": "${n}"}
    node = builder.body(Body.from_({"type": "json", "data": data})).auth(HttpNode.AuthConfig.bearer("t")).build()
    values = {"v": AWKWARD, "name": '"李"', "o": {"a": [1]}, "looks": '{"a": 1}', "n": 5}
    state = run(graph_of(node, keys=values).compile(), values)
    [request] = server.requests
    url = urlsplit(request.path)
    assert list(map(unquote, url.path.split("/"))) == ["", "users", AWKWARD, "x"]
    assert parse_qsl(url.query, True) == [("a", AWKWARD), ("fixed", " "), ("b", f"<{AWKWARD}>"), ("gone", "")]
    assert request.json == {"v": AWKWARD, "in": [f"<{AWKWARD}>"], "o": {"a": [1]}, "looks": '{"a": 1}', "n": "5"}
    assert request.headers["X-Name"].encode("latin-1").decode() == 'Dear "李"'
    assert (request.method, request.headers["Authorization"]) == ("POST", "Bearer t")
    assert (state["out"]["status"], state["out"]["body"], state["messages"]) == (404, {"ok": True}, [state["out"]])
    assert state["out"]["headers"]["content-type"] == ["application/json"]


def test_each_kind_of_body(server):
    def sent(body, **settings):
        apply(
            HttpNode(server.url, "put", body=body, **settings), v=AWKWARD, n=5, f=Media("image/png", b"\x89", name="a")
        )
        return server.requests[-1]

    assert sent("<${v}>").body.decode() == f"<{AWKWARD}>"
    assert sent("${n}", variable_filter=lambda value: value + 1).body == b"6"
    assert sent(Body("JSON", '{"n": ${n}, "v": ${v}, "x": ${x}}')).json == {"n": 5, "v": AWKWARD, "x": None}
    form = Body.fromJson('{"type": "x-www-form-urlencoded", "data": [{"key": "k", "value": "${v}"}]}')
    assert parse_qsl(sent(form).body.decode()) == [("k", AWKWARD)]
    binary = sent({"type": "binary", "data": [{"fileBytes": "iQ==", "mimeType": "a/b"}]})
    assert (binary.body, binary.headers["Content-Type"]) == (b"\x89", "a/b")
    items = [{"key": "t", "value": "${n}"}, {"key": "u", "type": "file", "value": "${f}"}]
    parts = sent({"type": "form-data", "data": items}, auth=HttpNode.AuthConfig.basic("a", "b"))
    assert b'name="t"\r\n\r\n5\r\n' in parts.body and b'"a"\r\nContent-Type: image/png\r\n\r\n\x89\r\n' in parts.body
    assert parts.headers["Authorization"] == "Basic YTpi"


def test_a_key_may_hold_the_address_or_the_host(server):
    apply(HttpNode("${base}/a", query_params={"n": 1}), base=server.url + "/v1/?k=2")
    apply(HttpNode("http://${host}/b"), host=urlsplit(server.url).netloc)
    assert [request.path for request in server.requests] == ["/v1/a?k=2&n=1", "/b"]


def test_a_value_that_would_leave_its_place_is_refused(server):
    for node, value in [
        *((HttpNode(server.url + "/users/${v}"), value) for value in ("..", ".", "", None)),
        (HttpNode(server.url, headers={"X": "${v}"}), "a\r\nAdmin: true"),
        (HttpNode("http://${v}/a"), urlsplit(server.url).netloc + "/b?"),
        (HttpNode("${v}"), "no address"),
    ]:
        with pytest.raises(NodeInputException):
            apply(node, v=value)
    assert server.requests == []


def test_bad_settings_are_refused(server):
    for make in (
        lambda: HttpNode("/relative"),
        lambda: HttpNode(server.url + "${path}"),
        lambda: HttpNode(server.url, "FETCH"),
        lambda: HttpNode(server.url, body={"name": "${v}"}),
        lambda: HttpNode(server.url, timeout=0),
        lambda: Body("json", '{"a": }'),
        lambda: Body("form-data", [{"value": "x"}]),
        lambda: Retries(-1),
    ):
        with pytest.raises(GraphStateException):
            make()


def test_text_files_and_redirects():
    assert response_to(Reply([1]))["body"] == "[1]"
    assert response_to(Reply("茶".encode("gbk"), headers={"Content-Type": "text/plain; charset=GBK"}))["body"] == "茶"
    assert response_to(Reply(status=302, headers={"Location": "/next"})).keys() == {"status", "headers"}
    download = Reply(
        b"a,b", headers={"Content-Type": "text/csv", "Content-Disposition": 'attachment; filename="a.csv"'}
    )
    assert response_to(download)["files"] == [Media("text/csv", b"a,b", name="a.csv")]
    assert response_to(Reply(b"\xff", headers={}))["files"] == [Media("application/octet-stream", b"\xff")]


def test_a_response_past_the_limit_is_refused():
    zipped = Reply(gzip.compress(bytes(10**5)), headers={"Content-Encoding": "gzip"})
    for reply in (Reply(itertools.repeat(b"x" * 100)), zipped):
        with pytest.raises(HttpNodeException, match="larger than 1000 bytes"):
            response_to(reply, max_response_bytes=1000)


def test_the_timeout_covers_a_response_that_trickles():
    def trickle():
        while not done.wait(0.02):
            yield b"x"

    done = threading.Event()
    with pytest.raises(HttpNodeException, match=r"within 0\.3 seconds"):
        response_to(Reply(trickle()), timeout=0.3, retry_config=Retries(0))
    done.set()


@pytest.mark.parametrize(("method", "enable", "attempts"), [("GET", True, 3), ("GET", False, 1), ("POST", True, 1)])
def test_only_what_is_safe_to_repeat_is_retried(method, enable, attempts):
    with serving(lambda request: None) as server, pytest.raises(HttpNodeException) as raised:
        apply(HttpNode(server.url + "/s3cret", method, retry_config=Retries(2, 1, enable)))
    assert len(server.requests) == attempts and "s3cret" not in str(raised.value)


def test_a_post_that_could_not_connect_is_retried():
    with socket.socket() as unready, pytest.raises(HttpNodeException, match="attempt 3: ConnectError"):
        unready.bind(("127.0.0.1", 0))
        apply(HttpNode(f"http://127.0.0.1:{unready.getsockname()[1]}", "POST", retry_config=Retries(2, 1)))
