import asyncio
import time

import pytest

import saa_graph as sg
from tests.runtime.support import Events, chain, heard_by, logs, thread


def test_the_last_listener_added_hears_first(driver):
    seen = []
    driver.invoke(chain(a=logs("a")).compile(heard_by(Events(seen, "1 "), Events(seen, "2 ")).build()))
    assert seen == [f"{name} {event}" for event in ("start", "before a", "after a", "complete") for name in "21"]


def test_a_listener_that_raises_is_logged_and_stops_nothing(driver, caplog):
    class Broken(sg.GraphLifecycleListener):
        def before(self, node_id, state, config, cur_time):
            raise RuntimeError("no metrics today")

    events = Events()
    assert driver.invoke(chain(a=logs("a")).compile(heard_by(events, Broken()).build()))["log"] == ["a"]
    assert events.seen == ["start", "before a", "after a", "complete"]
    assert "Broken.before failed at node 'a'" in caplog.text
    assert "no metrics today" in caplog.text


def test_listeners_get_the_state_the_config_and_the_time(driver):
    seen = []

    class Watcher(sg.GraphLifecycleListener):
        async def before(self, node_id, state, config, cur_time):
            await asyncio.sleep(0)
            seen.append((dict(state), config.thread_id().get(), cur_time))

        after = before

    began = time.time_ns() // 1_000_000
    driver.invoke(chain(a=logs("a")).compile(heard_by(Watcher()).build()), {"n": 1}, thread())
    assert [each[:2] for each in seen] == [({"n": 1}, "t"), ({"n": 1, "log": ["a"]}, "t")]
    assert began <= seen[0][2] <= seen[1][2] <= time.time_ns() // 1_000_000


def test_a_pause_is_reported_and_is_no_error(driver):
    events = Events()
    config = heard_by(events).interrupt_before("ask").build()
    graph = chain(ask=lambda state: {"n": sg.interrupt("how many?")}).compile(config)
    driver.invoke(graph, {}, thread())
    driver.invoke(graph, None, thread())
    driver.invoke(graph, sg.Command(resume=3), thread())
    visit = ["before ask", "after ask"]
    assert events.seen == ["start", "interrupt ask", *visit, "interrupt ask", *visit, "complete"]


def test_a_failed_checkpoint_is_an_error_of_its_node(driver):
    class Full(sg.MemorySaver):
        def put(self, config, checkpoint):
            if checkpoint.get_node_id() == "a":
                raise OSError("disk full")
            return super().put(config, checkpoint)

    events = Events()
    graph = chain(a=logs("a")).compile(heard_by(events).saver_config(sg.SaverConfig().register("db", Full())).build())
    with pytest.raises(OSError, match="disk full"):
        driver.invoke(graph, {}, thread())
    assert events.seen == ["start", "before a", "after a", "error a OSError"]
