"""Serializers that users write."""

import json
import subprocess
import sys

import pytest

from saa_graph.errors import SerializationException
from saa_graph.serializer import JacksonStateSerializer, PlainTextStateSerializer, Serializer
from saa_graph.state.over_all_state import OverAllState


class Plain(PlainTextStateSerializer):
    def __init__(self):
        pass

    def write(self, state):
        return json.dumps(state.data(), ensure_ascii=False)

    def read(self, text):
        assert type(text) is str
        return self.stateOf(json.loads(text))


def test_write_and_read_are_enough():
    serializer, values = Plain(), {"log": ["退款\ud800"]}
    copy = serializer.cloneObject(values)
    assert (type(copy), copy) == (OverAllState, values)
    assert copy["log"] is not values["log"]
    assert serializer.readObject(serializer.writeObject(copy)) == values
    assert serializer.stateFactory() is serializer.getStateType() is OverAllState
    assert (serializer.contentType(), JacksonStateSerializer().contentType()) == ("plain/text", "application/json")


def test_a_serializer_without_read_cannot_be_made():
    with pytest.raises(TypeError, match="read"):
        type("Half", (PlainTextStateSerializer,), {"write": Plain.write})()


def test_a_binary_serializer():
    class Reversing(Serializer[bytes]):
        def write(self, value):
            return value[::-1]

        read = write

    assert (Reversing().objectToBytes(b"ab"), Reversing().clone_object(b"ab")) == (b"ba", b"ab")
    assert Reversing().content_type() == "application/octet-stream"


def test_the_state_factory_makes_the_states():
    class Mine(OverAllState):
        pass

    class Factory:
        def apply(self, data):
            return Mine(data)

    for factory in (Mine, Factory(), lambda data: Mine(data)):
        assert type(JacksonStateSerializer(factory).clone_object(OverAllState({"a": 1}))) is Mine


@pytest.mark.parametrize(
    "call",
    [
        lambda: Plain().object_to_bytes(None),
        lambda: Plain().bytes_to_object(b""),
        lambda: Plain().bytes_to_object(b"\xff"),
        lambda: type("Silent", (Plain,), {"write": lambda self, state: None})().object_to_bytes(OverAllState()),
        lambda: JacksonStateSerializer().write([1]),
    ],
)
def test_bad_arguments_get_our_exception(call):
    with pytest.raises(SerializationException):
        call()


def test_neither_cattrs_nor_pydantic_is_loaded_until_needed():
    code = (
        "import sys; from saa_graph.serializer import JacksonStateSerializer as J; J().clone_object({'a': (1,)});"
        "print([name for name in ('cattrs', 'pydantic') if name in sys.modules])"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
