"""`RunnableConfig`, `CompileConfig`, `SaverConfig`, and the values that savers hand around."""

from concurrent.futures import ThreadPoolExecutor
from threading import current_thread

import pytest

from saa_graph import (
    START,
    BaseCheckpointSaver,
    Checkpoint,
    CompileConfig,
    CompiledGraph,
    GraphLifecycleListener,
    GraphStateException,
    HasMetadata,
    HasVersions,
    MemorySaver,
    Optional,
    OverAllState,
    RunnableConfig,
    SaverConfig,
    SaverConstant,
    VersionedMemorySaver,
)
from saa_graph.observation import ObservationRegistry
from tests.graphs import chain, fork, nodes_of, strategies, thread

VALUES, SNAPSHOTS = CompiledGraph.StreamMode.VALUES, CompiledGraph.StreamMode.SNAPSHOTS


def settings(config):
    optionals = [config.threadId(), config.checkPointId(), config.nextNode(), config.metadata("user")]
    return [*(each.orElse(None) for each in optionals), config.streamMode()]


def test_a_runnable_config_holds_its_settings_and_is_copied_with_one_changed():
    assert settings(RunnableConfig.builder().build()) == [None, None, None, None, VALUES]
    builder = RunnableConfig.builder().threadId("t").checkPointId("c").nextNode("n").addMetadata("user", "u")
    config = builder.streamMode(SNAPSHOTS).build()
    assert settings(RunnableConfig.builder(config).build()) == ["t", "c", "n", "u", SNAPSHOTS]
    assert settings(config.withCheckPointId(None)) == ["t", None, "n", "u", SNAPSHOTS]
    assert settings(config.withStreamMode(VALUES)) == ["t", "c", "n", "u", VALUES]
    assert settings(config) == ["t", "c", "n", "u", SNAPSHOTS]


def test_metadata_reaches_a_node(run):
    builder = RunnableConfig.builder().addMetadata("user", "u")
    assert builder.metadata() == {"user": "u"}
    assert isinstance(builder, HasMetadata.Builder) and isinstance(builder.build(), HasMetadata)
    graph = chain(node=lambda state, config: {"log": [config.metadata("user").get(), config.getMetadata("user").get()]})
    assert run(graph.compile(), {}, builder.build())["log"] == ["u", "u"]


def test_the_marks_on_nodes():
    config, key = thread(), HasMetadata.formatNodeId("a")
    assert key == f"{HasMetadata.INTERRUPT_PREFIX}(a)" == "__NODE_INTERRUPT__(a)"
    seen = []
    for change in (config.markNodeAsInterrupted, config.withNodeResumed, config.removeInterrupted):
        change("a")
        seen.append((config.isInterrupted("a"), config.interruptData(key)))
    assert seen == [(True, Optional.of(True)), (False, Optional.of(False)), (False, Optional.empty())]


def test_a_mark_pauses_the_run_once_after_its_node():
    graph, config = chain("a", "b", "c").compile(), thread()
    config.markNodeAsInterrupted("b")
    assert nodes_of(graph.stream({}, config)) == [START, "a", "b"]
    assert not config.isInterrupted("b")
    assert graph.invoke(None, config).get()["log"] == ["a", "b", "c"]


def test_with_resume_goes_on_and_takes_the_inputs_as_an_edit(run):
    graph = chain("a", "b").compile(CompileConfig.builder().interruptBefore("b").build())
    run(graph, {}, thread())
    assert run(graph, {"log": "edit"}, thread().withResume())["log"] == ["a", "edit", "b"]


def test_a_forks_own_executor_wins_over_the_default_one(run):
    def where(state):
        return {"log": current_thread().name.split("_")[0]}

    graph = fork(a=where, b=where).compile()
    with ThreadPoolExecutor(2, "own") as own, ThreadPoolExecutor(2, "default") as default:
        builder = RunnableConfig.builder().defaultParallelExecutor(default)
        assert run(graph, {}, builder.build())["log"] == ["default"] * 2
        assert run(graph, {}, builder.addParallelNodeExecutor(START, own).build())["log"] == ["own"] * 2


def test_a_compile_config_has_javas_defaults():
    config = CompileConfig.builder().build()
    assert isinstance(config.checkpointSaver().get(), MemorySaver)
    assert config.interruptsBefore() == config.interruptsAfter() == set()
    assert (config.interruptBeforeEdge(), config.releaseThread(), config.recursionLimit()) == (False, False, 25)
    assert config.lifecycleListeners() == []
    assert config.observationRegistry() is ObservationRegistry.NOOP


def test_a_compile_config_holds_its_settings_and_so_does_its_copy():
    saver, listeners, registry = (
        MemorySaver(),
        [GraphLifecycleListener(), GraphLifecycleListener()],
        ObservationRegistry.create(),
    )
    original = (
        CompileConfig.builder()
        .saverConfig(SaverConfig.builder().register(SaverConstant.DB, saver).build())
        .interruptBefore("b", "a")
        .interruptAfter("c")
        .interruptBeforeEdge(True)
        .releaseThread(True)
        .recursionLimit(9)
        .observationRegistry(registry)
        .withLifecycleListener(listeners[0])
        .withLifecycleListener(listeners[1])
        .build()
    )
    for config in (original, CompileConfig.builder(original).build()):
        assert config.checkpointSaver().get() is config.checkpointSaver(SaverConstant.DB).get() is saver
        assert config.checkpointSaver(SaverConstant.FILE).isEmpty()
        assert (config.interruptsBefore(), config.interruptsAfter()) == ({"a", "b"}, {"c"})
        assert (config.getInterruptBefore(), config.getInterruptAfter()) == (["a", "b"], ["c"])
        assert (config.interruptBeforeEdge(), config.releaseThread(), config.recursionLimit()) == (True, True, 9)
        assert config.lifecycleListeners() == listeners
        assert config.observationRegistry() is registry


def test_setting_interrupts_again_replaces_them():
    builder = CompileConfig.builder().interruptBefore("a").interruptAfter("a")
    config = builder.interruptsBefore(["b", "c"]).interruptsAfter({"d"}).build()
    assert (config.interruptsBefore(), config.interruptsAfter()) == ({"b", "c"}, {"d"})


def test_the_saver_constants():
    constants = [SaverConstant.DB, SaverConstant.FILE, SaverConstant.MEMORY, SaverConstant.REDIS]
    assert constants == ["db", "file", "memory", "redis"]


def test_a_saver_config_chooses_its_only_saver_or_else_by_type():
    first, second = MemorySaver(), MemorySaver()
    config = SaverConfig.builder().register("db", first).build()
    assert (config.getType(), config.get()) == ("memory", first)
    config.register("file", second).register("file", first).setType("file")
    assert (config.getType(), config.get(), config.get("db"), config.get("redis")) == ("file", second, first, None)
    with pytest.raises(GraphStateException, match="BaseCheckpointSaver"):
        config.register("redis", MemorySaver)


def test_a_graph_writes_only_to_the_chosen_saver():
    chosen, other = MemorySaver(), MemorySaver()
    savers = SaverConfig.builder().type("db").register("memory", other).register("db", chosen).build()
    chain("a").compile(CompileConfig.builder().saverConfig(savers).build()).invoke({}, thread())
    assert [each.getNodeId() for each in chosen.list(thread())] == ["a", START]
    assert other.list(thread()) == []


@pytest.mark.parametrize("state", [{"log": ["a"]}, OverAllState({"log": ["a"]})], ids=["dict", "state"])
def test_a_checkpoint_is_built_and_updated_as_a_copy(state):
    checkpoint = Checkpoint.builder().id("c").nodeId("a").nextNodeId("b").state(state).build()
    updated = checkpoint.updateState({"log": "b"}, strategies())
    for each in (checkpoint, updated):
        assert (each.getId(), each.getNodeId(), each.getNextNodeId()) == ("c", "a", "b")
    assert (checkpoint.getState(), updated.getState()) == ({"log": ["a"]}, {"log": ["a", "b"]})
    assert Checkpoint.builder().build().getId() != Checkpoint.builder().build().getId()


def test_each_released_run_is_a_version():
    saver = VersionedMemorySaver()
    assert saver.lastVersionByThreadId("t").isEmpty()
    savers = SaverConfig.builder().register(SaverConstant.MEMORY, saver).build()
    graph = chain("a").compile(CompileConfig.builder().saverConfig(savers).releaseThread(True).build())
    for _ in range(2):
        stream = graph.stream({}, thread())
        assert list(stream)[-1].state()["log"] == ["a"]
    tag = stream.resultValue().get()
    assert isinstance(tag, BaseCheckpointSaver.Tag)
    assert (tag.threadId(), [each.getNodeId() for each in tag.checkpoints()]) == ("t", ["a", START])
    assert saver.versionsByThreadId("t") == saver.versionsByThreadId(thread()) == [1, 2]
    assert saver.lastVersionByThreadId(thread()).get() == 2


@pytest.mark.parametrize("name", ["versionsByThreadId", "versions_by_thread_id"])
def test_has_versions_needs_one_method_in_either_spelling(name):
    assert type("Own", (HasVersions,), {name: lambda self, thread: [3, 4]})().lastVersionByThreadId("t").get() == 4
    with pytest.raises(TypeError, match="abstract"):
        type("Empty", (HasVersions,), {})()
