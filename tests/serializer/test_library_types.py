"""numpy's values, pydantic's special types and the everyday types of the standard library need no registration."""

import array
import ipaddress
import re
import sys
import time
from collections import ChainMap
from dataclasses import dataclass
from http import HTTPMethod, HTTPStatus
from pathlib import Path
from types import SimpleNamespace
from typing import TypedDict
from urllib.parse import urlparse, urlsplit

import numpy
import pydantic
import pytest

from saa_graph import (
    CompileConfig,
    GraphRunnerException,
    JacksonStateSerializer,
    MemorySaver,
    OverAllState,
    SaverConfig,
    SerializationException,
    SqliteSaver,
    StateGraph,
)
from saa_graph.outputs.json_form import readable
from saa_graph.serializer.library_types import LIBRARY_BY_TAG
from tests.graphs import chain, thread

SERIALIZER = JacksonStateSerializer()
PINNED = [
    (ipaddress.ip_address("fe80::1%eth0"), "ipaddress.IPv6Address", '"fe80::1%eth0"'),
    (ipaddress.ip_network("10.0.0.0/8"), "ipaddress.IPv4Network", '"10.0.0.0/8"'),
    (ipaddress.ip_interface("10.1.2.3/8"), "ipaddress.IPv4Interface", '"10.1.2.3/8"'),
    (urlsplit("https://h/p?q#f"), "urllib.parse.SplitResult", '["https","h","/p","q","f"]'),
    (urlparse("https://h/p;x"), "urllib.parse.ParseResult", '["https","h","/p","x","",""]'),
    (HTTPStatus.NOT_FOUND, "http.HTTPStatus", "404"),
    (HTTPMethod.GET, "http.HTTPMethod", '"GET"'),
    (re.compile("a+", re.IGNORECASE), "re.Pattern", '["a+",34]'),
    (
        time.struct_time((2020, 1, 2, 3, 4, 5, 3, 2, 0, "CST", 28800)),
        "time.struct_time",
        '[2020,1,2,3,4,5,3,2,0,"CST",28800]',
    ),
    (SimpleNamespace(a=[1]), "types.SimpleNamespace", '{"a":[1]}'),
    (ChainMap({"a": 1}, {"a": 2}), "collections.ChainMap", '[{"a":1},{"a":2}]'),
    (array.array("f", [0.5]), "array.array", '["f",[0.5]]'),
    (pydantic.NameEmail("Ann", "ann@example.com"), "pydantic.NameEmail", '["Ann","ann@example.com"]'),
    (pydantic.ByteSize(1024), "pydantic.ByteSize", "1024"),
    (pydantic.HttpUrl("https://example.com/a"), "pydantic.HttpUrl", '"https://example.com/a"'),
    (numpy.float64(0.5), "numpy.generic", '["float64",0.5]'),
    (numpy.array([[1, 2]], "<i2"), "numpy.ndarray", '{"dtype":"<i2","shape":[1,2],"data":"AQACAA=="}'),
]


def cloned(value, serializer=SERIALIZER):
    return serializer.read(serializer.write({"v": value}))["v"]


@pytest.mark.parametrize(("value", "tag", "payload"), PINNED, ids=[tag for _, tag, _ in PINNED])
def test_the_stored_form_is_fixed(value, tag, payload):
    text = f'{{"$type":"py:{tag}","value":{payload}}}'
    assert SERIALIZER.write_value("v", value) == text
    loaded = SERIALIZER.read_value("v", text)
    assert (type(loaded), repr(loaded)) == (type(value), repr(value))


def test_the_manual_names_every_tag():
    manual = (Path(__file__).parents[2] / "docs/serializer.md").read_text(encoding="utf-8")
    assert [tag for tag in LIBRARY_BY_TAG if f"{tag.rpartition('.')[2]}`" not in manual] == []


NUMPY_VALUES = [
    *(
        cls(1)
        for cls in sorted(set(numpy.sctypeDict.values()), key=str)
        if issubclass(cls, (numpy.inexact, numpy.bool))
    ),
    *(numpy.dtype(code).type(7) for code in numpy.typecodes["AllInteger"]),
    numpy.uint64(2**64 - 1),
    numpy.float32(0.1),
    numpy.float32("nan"),
    numpy.float64(-0.0),
    numpy.str_("茶"),
    numpy.bytes_(b"\xff"),
    numpy.datetime64("2020-01-02T03:04:05.123456789"),
    numpy.timedelta64(3, "M"),
    numpy.array(5),
    numpy.zeros((0, 3)),
    numpy.arange(12.0).reshape(3, 4).T[::2],
    numpy.array([1, 2], ">u4"),
    numpy.array(["茶", "ab"]),
    numpy.array(["茶", "ab"], "T"),
    numpy.array(["2020-01-01", "NaT"], "M8[D]"),
    numpy.array([(1, [2, 3])], [("a", "i4"), ("b", "f4", (2,))]),
    numpy.array([(1, 2.0)], [("a", "i4"), ("b", "f4")])[0],
    numpy.array([[1, 2], [3]], object),
    numpy.array([[{"a": (1,)}, None]], object),
]


@pytest.mark.parametrize("value", NUMPY_VALUES, ids=repr)
def test_numpy_values_come_back_exactly(value):
    loaded = cloned(value)
    assert (type(loaded), loaded.dtype, loaded.shape, repr(loaded)) == (
        type(value),
        value.dtype,
        value.shape,
        repr(value),
    )
    assert not isinstance(loaded, numpy.ndarray) or loaded.flags.writeable


@pytest.mark.parametrize(
    ("value", "reason"),
    [
        (numpy.ma.array([1], mask=[True]), "MaskedArray cannot be stored as it is"),
        (numpy.zeros(1, [("a", "O")]), "has no stored form"),
        (numpy.broadcast_to(0.0, (10**6, 10**6)), "larger than 256 MiB"),
    ],
    ids=["masked", "pointers", "vast"],
)
def test_an_array_that_would_lose_something_is_refused(value, reason):
    with pytest.raises(SerializationException, match=reason):
        SERIALIZER.write({"v": value})


@pytest.mark.parametrize(
    ("tag", "payload"),
    [
        ("numpy.ndarray", '{"dtype":"|O","shape":[1],"data":"AAAAAAAAAAA="}'),
        ("numpy.ndarray", '{"dtype":"<i2","shape":[9],"data":"AQACAA=="}'),
        ("numpy.generic", '["bytes_",100000000000]'),
        ("numpy.generic", '["load","x"]'),
        ("ipaddress.IPv4Address", '"::1"'),
    ],
)
def test_damaged_data_is_refused(tag, payload):
    with pytest.raises(SerializationException, match="is not a valid"):
        SERIALIZER.read_value("v", f'{{"$type":"py:{tag}","value":{payload}}}')


def test_a_missing_library_is_named(monkeypatch):
    text = SERIALIZER.write({"v": numpy.int8(1)})
    monkeypatch.setitem(sys.modules, "numpy", None)
    with pytest.raises(SerializationException, match="pip install numpy"):
        SERIALIZER.read(text)


class Site(pydantic.BaseModel):
    home: pydantic.HttpUrl = "https://example.com"
    link: pydantic.AnyUrl = "urn:isbn:1"
    database: pydantic.PostgresDsn = "postgres://ann:secret@a:1,b:2/db"
    cache: pydantic.RedisDsn = "redis://:secret@cache"
    address: pydantic.IPvAnyAddress = "::1"
    size: pydantic.ByteSize = "1KiB"
    rule: re.Pattern = "a+"
    model_config = pydantic.ConfigDict(validate_default=True, url_preserve_empty_path=True)


def test_a_models_special_fields_are_saved():
    site = Site()
    loaded = cloned(site, JacksonStateSerializer(types=[Site]))
    assert (loaded, repr(loaded)) == (site, repr(site))


def test_outputs_show_addresses_and_urls_without_passwords():
    shown = readable(Site())
    assert (shown["home"], shown["address"]) == ("https://example.com", "::1")
    assert (shown["database"], shown["cache"]) == ("postgres://ann:***@a:1,b:2/db", "redis://:***@cache:6379/0")


def test_a_users_hooks_win_and_what_they_stored_still_loads():
    serializer, address = JacksonStateSerializer(types=[ipaddress.IPv4Address]), ipaddress.ip_address("0.0.0.9")
    assert serializer.read_value("v", '{"$type":"IPv4Address","attributes":{"_ip":9}}') == address
    serializer.converter.register_unstructure_hook(ipaddress.IPv4Address, int)
    serializer.converter.register_structure_hook(ipaddress.IPv4Address, lambda number, cls: cls(number))
    assert serializer.write_value("v", address) == '{"$type":"IPv4Address","value":9}'
    assert serializer.read(SERIALIZER.write({"v": address}))["v"] == address


@pytest.mark.parametrize("is_durable", [False, True])
def test_a_thread_keeps_arrays_that_are_appended_and_changed_in_place(is_durable, tmp_path):
    def double(state):
        state["input"][:] *= 2
        return {"log": state["input"].copy()}

    with SqliteSaver(tmp_path / "runs.db") as durable:
        savers = SaverConfig().register("db", durable if is_durable else MemorySaver())
        graph = chain(a=double, b=double).compile(CompileConfig.builder().saver_config(savers).build())
        graph.invoke({"input": numpy.array([1, 2])}, thread())
        history = [snapshot.state() for snapshot in graph.get_state_history(thread())]
    assert [state["input"].tolist() for state in history] == [[4, 8], [2, 4], [1, 2]]
    assert [each.tolist() for each in history[0]["log"]] == [[2, 4], [4, 8]]


def test_a_numpy_number_serves_a_typed_state():
    class Scores(TypedDict):
        count: int
        best: float | None
        passed: bool

    graph = chain("a", graph=StateGraph(Scores)).compile()
    with pytest.raises(GraphRunnerException, match="count is of type float32, not int"):
        graph.invoke({"count": numpy.float32(1)})
    state = OverAllState({"count": numpy.int64(3), "best": numpy.float32(0.5), "passed": numpy.True_})
    assert repr(state.as_type(Scores)) == "{'count': 3, 'best': 0.5, 'passed': True}"


def test_an_address_is_read_from_text_inside_a_dict():
    @dataclass
    class Host:
        address: ipaddress.IPv4Address

    assert OverAllState({"v": {"address": "10.0.0.1"}}).value("v", Host).get() == Host(ipaddress.ip_address("10.0.0.1"))
