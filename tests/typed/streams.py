"""Both checkers see Flux's operators on a graph's stream, and the types of the items."""

from typing import assert_type

from saa_graph import END, START, NodeOutput, StateGraph, StreamingOutput
from saa_graph.reactor import Disposable, Flux, Mono, Sinks
from saa_graph.scheduling import ScheduleConfig

graph = StateGraph().add_node("a", lambda state: {"n": 1}).add_edge(START, "a").add_edge("a", END).compile()


async def length(text: str) -> int:
    return len(text)


names = graph.stream().doOnNext(print).map(lambda output: output.node())
assert_type(names, Flux[str])
assert_type(names.map(length).collect_list(), Mono[list[int]])
assert_type(graph.stream().filter(lambda output: output.is_end()).blockLast(), NodeOutput | None)
assert_type(graph.stream().of_type(StreamingOutput).concatWith(Flux.just(1)), Flux[StreamingOutput | int])
assert_type(Flux.just("a").flat_map(lambda text: Mono.just(len(text))), Flux[int])

sink: Sinks.Many[str] = Sinks.many().unicast().onBackpressureBuffer()
assert_type(Flux.just("a").subscribe(sink.tryEmitNext, sink.tryEmitError, sink.tryEmitComplete), Disposable)
assert_type(ScheduleConfig.builder().fixedRate(1000).max_retries(2).build(), ScheduleConfig)
