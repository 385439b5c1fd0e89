"""The state that nodes share: values, strategies, schemas and messages."""

from typing import TYPE_CHECKING

from saa_graph.exports import lazy_exports

if TYPE_CHECKING:
    from saa_graph.state.key_strategy_factory import KeyStrategyFactory, KeyStrategyFactoryBuilder
    from saa_graph.state.messages import (
        AssistantMessage,
        ChatResponse,
        Generation,
        Message,
        RemoveMessage,
        SystemMessage,
        ToolCall,
        ToolResponse,
        ToolResponseMessage,
        UserMessage,
        add_messages,
        to_openai_messages,
    )
    from saa_graph.state.over_all_state import HumanFeedback, OverAllState, OverAllStateBuilder, OverAllStateFactory
    from saa_graph.state.strategies import (
        AppendStrategy,
        KeyStrategy,
        MergeStrategy,
        RemoveByHash,
        ReplaceAllWith,
        ReplaceStrategy,
    )
else:
    __getattr__ = lazy_exports(
        __name__,
        {
            ".key_strategy_factory": ("KeyStrategyFactory", "KeyStrategyFactoryBuilder"),
            ".messages": (
                "AssistantMessage",
                "ChatResponse",
                "Generation",
                "Message",
                "RemoveMessage",
                "SystemMessage",
                "ToolCall",
                "ToolResponse",
                "ToolResponseMessage",
                "UserMessage",
                "add_messages",
                "to_openai_messages",
            ),
            ".over_all_state": ("HumanFeedback", "OverAllState", "OverAllStateBuilder", "OverAllStateFactory"),
            ".strategies": (
                "AppendStrategy",
                "KeyStrategy",
                "MergeStrategy",
                "RemoveByHash",
                "ReplaceAllWith",
                "ReplaceStrategy",
            ),
        },
    )

__all__ = [
    "AppendStrategy",
    "AssistantMessage",
    "ChatResponse",
    "Generation",
    "HumanFeedback",
    "KeyStrategy",
    "KeyStrategyFactory",
    "KeyStrategyFactoryBuilder",
    "MergeStrategy",
    "Message",
    "OverAllState",
    "OverAllStateBuilder",
    "OverAllStateFactory",
    "RemoveByHash",
    "RemoveMessage",
    "ReplaceAllWith",
    "ReplaceStrategy",
    "SystemMessage",
    "ToolCall",
    "ToolResponse",
    "ToolResponseMessage",
    "UserMessage",
    "add_messages",
    "to_openai_messages",
]
