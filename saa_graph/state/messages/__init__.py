"""Chat messages, a model's reply, and the strategy that keeps a history."""

from typing import Final

from saa_graph.state.messages.base import Message, MessageType
from saa_graph.state.messages.content import text_of
from saa_graph.state.messages.history import AddMessages, RemoveMessage, add_messages, as_message
from saa_graph.state.messages.instruction import AgentInstructionMessage
from saa_graph.state.messages.kinds import AssistantMessage, SystemMessage, ToolResponseMessage, UserMessage
from saa_graph.state.messages.media import Media
from saa_graph.state.messages.metadata import ChatGenerationMetadata, ChatResponseMetadata, Usage
from saa_graph.state.messages.response import ChatResponse, Generation
from saa_graph.state.messages.tools import ToolCall, ToolResponse
from saa_graph.state.messages.wire import to_openai_messages

MESSAGE_TYPES: Final = (
    Message,
    UserMessage,
    AssistantMessage,
    SystemMessage,
    ToolResponseMessage,
    ToolCall,
    RemoveMessage,
)

STORED_TYPES: Final = (
    *MESSAGE_TYPES,
    AgentInstructionMessage,
    ChatGenerationMetadata,
    ChatResponse,
    ChatResponseMetadata,
    Generation,
    Media,
    MessageType,
    ToolResponse,
    Usage,
)
"""The classes that every serializer stores without registration."""

__all__ = [
    "MESSAGE_TYPES",
    "STORED_TYPES",
    "AddMessages",
    "AgentInstructionMessage",
    "AssistantMessage",
    "ChatGenerationMetadata",
    "ChatResponse",
    "ChatResponseMetadata",
    "Generation",
    "Media",
    "Message",
    "MessageType",
    "RemoveMessage",
    "SystemMessage",
    "ToolCall",
    "ToolResponse",
    "ToolResponseMessage",
    "Usage",
    "UserMessage",
    "add_messages",
    "as_message",
    "text_of",
    "to_openai_messages",
]
