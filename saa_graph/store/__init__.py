"""Long-term memory: items that outlast a run, and that all threads share."""

from saa_graph.state.store import NamespaceListRequest, Store, StoreItem, StoreSearchRequest, StoreSearchResult
from saa_graph.store.database import DatabaseStore
from saa_graph.store.files import FileSystemStore
from saa_graph.store.memory import MemoryStore

__all__ = [
    "Store",
    "StoreItem",
    "StoreSearchRequest",
    "StoreSearchResult",
    "NamespaceListRequest",
    "MemoryStore",
    "FileSystemStore",
    "DatabaseStore",
]
