"""Every way to give cattrs a hook is obeyed, and nothing that cattrs comes with is taken for one."""

import pickle
from dataclasses import dataclass
from typing import NamedTuple

import attrs
import cattrs
import pytest
from cattrs.cols import is_namedtuple, namedtuple_dict_structure_factory, namedtuple_dict_unstructure_factory
from cattrs.gen import make_dict_structure_fn, make_dict_unstructure_fn, override
from cattrs.preconf import pyyaml
from cattrs.preconf.json import configure_converter, make_converter
from cattrs.strategies import use_class_methods

from saa_graph import JacksonStateSerializer, SerializationException, UserMessage
from tests.serializer import samples as s
from tests.serializer.test_round_trips import STORED_FORMS

OMIT = override(omit=True)


@attrs.define
class Account:
    user: str
    token: str = ""

    def dump(self):
        return {"user": self.user}

    @classmethod
    def load(cls, data):
        return cls(data["user"])


@attrs.define
class Team:
    owner: Account
    size: int = 0


@dataclass
class Holder:
    content: object


class Spot(NamedTuple):
    x: int
    tags: set[str]


def factory(converter):
    converter.register_unstructure_hook_factory(
        attrs.has, lambda cls: make_dict_unstructure_fn(cls, converter, token=OMIT)
    )
    converter.register_structure_hook_factory(attrs.has, lambda cls: make_dict_structure_fn(cls, converter))


def factory_that_takes_the_converter(converter):
    converter.register_unstructure_hook_factory(attrs.has, lambda cls, c: make_dict_unstructure_fn(cls, c, token=OMIT))
    converter.register_structure_hook_factory(attrs.has, lambda cls, c: make_dict_structure_fn(cls, c))


def predicate(converter):
    converter.register_unstructure_hook_func(lambda cls: cls is Account, Account.dump)
    converter.register_structure_hook_func(lambda cls: cls is Account, lambda data, cls: cls.load(data))


def generated_for_the_class(converter):
    converter.register_unstructure_hook(Account, make_dict_unstructure_fn(Account, converter, token=OMIT))
    converter.register_structure_hook(Account, make_dict_structure_fn(Account, converter))


def strategy(converter):
    use_class_methods(converter, "load", "dump")


@pytest.mark.parametrize("make", [cattrs.Converter, cattrs.BaseConverter, make_converter, None])
@pytest.mark.parametrize(
    "register", [factory, factory_that_takes_the_converter, predicate, generated_for_the_class, strategy]
)
def test_a_hook_that_omits_a_secret_is_obeyed_at_any_depth(make, register):
    serializer = JacksonStateSerializer(types=[Team, Holder], converter=make and make())
    secret = Account("a", "secret")
    value = [secret, Team(secret), Holder({1: (secret,)})]
    assert serializer.write_value("k", value).count("secret") == 3
    register(serializer.converter)
    text = serializer.write_value("k", value)
    assert "secret" not in text
    assert serializer.read_value("k", text) == [Account("a"), Team(Account("a")), Holder({1: (Account("a"),)})]


def test_a_factory_that_cattrs_ships_counts_once_registered():
    serializer = JacksonStateSerializer(types=[Spot])
    serializer.converter.register_unstructure_hook_factory(is_namedtuple, namedtuple_dict_unstructure_factory)
    serializer.converter.register_structure_hook_factory(is_namedtuple, namedtuple_dict_structure_factory)
    assert serializer.write_value("k", Spot(1, set())).startswith('{"$type":"Spot","value":{"x":1,')
    s.assert_round_trips(serializer, Spot(1, {"a"}))


def test_fallback_factories_are_obeyed():
    class Plain:
        n = 0

    converter = cattrs.Converter(
        unstructure_fallback_factory=lambda cls: lambda value: 7,
        structure_fallback_factory=lambda cls: lambda data, cls: cls(),
    )
    assert JacksonStateSerializer(types=[Plain], converter=converter).write_value("k", Plain()).endswith('"value":7}')


def configured():
    converter = cattrs.Converter()
    configure_converter(converter)
    return converter


@pytest.mark.parametrize("make", [configured, pyyaml.make_converter])
def test_the_hooks_of_a_preconfigured_converter_change_nothing(make):
    plain, serializer = (JacksonStateSerializer(types=[*s.TYPES, Spot], converter=c) for c in (None, make()))
    values = [Spot(1, {"a"}), s.Tone.KIND, *(cls() for cls in s.SUBCLASSES.values()), *(v for v, _ in STORED_FORMS)]
    assert serializer.write_value("k", values) == plain.write_value("k", values)
    s.assert_round_trips(serializer, values)


def test_a_factory_neither_registers_a_class_nor_changes_messages():
    serializer = JacksonStateSerializer()
    factory(serializer.converter)
    message = UserMessage("hi")
    assert serializer.write_value("k", message) == JacksonStateSerializer().write_value("k", message)
    with pytest.raises(SerializationException, match="is not registered"):
        serializer.write_value("k", Account("a"))
    with pytest.raises(SerializationException, match="no class is registered as 'Account'"):
        serializer.read_value("k", '{"$type":"Account","value":{"user":"a"}}')


def test_data_from_before_a_factory_loads_whole():
    team = Team(Account("a", "secret"), 3)
    text = JacksonStateSerializer(types=[Team]).write_value("k", team)
    serializer = JacksonStateSerializer(types=[Team])
    renamed = {"size": override(rename="Size")}
    converter = serializer.converter
    converter.register_structure_hook_factory(attrs.has, lambda cls, c: make_dict_structure_fn(cls, c, **renamed))
    assert serializer.read_value("k", text) == team
    assert serializer.read_value("k", '{"$type":"Team","fields":{"owner":{"user":"a"},"Size":2}}').size == 2
    converter.register_unstructure_hook_factory(attrs.has, lambda cls, c: make_dict_unstructure_fn(cls, c, **renamed))
    assert serializer.read_value("k", text) == team
    s.assert_round_trips(serializer, team)


def test_old_data_loads_although_cattrs_cannot_convert_its_class():
    @attrs.define
    class Bill:
        amount: complex

    text = JacksonStateSerializer(types=[Bill]).write_value("k", Bill(1j))
    serializer = JacksonStateSerializer(types=[Bill])
    factory(serializer.converter)
    assert serializer.read_value("k", text) == Bill(1j)
    with pytest.raises(SerializationException, match="structure hook of Bill raised"):
        serializer.write_value("k", Bill(1j))


@pytest.mark.parametrize(
    ("make_hook", "message"),
    [
        (lambda cls: 1 / 0, "unstructure hook of Account raised ZeroDivisionError"),
        (lambda cls, c: make_dict_unstructure_fn(cls, c, token=OMIT), "only one of its two hooks"),
    ],
)
def test_a_factory_that_cannot_serve_fails_the_save(make_hook, message):
    serializer = JacksonStateSerializer(types=[Account])
    serializer.converter.register_unstructure_hook_factory(attrs.has, make_hook)
    with pytest.raises(SerializationException, match=message):
        serializer.write_value("k", Account("a", "secret"))


def test_the_users_converter_is_left_as_it_was():
    converter = cattrs.Converter()
    serializer = JacksonStateSerializer(types=[Team], converter=converter)
    s.assert_round_trips(serializer, Team(Account("a")))
    assert serializer.converter is converter
    assert converter.unstructure(Team(Account("a"))) == {"owner": {"user": "a", "token": ""}, "size": 0}


def test_a_serializer_without_a_converter_can_be_pickled_after_use():
    serializer = JacksonStateSerializer(types=[Team])
    s.assert_round_trips(serializer, Team(Account("a")))
    s.assert_round_trips(pickle.loads(pickle.dumps(serializer)), Team(Account("a")))
