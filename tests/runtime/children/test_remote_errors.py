"""An exception from another process arrives with its type, its message and its cause."""

from functools import partial
from threading import Lock

import pytest

from saa_graph import GraphRunnerException
from tests.runtime.children.test_executors import forked, on


class ApiError(Exception):
    """Shaped like a client library's: a keyword argument, and a connection that does not pickle."""

    def __init__(self, message, *, status):
        super().__init__(message)
        self.status, self.connection = status, Lock()


class Formatted(Exception):
    def __init__(self, name):
        super().__init__(f"no user {name}")


class Described(Exception):
    def __str__(self):
        return f"locked: {self.args[0].locked()}"


def raise_api_error(state):
    try:
        try:
            raise FileNotFoundError(2, "No such file", "key.pem")
        except OSError as error:
            raise Formatted("ann") from error
    except Formatted as error:
        raise ApiError("too many requests", status=429) from error


def raise_described(state):
    raise Described(Lock())


def raise_local(state):
    class Local(Exception):
        lock = Lock()

    raise Local("only here")


def raise_own_cause(state):
    error = ValueError("again")
    raise error from error


def failure_of(action, executor, expected):
    with pytest.raises(expected) as failure:
        forked(action).invoke({}, on(executor))
    return failure.value


@pytest.fixture
def raised(remote):
    return partial(failure_of, executor=remote)


def test_type_message_attributes_and_causes_arrive(raised):
    error = raised(raise_api_error, expected=ApiError)
    assert (str(error), error.status, error.connection) == ("too many requests", 429, None)
    assert "raise_api_error" in error.__notes__[0]
    assert (type(error.__cause__), str(error.__cause__)) == (Formatted, "no user ann")
    assert (type(error.__cause__.__cause__), error.__cause__.__cause__.filename) == (FileNotFoundError, "key.pem")


def test_a_message_that_needs_what_stayed_behind_is_a_note(raised):
    assert raised(raise_described, expected=Described).__notes__[0] == "Its message was: locked: False"


def test_a_class_that_cannot_travel_is_named(raised):
    message = str(raised(raise_local, expected=GraphRunnerException))
    assert "raised Local" in message and message.endswith("only here")


def test_an_error_that_is_its_own_cause_arrives(raised):
    assert str(raised(raise_own_cause, expected=ValueError).__cause__) == "again"
