"""What you test your own code with: a scripted model, and the tests that every saver passes.

`ScriptedChatModel` needs no extra. The contracts need pytest and nothing else: subclass those that apply, in a class
whose name starts with `Test`, and add a `saver` fixture.
"""

import sys
from typing import TYPE_CHECKING

from saa_graph.exports import lazy_exports

if TYPE_CHECKING:
    from saa_graph.testing.contract import SaverContract
    from saa_graph.testing.housekeeping import HousekeepingContract
    from saa_graph.testing.scripted_model import ScriptedChatModel
    from saa_graph.testing.sharing import SharedStorageContract
else:
    __getattr__ = lazy_exports(
        __name__,
        {
            ".contract": ("SaverContract",),
            ".housekeeping": ("HousekeepingContract",),
            ".scripted_model": ("ScriptedChatModel",),
            ".sharing": ("SharedStorageContract",),
        },
    )

if (_pytest := sys.modules.get("pytest")) is not None:
    _pytest.register_assert_rewrite(f"{__name__}.contract", f"{__name__}.housekeeping", f"{__name__}.sharing")

__all__ = ["ScriptedChatModel", "SaverContract", "HousekeepingContract", "SharedStorageContract"]
