"""Checks a `ReactAgent`'s arguments, and brings them into the form that its nodes take."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from saa_graph.agent.base import compile_config_with
from saa_graph.agent.errors import require_type
from saa_graph.agent.hooks.base import Hook
from saa_graph.agent.interceptors.base import Interceptor, with_hooks_own
from saa_graph.agent.interceptors.model import ModelInterceptor
from saa_graph.agent.interceptors.tool import ToolInterceptor
from saa_graph.checkpoint.saver import BaseCheckpointSaver
from saa_graph.compile_config import CompileConfig
from saa_graph.errors import require_positive
from saa_graph.observation.registry import ObservationRegistry
from saa_graph.state.over_all_state import OverAllState
from saa_graph.state.strategies import StrategyLike

_STEPS_BESIDE_HOOKS = 6
"""In one round: the model, the tools, and Java 1.0's four hooks."""


def compile_config(
    given: CompileConfig | None,
    saver: BaseCheckpointSaver | None,
    release_thread: bool,
    registry: ObservationRegistry | None,
    max_iterations: int,
    hooks: Sequence[Hook],
) -> CompileConfig:
    # The model node counts the rounds. This limit ends only hooks that jump in a circle without it.
    steps = (require_positive("max_iterations", max_iterations) + 2) * (2 * len(hooks) + _STEPS_BESIDE_HOOKS)
    if require_type("compile_config", given, CompileConfig) is None:
        builder = compile_config_with(saver).release_thread(release_thread).recursion_limit(steps)
    else:
        builder = CompileConfig.builder(given)
    return (builder if registry is None else builder.observation_registry(registry)).build()


def interceptors(
    given: Iterable[Interceptor], hooks: Sequence[Hook]
) -> tuple[list[ModelInterceptor], list[ToolInterceptor]]:
    """Those around the model and those around the tools, outermost first."""
    checked = [require_type("An interceptor", each, (ModelInterceptor, ToolInterceptor)) for each in given]
    around_model = [each for each in checked if isinstance(each, ModelInterceptor)]
    around_tools = [each for each in checked if isinstance(each, ToolInterceptor)]
    return (
        with_hooks_own(around_model, (each for hook in hooks for each in hook.get_model_interceptors() or ())),
        with_hooks_own(around_tools, (each for hook in hooks for each in hook.get_tool_interceptors() or ())),
    )


def schema_text(schema: str | Mapping[str, Any] | None) -> str | None:
    if isinstance(schema, Mapping):
        return json.dumps(dict(schema), ensure_ascii=False)
    return require_type("output_schema", schema, str)


def strategies_in(state: Any) -> Mapping[str, StrategyLike]:
    """What Java 1.0's `state` stands for: strategies, their factory, or the factory of a state that has them."""
    made = state() if callable(state) else state
    return made.key_strategies() if isinstance(made, OverAllState) else require_type("state", made, Mapping) or {}
