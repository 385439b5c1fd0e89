"""The counterpart of Java's unmodifiable map."""

from collections.abc import Mapping
from typing import Any, NoReturn


class ReadOnlyDict(dict[str, Any]):
    """A real dict, so that `json.dumps` takes it, which refuses changes. A copy of it is a plain dict."""

    __slots__ = ("owner",)

    def __init__(self, values: Mapping[str, Any], owner: object = None) -> None:
        super().__init__(values)
        self.owner = owner
        """The state whose data this is."""

    def _refuse(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise TypeError("This mapping is read-only. Return the change from the node, or work on dict(mapping).")

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)
