"""What cannot be saved or loaded gets our exception, with a path and a remedy."""

import io
import json
import sys
import threading
from collections import defaultdict
from datetime import datetime, tzinfo
from pathlib import Path

import pytest

from saa_graph.errors import SerializationException
from saa_graph.serializer import JacksonStateSerializer
from saa_graph.serializer.errors import MAX_DEPTH, MAX_SIZE
from saa_graph.state.over_all_state import HumanFeedback, OverAllState
from tests.serializer import samples as s

JAVA_STATE = Path(__file__).parents[1] / "data" / "conformance" / "java-written" / "state.json"
SERIALIZER = JacksonStateSerializer(types=s.TYPES)


def failure(call, *arguments):
    with pytest.raises(SerializationException) as caught:
        call(*arguments)
    return str(caught.value)


def test_an_unregistered_class_is_named_with_its_path_and_the_fix():
    value = [s.Plan([s.Step("secret", {"next": (0, s.UrgentStep("secret"))})])]
    serializer = JacksonStateSerializer(types=[s.Plan])
    assert failure(serializer.write_value, "plans", value, 40) == (
        "Cannot save state['plans'][40].steps[0].detail['next'][1]: tests.serializer.samples.UrgentStep is not "
        "registered. Use JacksonStateSerializer(types=[UrgentStep]), or call serializer.register(UrgentStep)."
    )
    assert "state['plans'][0].steps[0].detail['next'][1]:" in failure(serializer.write, {"plans": value})


@pytest.mark.parametrize(
    "value",
    [
        threading.Lock(),
        len,
        lambda: 0,
        s.Step,
        iter([]),
        ValueError("secret"),
        type("Text", (str,), {})("secret"),
        defaultdict(lambda: 0),
        datetime(2025, 1, 1, tzinfo=type("Zone", (tzinfo,), {})()),
        {object(): 1},
        {object()},
        s.Order.model_construct(),
    ],
    ids=lambda value: type(value).__name__,
)
def test_an_unsupported_value_fails_when_saved(value):
    message = failure(SERIALIZER.write_value, "k", {"a": value})
    assert message.startswith("Cannot save state['k']['a']")
    assert "secret" not in message


@pytest.mark.parametrize(
    "value", [threading.Lock(), ValueError("a"), io.StringIO(), type("Day", (datetime,), {}).now()]
)
def test_registering_does_not_store_a_class_with_hidden_content(value):
    assert "register_unstructure_hook" in failure(JacksonStateSerializer(types=[type(value)]).write_value, "k", value)


def test_a_cycle_is_refused_and_a_shared_value_is_not():
    step = s.Step("a", [])
    step.detail.append({"back": step})
    assert "state['k'].detail[0]['back']: it contains itself" in failure(SERIALIZER.write_value, "k", step)
    shared = ["x" * 5000]
    s.assert_round_trips(SERIALIZER, [shared, shared, (shared,)])


@pytest.mark.parametrize(
    ("wrap", "levels_each"),
    [(lambda v: [v], 1), (lambda v: {"a": v}, 1), (lambda v: (v,), 2), (s.Box, 2), (lambda v: {1: v}, 3)],
)
def test_whatever_depth_can_be_saved_can_be_loaded(wrap, levels_each):
    deepest = s.nested(MAX_DEPTH // levels_each, wrap)
    text = SERIALIZER.write_value("k", deepest)
    assert SERIALIZER.read_value("k", text) == deepest
    assert SERIALIZER.clone_object({"k": deepest})["k"] == deepest
    assert "nested more than 256" in failure(SERIALIZER.write_value, "k", wrap(deepest))
    assert "nested more than 256" in failure(SERIALIZER.write, {"k": wrap(deepest)})


@pytest.mark.parametrize("levels", [MAX_DEPTH + 1, 1_000_000])
def test_text_that_is_too_deep_is_refused(levels):
    assert "nested more than" in failure(SERIALIZER.read, '{"data":{"k":' + "[" * levels + "]" * levels + "}}")


def test_what_is_too_large_is_refused():
    assert "larger than 256 MiB" in failure(SERIALIZER.write_value, "k", s.nested(100, lambda inner: [inner, inner]))
    assert "larger than 256 MiB" in failure(SERIALIZER.write, {"k": [["x" * 2**20]] * 10**6})
    assert "larger than 256 MiB" in failure(SERIALIZER.read, " " * (MAX_SIZE + 1))


@pytest.mark.parametrize("name", ["os.system", "os:system", "builtins.eval", "eval", "this.s", "py:eval", "saa:Nope"])
def test_stored_data_cannot_name_a_callable_or_a_module(name, tmp_path):
    marker = tmp_path / "ran"
    stored = {"$type": name, "value": f"open({str(marker)!r}, 'w')"}
    assert repr(name) in failure(SERIALIZER.read, json.dumps({"format": 1, "data": {"k": stored}}))
    assert not marker.exists()
    assert "this" not in sys.modules


@pytest.mark.parametrize(
    "stored",
    [
        '{"$type":1}',
        '{"$type":"py:tuple"}',
        '{"$type":"py:tuple","value":"secret"}',
        '{"$type":"py:tuple","value":[],"more":1}',
        '{"$type":"py:set","value":[[]]}',
        '{"$type":"py:dict","value":[[1,2],[1,3]]}',
        '{"$type":"py:dict","value":[{"$type":"py:range","value":[0,1000000000000,1]}]}',
        '{"$type":"py:bytes","value":"secret!"}',
        '{"$type":"py:Decimal","value":"secret"}',
        '{"$type":"py:date","value":"secret"}',
        '{"$type":"py:Fraction","value":["1e999999999"]}',
        '{"$type":"py:defaultdict","value":{"factory":"eval","items":{}}}',
        '{"$type":"py:ZoneInfo","value":"../secret"}',
        '{"$type":"py:ZoneInfo","value":"No/Where"}',
        '{"$type":"Step","fields":"secret"}',
        '{"$type":"Key","fields":{"part":1},"attributes":{"__class__":1}}',
        '{"$type":"Mylist","value":"secret"}',
        '{"$type":"Color","value":"secret"}',
    ],
)
def test_a_damaged_tag_is_refused_with_its_path(stored):
    message = failure(SERIALIZER.read_value, "k", f'[0,{{"$type":"Box","fields":{{"item":{stored}}}}}]')
    assert message.startswith("Cannot load state['k'][1].item: ")
    assert "secret" not in message


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "it is empty"),
        (None, "of type NoneType"),
        ('{"data":\n{"secret":1,}}', "line 2, column 1[23]"),
        ('{"data":{"a":"secret', "Unterminated string"),
        ('{"data":{"a":NaN}}', "NaN, which is not JSON"),
        ('{"data":{"a":1,"a":2}}', "key 'a' twice"),
        ('{"data":{"a":' + "9" * 5000 + "}}", "more digits"),
        ('{"data":{"a":"退款"}}'.encode("gbk"), "byte 14 is not valid UTF-8"),
        ("[]", 'member "data"'),
        ('{"input":"secret"}', 'member "data"'),
        ('{"data":[]}', "'data' is a list"),
        ('{"data":{},"input":"secret"}', "unknown member 'input'"),
        ('{"data":{},"resume":"no"}', "'resume' is a str"),
        ('{"data":{},"humanFeedback":{"data":1}}', "'humanFeedback'"),
        ('{"format":null,"data":{}}', "not a version number"),
        ('{"format":"1","data":{}}', "not a version number"),
        ('{"format":2,"data":{}}', "format is 2.*Upgrade"),
        ('{"format":2,"values":{}}', "format is 2.*Upgrade"),
    ],
    ids=lambda each: ascii(each)[:30],
)
def test_read_names_the_cause(text, cause):
    with pytest.raises(SerializationException, match=cause) as caught:
        SERIALIZER.read(text)
    assert "secret" not in str(caught.value)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
def test_read_accepts_json_as_editors_save_it(encoding):
    values = {"退款": (s.Step("茶"), {1: b"a"})}
    edited = json.dumps(json.loads(SERIALIZER.write(values)), indent="\t", sort_keys=True, ensure_ascii=False)
    edited = edited.replace("\n", "\r\n").replace("$", "\\u0024").replace('"format": 1', '"format": 1.0') + "\r\n"
    for source in (
        "\ufeff" + edited,
        edited.encode(encoding),
        io.BytesIO(edited.encode(encoding)),
        io.StringIO(edited),
    ):
        assert SERIALIZER.read(source) == values


def test_javas_state_reads_as_it_is():
    assert SERIALIZER.read(JAVA_STATE.read_bytes()) == {"input": "退款", "log": ["a"], "n": 3}
    state = SERIALIZER.read(
        '{"data":{"k":{"$type":"py:set","value":[]}},"keyStrategies":{"input":{}},"resume":true,'
        '"humanFeedback":{"data":{"ok":true},"nextNodeId":"b"},"interruptMessage":"why"}'
    )
    assert state == {"k": {"$type": "py:set", "value": []}}
    assert (state.is_resume(), state.interrupt_message()) == (True, "why")
    assert state.human_feedback() == HumanFeedback({"ok": True}, "b")


def test_a_state_keeps_its_flags():
    state = OverAllState({"$type": 1}).with_resume().with_human_feedback(HumanFeedback({"when": (1,)}))
    state.set_interrupt_message("why")
    copy = SERIALIZER.clone_object(state)
    assert (copy, copy.is_resume(), copy.interrupt_message()) == (state, True, "why")
    assert copy.human_feedback() == state.human_feedback()
