"""Damaged input loads or gets our exception. SAA_GRAPH_FUZZ_ROUNDS makes the pass longer."""

import json
import os
import random

from saa_graph.checkpoint.java_import import import_java_thread
from saa_graph.checkpoint.savers.memory import MemorySaver
from saa_graph.errors import SerializationException
from tests.checkpoint.java_import.layouts import CHAT_FILE, REDIS_TEXT, SAVER_FILE, STORES, saver_file
from tests.serializer.test_round_trips import SERIALIZER, STORED_FORMS

ROUNDS = int(os.environ.get("SAA_GRAPH_FUZZ_ROUNDS", "3000"))
STATES = [f'{{"format":1,"data":{{"k":{text}}},"humanFeedback":{{"data":{{}}}}}}' for _, text in STORED_FORMS]
SPLINTERS = [
    b"",
    b"\0",
    b"\xff",
    b"\x7f\xff\xff\xff",
    b"\\ud800",
    b"null",
    b"-",
    b"1e999",
    *map(str.encode, '[]{}",:1'),
]


def with_damaged_bytes(rng, data):
    for _ in range(rng.randint(1, 3)):
        start, other = rng.randint(0, len(data)), rng.randint(0, len(data))
        splinter = rng.choice([rng.choice(SPLINTERS), rng.randbytes(1), data[other : other + 8]])
        data = data[:start] + splinter + data[start + rng.choice([0, 1, len(splinter)]) :]
    return data


def places(node):
    for key in range(len(node)) if type(node) is list else node if type(node) is dict else ():
        yield node, key
        yield from places(node[key])


def with_swapped_parts(rng, text, donors):
    """Still JSON, so that it reaches the checks behind the parser."""
    document = json.loads(text)
    for _ in range(rng.randint(1, 2)):
        holder, key = rng.choice(list(places(document)))
        donor, donor_key = rng.choice(list(places(json.loads(rng.choice(donors)))))
        if rng.random() < 0.1 and holder is not document:
            del holder[key]
        else:
            holder[donor_key if type(donor_key) is type(key) is str and rng.random() < 0.2 else key] = donor[donor_key]
    return json.dumps(document)


def assert_loads_or_refuses(load, inputs):
    outcomes = set()
    for damaged in inputs:
        try:
            load(damaged)
            outcomes.add("loaded")
        except SerializationException:
            outcomes.add("refused")
        except Exception as error:
            error.add_note(repr(damaged))
            raise
    assert outcomes == {"loaded", "refused"}


def import_(source):
    import_java_thread(source, MemorySaver(), "t")


def test_read_on_damaged_bytes():
    rng = random.Random(1)
    assert_loads_or_refuses(
        SERIALIZER.read, (with_damaged_bytes(rng, rng.choice(STATES).encode()) for _ in range(ROUNDS))
    )


def test_read_on_swapped_parts():
    rng = random.Random(2)
    assert_loads_or_refuses(
        SERIALIZER.read, (with_swapped_parts(rng, rng.choice(STATES), STATES) for _ in range(ROUNDS))
    )


def test_import_on_damaged_bytes():
    rng = random.Random(3)
    sources = [SAVER_FILE.read_bytes(), saver_file(), REDIS_TEXT.encode(), CHAT_FILE.read_bytes()]
    sources += [(STORES / name).read_bytes() for name in ("thread-values.saver", "chat.kryo")]
    assert_loads_or_refuses(import_, (with_damaged_bytes(rng, rng.choice(sources)) for _ in range(ROUNDS)))


def test_import_on_swapped_parts():
    rng = random.Random(4)
    assert_loads_or_refuses(
        import_, (with_swapped_parts(rng, REDIS_TEXT, [REDIS_TEXT, *STATES]) for _ in range(ROUNDS))
    )
