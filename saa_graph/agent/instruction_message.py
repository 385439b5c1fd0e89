"""The message that holds an agent's instruction."""

from __future__ import annotations

from typing import Final

import attrs

from saa_graph.builders import Setter, builder_method
from saa_graph.state.messages import UserMessage

INSTRUCTION: Final = "instruction"
TEMPLATE: Final = "template"
RENDERED: Final = "rendered"


@attrs.define(getstate_setstate=False)
class AgentInstructionMessage(UserMessage):
    """An agent's instruction, which a model gets in the user's role.

    A history holds it as a `UserMessage` with the metadata `instruction`, which every serializer can store.

    Args:
        text: The instruction.
        rendered: Whether its `{variables}` have been filled in. If not, the agent does that before it calls its model.
    """

    rendered: bool = attrs.field(default=False, kw_only=True)

    class Builder(UserMessage.Builder):
        """Builds an `AgentInstructionMessage`."""

        rendered = Setter[bool]()

    builder = builder_method(Builder)

    def is_rendered(self) -> bool:
        """The same as `rendered`."""
        return self.rendered

    def stored(self) -> UserMessage:
        """The message as a history holds it."""
        return UserMessage(
            self.text, id=self.id, metadata={**self.metadata, INSTRUCTION: RENDERED if self.rendered else TEMPLATE}
        )

    isRendered = is_rendered
