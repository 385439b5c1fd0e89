"""The tools that an agent can run."""

from __future__ import annotations

from collections.abc import Iterable

from saa_graph.ai.tools.callback import ToolCallback
from saa_graph.ai.tools.providers import ResolverLike, find_tool, tools_by_name


class Toolbox:
    def __init__(
        self,
        own: Iterable[ToolCallback],
        of_the_model: Iterable[ToolCallback],
        resolver: ResolverLike | None,
        may_grow: bool,
    ) -> None:
        self.by_name = tools_by_name(own)
        """The tools that are offered, in order."""
        for name, tool in tools_by_name(of_the_model).items():
            self.by_name.setdefault(name, tool)
        self._resolver = resolver
        self.may_grow = may_grow
        """Whether an interceptor may offer more tools."""

    def find(self, name: str) -> ToolCallback | None:
        return self.by_name[name] if name in self.by_name else find_tool(name, self._resolver)

    def is_empty(self) -> bool:
        return not (self.by_name or self._resolver or self.may_grow)
