"""`SAA_LONG=1`, which CI sets, gives the tests their long counts of seeds, kills and repetitions."""

import os

import pytest

IS_LONG = os.environ.get("SAA_LONG") == "1"

long_only = pytest.mark.skipif(not IS_LONG, reason="A long test. SAA_LONG=1 runs it, as CI does.")


def count(short, *, long):
    return long if IS_LONG else short
