"""Times a store's reads of one namespace, alone and beside 100,000 other items.

python -m benchmarks.stores [DATABASE_URL ...]
"""

import statistics
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from saa_graph.store import DatabaseStore, FileSystemStore, MemoryStore, Store, StoreItem, StoreSearchRequest

OTHERS = 100_000


def put(store: Store, number: int) -> None:
    store.put_item(StoreItem.of(["users", str(number // 20)], f"note{number}", {"text": "x" * 100}))


def read_times(store: Store) -> list[float]:
    """Median microseconds for one item, and for a page of 20."""
    reads = (
        partial(store.get_item, ["users", "0"], "note0"),
        partial(store.search_items, StoreSearchRequest(["users", "0"])),
    )
    medians = []
    for read in reads:
        samples = []
        for _ in range(500):
            start = time.perf_counter()
            read()
            samples.append(time.perf_counter() - start)
        medians.append(statistics.median(samples) * 1e6)
    return medians


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        databases = [DatabaseStore(url, "saa_graph_benchmark") for url in (f"{folder}/store.db", *sys.argv[1:])]
        for store in (MemoryStore(), FileSystemStore(folder), *databases):
            for number in range(20):
                put(store, number)
            alone = read_times(store)
            with ThreadPoolExecutor(4) as pool:
                list(pool.map(partial(put, store), range(20, 20 + OTHERS)))
            crowded = read_times(store)
            print(
                f"{store}: item {alone[0]:.0f} -> {crowded[0]:.0f} us, page {alone[1]:.0f} -> {crowded[1]:.0f} us",
                flush=True,
            )
            store.clear()
            store.close()


if __name__ == "__main__":
    main()
