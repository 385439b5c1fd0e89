"""Places to keep items, and short ways to fill and search them."""

from typing import NamedTuple

from saa_graph.store import DatabaseStore, FileSystemStore, MemoryStore, StoreItem, StoreSearchRequest

SERVERS = ["postgres", "mysql", "mysql8"]
DATABASES = ["sqlite", *SERVERS]
DURABLE = ["files", *DATABASES]
KINDS = ["memory", *DURABLE]


class Place(NamedTuple):
    """Where a test's items are. It can be sent to another process."""

    kind: str
    location: str
    table: str

    def open(self, **options):
        if self.kind == "memory":
            return MemoryStore()
        if self.kind == "files":
            return FileSystemStore(self.location, **options)
        return DatabaseStore(self.location, self.table, **options)


def put(store, path, **value):
    """Puts an item at `a/b/key`."""
    *namespace, key = path.split("/")
    store.put_item(StoreItem.of(namespace, key, value))


def keys(store, *namespace, **request):
    return [item.key for item in store.search_items(StoreSearchRequest(namespace, **request)).items]


def write_many(place, writer):
    with place.open() as store:
        for number in range(10):
            put(store, f"own/{writer}/{number}", number=number)
            put(store, "shared/one", writer=writer, text=str(writer) * 20_000)
