"""The part of Project Reactor that applications use: lazy streams for `for`, `async for` and `subscribe`."""

from typing import TYPE_CHECKING

from saa_graph.exports import lazy_exports

if TYPE_CHECKING:
    from saa_graph.reactor.flux import Flux
    from saa_graph.reactor.flux_sink import FluxSink
    from saa_graph.reactor.mono import Mono
    from saa_graph.reactor.publisher import Publisher
    from saa_graph.reactor.schedulers import Scheduler, Schedulers
    from saa_graph.reactor.sinks import Sinks
    from saa_graph.reactor.steps import SignalType
    from saa_graph.reactor.subscription import Disposable
else:
    __getattr__ = lazy_exports(
        __name__,
        {
            ".flux": ("Flux",),
            ".flux_sink": ("FluxSink",),
            ".mono": ("Mono",),
            ".publisher": ("Publisher",),
            ".schedulers": ("Scheduler", "Schedulers"),
            ".sinks": ("Sinks",),
            ".steps": ("SignalType",),
            ".subscription": ("Disposable",),
        },
    )

__all__ = ["Disposable", "Flux", "FluxSink", "Mono", "Publisher", "Scheduler", "Schedulers", "SignalType", "Sinks"]
