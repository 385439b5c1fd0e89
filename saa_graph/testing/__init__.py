"""The tests that every saver passes, for you to run on your own. They need pytest and nothing else.

Subclass the contracts that apply, in a class whose name starts with `Test`, and add a `saver` fixture.
"""

import pytest

pytest.register_assert_rewrite(f"{__name__}.contract", f"{__name__}.housekeeping", f"{__name__}.sharing")

from saa_graph.testing.contract import SaverContract  # noqa: E402
from saa_graph.testing.housekeeping import HousekeepingContract  # noqa: E402
from saa_graph.testing.sharing import SharedStorageContract  # noqa: E402

__all__ = ["SaverContract", "HousekeepingContract", "SharedStorageContract"]
