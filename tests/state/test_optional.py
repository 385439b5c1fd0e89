import pytest

from saa_graph.errors import GraphException
from saa_graph.optional import NoSuchElementException, Optional

EMPTY = Optional.empty()


def never(*args):
    raise AssertionError("must not be called")


@pytest.mark.parametrize("value", ["a", False, 0, "", ()])
def test_any_value_but_none_is_present(value):
    present = Optional.of(value)
    assert present.is_present() and not present.is_empty()
    assert present.get() is present.or_else("x") is present.or_else_get(never) is present.or_else_throw(never) is value
    assert present == Optional.of_nullable(value) != EMPTY


def test_an_empty_one_falls_back():
    assert EMPTY.isEmpty() and not EMPTY.isPresent()
    assert Optional.ofNullable(None) == EMPTY
    assert (EMPTY.orElse(1), EMPTY.orElseGet(lambda: 2), EMPTY.or_else(None)) == (1, 2, None)


@pytest.mark.parametrize("unwrap", [Optional.get, Optional.or_else_throw])
def test_unwrapping_an_empty_one_raises_our_exception(unwrap):
    with pytest.raises(NoSuchElementException, match="or_else") as raised:
        unwrap(EMPTY)
    assert isinstance(raised.value, GraphException)


def test_or_else_throw_raises_what_the_supplier_makes():
    with pytest.raises(KeyError):
        EMPTY.orElseThrow(KeyError)


def test_of_refuses_none():
    with pytest.raises(TypeError, match="of_nullable"):
        Optional.of(None)


def test_consumers_run_for_the_right_case():
    seen = []
    Optional.of(0).ifPresent(seen.append)
    EMPTY.if_present(never)
    Optional.of(1).ifPresentOrElse(seen.append, never)
    EMPTY.if_present_or_else(never, lambda: seen.append("none"))
    assert seen == [0, 1, "none"]


def test_chains():
    assert Optional.of("ab").map(len).filter(lambda size: size > 1).flatMap(Optional.of).get() == 2
    assert Optional.of("ab").map(lambda _: None) == Optional.of("ab").filter(str.isdigit) == EMPTY
    assert EMPTY.map(never).filter(never).flat_map(never) == EMPTY
    with pytest.raises(TypeError, match="Use map"):
        Optional.of("ab").flat_map(len)


@pytest.mark.parametrize("optional", [EMPTY, Optional.of(False)])
def test_it_has_no_truth_value(optional):
    with pytest.raises(TypeError, match="is_present"):
        bool(optional)


def test_equality_hash_and_repr():
    assert Optional.of(1) != 1
    assert len({Optional.of(1), Optional.of(1), EMPTY, Optional.of_nullable(None)}) == 2
    assert (repr(Optional.of("a")), repr(EMPTY)) == ("Optional['a']", "Optional.empty")
