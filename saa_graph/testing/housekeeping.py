"""The tests for a saver that has `list_threads` and `prune`."""

from __future__ import annotations

import pytest

from saa_graph import BaseCheckpointSaver as Saver
from saa_graph import Command, GraphStateException
from saa_graph import RunnableConfig as Config
from saa_graph.testing.support import Call, ContractFixtures, answered_log, checkpoint, nested_question, review


class HousekeepingContract(ContractFixtures):
    """Tests `list_threads` and `prune`. Subclass it and add a `saver` fixture, as for `SaverContract`."""

    def test_a_thread_is_listed_once_until_it_is_deleted(self, saver: Saver, config: Config, thread_id: str) -> None:
        before = saver.list_threads()
        nested_question(saver, []).invoke({}, config)
        assert saver.list_threads() == sorted([*before, thread_id])
        assert saver.delete_thread(thread_id)
        assert saver.list_threads() == before
        assert not saver.delete_thread(thread_id)

    def test_prune_keeps_the_newest_whole(self, saver: Saver, config: Config, thread_id: str) -> None:
        written = [checkpoint(number, same="throughout", items=list(range(number))) for number in range(8)]
        for each in written[:-1]:
            saver.put(config, each)
        assert (saver.prune(thread_id, 3), saver.prune(thread_id, 3)) == (4, 0)
        saver.put(config, written[-1])
        assert list(saver.list(config)) == written[:3:-1]
        assert saver.get(config.with_check_point_id(written[0].get_id())).is_empty()

    def test_prune_refuses_to_keep_nothing(self, saver: Saver, config: Config, thread_id: str) -> None:
        assert saver.prune(thread_id, 1) == 0
        saver.put(config, checkpoint(1))
        with pytest.raises((GraphStateException, ValueError)):
            saver.prune(thread_id, 0)
        assert len(saver.list(config)) == 1

    def test_a_pause_survives_pruning(self, saver: Saver, config: Config, thread_id: str, call: Call) -> None:
        call(review(saver), "invoke", {"note": "kept"}, config)
        assert saver.prune(thread_id, 1) == 1
        state = call(review(saver), "invoke", None, config).get()
        assert (state["log"], state["note"]) == (["draft", "publish"], "kept")

    def test_a_nested_pause_survives_pruning(self, saver: Saver, config: Config, thread_id: str, call: Call) -> None:
        ran: list[str] = []
        graph = nested_question(saver, ran)
        call(graph, "invoke", {}, config)
        assert saver.prune(thread_id, 1) > 0
        assert call(graph, "invoke", Command(resume="this"), config).get()["log"] == answered_log("this")
        assert sorted(ran) == ["beside", "join", "open", "prepare"]
