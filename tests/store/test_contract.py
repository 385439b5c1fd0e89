"""What every store does."""

import asyncio
import random
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, timezone
from decimal import Decimal
from enum import StrEnum

import pytest

from saa_graph import JacksonStateSerializer, UserMessage
from saa_graph.errors import SerializationException
from saa_graph.store import NamespaceListRequest, StoreItem, StoreSearchRequest
from tests.checkpoint.savers.backends import on, processes
from tests.store.places import DURABLE, keys, put, write_many

ODD_TEXTS = [
    *("a", "A", "a ", " a", "a/b", "a\\b", ".", "..", "../../out", "/", "a.json", "con", "%", "_", "%s", "?"),
    *("'); DROP TABLE x; --", '"', "\0", "a\0", "a\0b", "\1", "\1\1", "\1\2", "a\1", "\nx", "\xe9", "e\u0301"),
    *("用户", "😀", "\ud800", "\uffff", "x" * 999, "x" * 1000),
]


@dataclass
class Order:
    number: int


def test_an_item_is_put_got_and_deleted(store):
    assert (store.isEmpty(), store.size()) == (True, 0)
    store.putItem(StoreItem(["users", "42"], "theme", {"dark": True}, 1000, 2000))
    item = store.getItem(["users", "42"], "theme").get()
    assert (item.getNamespace(), item.getKey(), item.getValue()) == (["users", "42"], "theme", {"dark": True})
    assert (item.getCreatedAt(), item.getUpdatedAt(), store.isEmpty(), store.size()) == (1000, 2000, False, 1)
    assert store.getItem(["users"], "theme").is_empty() and store.getItem(["users"], "42").is_empty()
    assert [store.deleteItem(("users", "42"), "theme") for _ in range(2)] == [True, False]
    assert (store.isEmpty(), store.list_namespaces()) == (True, [])


def test_a_replaced_item_keeps_only_its_creation_time(store):
    store.put_item(StoreItem([], "k", {"old": 1}, 1, 1))
    store.put_item(StoreItem([], "k", {"new": 2}, 5, 6))
    item = store.get_item([], "k").get()
    assert (item.value, item.created_at, item.updated_at, store.size()) == ({"new": 2}, 1, 6, 1)
    store.delete_item([], "k")
    store.put_item(StoreItem([], "k", {}, 7, 7))
    assert store.get_item([], "k").get().created_at == 7


def test_items_go_in_and_come_out_as_copies(store):
    item = StoreItem.of(["a"], "k", {"tags": ["x"]})
    store.put_item(item)
    for each in (item, store.get_item(["a"], "k").get(), *store.search_items().items):
        each.value["tags"].append("changed")
        each.namespace.append("changed")
    assert store.get_item(["a"], "k").get().value == {"tags": ["x"]}


def test_reads_change_nothing(store):
    assert store.get_item(["a"], "k").is_empty() and keys(store, "b") == [] and not store.delete_item(["c"], "k")
    assert store.get_item(["deep"] * 500, "long" * 5000).is_empty()
    assert store.list_namespaces(NamespaceListRequest(["d"])) == store.list_namespaces() == []


def test_values_keep_their_types(store):
    value = {"at": datetime.now(UTC), "pair": (1, b"\0"), "price": Decimal("1.10"), "said": UserMessage("hi\ud800")}
    value |= {"$type": "data", "by_number": {1: -0.0}, "big": 10**30, "far": float("inf"), "none": None}
    store.put_item(StoreItem.of([], "k", value))
    assert repr(store.get_item([], "k").get().value) == repr(value)


def test_keys_and_namespaces_are_only_text(store, place, tmp_path):
    for number, text in enumerate(ODD_TEXTS):
        store.put_item(StoreItem.of([text], text, {"number": number}))
    for number, text in enumerate(ODD_TEXTS):
        assert store.get_item([text], text).get().value == {"number": number}
        assert keys(store, text) == [text]
    assert keys(store) == store.list_namespaces() == sorted(ODD_TEXTS)
    assert all(path.name.startswith("store") for path in tmp_path.iterdir())


def test_a_namespace_is_its_parts_and_not_their_path(store):
    namespaces = [[], [""], ["", ""], ["a"], ["a", ""], ["a", "b"], ["a/b"], ["ab"]]
    for namespace in namespaces:
        store.put_item(StoreItem.of(namespace, "b", {}))
    assert [item.namespace for item in store.search_items().items] == namespaces
    assert [item.namespace for item in store.search_items(StoreSearchRequest(["a"])).items] == namespaces[3:6]


def test_a_member_of_an_enum_is_its_text(store):
    Kind = StrEnum("Kind", ["notes"])
    store.put_item(StoreItem.of([Kind.notes], Kind.notes, {}))
    item = store.get_item(["notes"], "notes").get()
    assert [type(text) for text in (*item.namespace, item.key)] == [str, str]


def test_the_longest_names_fit(store):
    rng = random.Random(0)  # PostgreSQL would compress a repeated letter.
    for letters in ("abcdefghijklmnopqrstuvwxyz0123456789", "\0\1"):
        namespace = ["".join(rng.choices(letters, k=50)) for _ in range(20)]
        for last in "xy":
            store.put_item(StoreItem.of([*namespace[:-1], namespace[-1][:-1] + last], "\xe9" * 500, {}))
    assert len(keys(store)) == 4
    assert len(store.list_namespaces()) == 2 * 21


@pytest.mark.parametrize("kind", ["memory", "files", "sqlite"])
@pytest.mark.parametrize(
    ("call", "error", "cause"),
    [
        (lambda store: store.put_item(StoreItem.of([], " \n", {})), ValueError, "blank"),
        (lambda store: store.get_item([], ""), ValueError, "blank"),
        (lambda store: store.delete_item([], None), TypeError, "key must be a string"),
        (lambda store: store.get_item("users", "k"), TypeError, "list of strings"),
        (lambda store: store.get_item(["users", 42], "k"), TypeError, "list of strings"),
        (lambda store: store.put_item({"key": "k"}), TypeError, "StoreItem.of"),
        (lambda store: store.put_item(StoreItem([], "k", {}, 1.5)), TypeError, "milliseconds"),
        (lambda store: store.put_item(StoreItem.of([], "\xe9" * 501, {})), ValueError, "1,000 bytes"),
        (lambda store: store.put_item(StoreItem.of(["x" * 501] * 2, "k", {})), ValueError, "1,000 bytes"),
        (lambda store: store.put_item(StoreItem.of(["x"] * 21, "k", {})), ValueError, "20 parts"),
        (lambda store: store.search_items(["users"]), TypeError, "StoreSearchRequest"),
        (lambda store: store.list_namespaces(StoreSearchRequest()), TypeError, "NamespaceListRequest"),
    ],
)
def test_bad_input_is_refused(store, call, error, cause):
    with pytest.raises(error, match=cause):
        call(store)
    assert store.is_empty()


def test_a_search_needs_all_of_its_conditions(store):
    put(store, "users/1/Coffee", kind="drink", hot=True)
    put(store, "users/1/tea", kind="drink", notes=['not "COFFEE"', "Straße 咖啡"], hot=1)
    put(store, "users/1/old/cake", kind="food", goes_with={"drink": "coffee"})
    put(store, "users/10/coffee", kind="drink")
    assert keys(store, "users", "1", query="coffee") == ["Coffee", "tea", "cake"]
    assert keys(store, "users", "1", query="coffee", filter={"kind": "drink"}) == ["Coffee", "tea"]
    assert keys(store, query='"coffee"') == keys(store, query="STRASSE 咖") == ["tea"]
    assert keys(store, query="kind=food") == keys(store, filter={"goes_with": {"drink": "coffee"}}) == ["cake"]
    assert keys(store, filter={"hot": True}) == ["Coffee"]
    assert keys(store, filter={"hot": None}) == ["cake", "coffee"]
    assert keys(store, query="%") == keys(store, filter={"kind": "drink", "absent": 1}) == []
    assert len(keys(store, query=" ")) == 4


def test_a_search_sorts_by_its_fields(store):
    noon = datetime(2025, 1, 1, 12, tzinfo=UTC)
    earlier = (noon - timedelta(hours=1)).astimezone(timezone(timedelta(hours=8)))
    store.put_item(StoreItem(["z"], "a", {"rank": 10, "group": 1, "at": noon}, 3, 1))
    store.put_item(StoreItem(["y"], "b", {"rank": 9.5, "group": 1, "at": earlier}, 1, 2))
    store.put_item(StoreItem(["x"], "c", {"group": 2}, 2, 4))
    store.put_item(StoreItem(["w"], "d", {"rank": "top", "group": 0}, 4, 3))
    orders = {"rank": "cbad", "createdAt": "bcad", "created_at": "bcad", "updatedAt": "abdc", "key": "abcd"}
    for field, order in {**orders, "namespace": "dcba"}.items():
        assert keys(store, sort_fields=[field]) == list(order)
        assert keys(store, sort_fields=[field], ascending=False) == list(order[::-1])
    assert keys(store, sort_fields=["group", "key"]) == list("dabc")
    assert keys(store, sort_fields=["at"]) == list("dcba")


@pytest.mark.parametrize("query", [None, "item"])
def test_pages_cover_the_matches_once(store, query):
    for number in range(7):
        put(store, f"a/{number % 2}/item{number}")
    put(store, "b/item")
    request = StoreSearchRequest.builder().namespace("a").query(query).limit(3)
    pages = [store.search_items(request.offset(offset).build()) for offset in (0, 3, 6, 9, 10**30)]
    assert [item.key[-1] for page in pages for item in page.getItems()] == list("0246135")
    assert [(page.getTotalCount(), page.hasMore()) for page in pages] == [(7, True)] * 2 + [(7, False)] * 3
    assert (pages[1].getOffset(), pages[1].getLimit(), len(keys(store, limit=10**30))) == (3, 3, 8)


def test_namespaces_are_listed_with_their_ancestors(store):
    for path in ("users/1/prefs/k", "users/2/k", "users/2/j", "apps/k", "top"):
        put(store, path)

    def listed(*namespace, **request):
        return store.list_namespaces(NamespaceListRequest(namespace, **request))

    assert listed() == ["apps", "users", "users/1", "users/1/prefs", "users/2"]
    assert listed("users", "1") == ["users", "users/1", "users/1/prefs"]
    assert listed("users", max_depth=2) == ["users", "users/1", "users/2"]
    assert listed(offset=1, limit=2) == ["users", "users/1"]
    assert listed("user") == listed(max_depth=0) == []


def test_clear_leaves_a_store_that_works(store):
    store.clear()
    put(store, "a/b/k")
    store.clear()
    assert (store.size(), store.list_namespaces()) == (0, [])
    put(store, "a/b/k")
    assert keys(store) == ["k"]


def test_the_async_forms(store):
    async def use():
        await asyncio.gather(*(store.aput_item(StoreItem.of(["a"], key, {})) for key in "xy"))
        assert (await store.aget_item(["a"], "x")).get().key == "x"
        assert (await store.asearch_items(StoreSearchRequest(["a"]))).total_count == await store.asize() == 2
        assert await store.alist_namespaces(NamespaceListRequest()) == ["a"]
        assert await store.adelete_item(["a"], "x") and not await store.ais_empty()
        await store.aclear()
        with pytest.raises(ValueError, match="blank"):
            await store.aget_item([], "")

    asyncio.run(use())
    assert store.is_empty()


def test_random_changes_agree_with_a_dict(store):
    rng, model = random.Random(1), {}
    for step in range(150):
        namespace, key = tuple(rng.choices(["a", "a\0", "b"], k=rng.randrange(4))), rng.choice("xy")
        if rng.random() < 0.5:
            store.put_item(StoreItem.of(namespace, key, value := {"step": step}))
            model[namespace, key] = value
        else:
            assert store.delete_item(namespace, key) == (model.pop((namespace, key), None) is not None)
        under = namespace[: rng.randrange(3)]
        found = store.search_items(StoreSearchRequest(under)).items
        assert [((tuple(item.namespace), item.key), item.value) for item in found] == sorted(
            (name, value) for name, value in model.items() if name[0][: len(under)] == under
        )


def test_readers_see_whole_items_while_writers_race(store):
    def work(writer):
        for _ in range(10):
            put(store, "a/b/k", text=str(writer) * 20_000)
            for item in store.search_items().items:
                assert item.value["text"] == item.value["text"][0] * 20_000
            store.delete_item(["a", "b"], "k")

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
        put(store, "k")
        assert sum(pool.map(lambda _: store.delete_item([], "k"), range(8))) == 1
    assert store.is_empty()


@on(*DURABLE)
def test_processes_share_the_items_and_these_outlive_them(place, store):
    with processes().Pool(3) as pool:
        pool.starmap(write_many, [(place, writer) for writer in range(3)], chunksize=1)
    shared = store.get_item(["shared"], "one").get().value
    assert (store.size(), shared["text"]) == (31, str(shared["writer"]) * 20_000)


@on(*DURABLE)
def test_a_class_needs_the_serializer_and_a_failed_put_loses_nothing(place, store, closing):
    put(store, "k", kept=True)
    with pytest.raises(SerializationException, match=r"item 'k'.* value\['order'\].*Order") as caught:
        put(store, "k", order=Order(1))
    assert "transient_keys" not in str(caught.value)
    with pytest.raises(SerializationException, match="register") as caught:
        put(store, "k", client=object())
    assert "transient_keys" not in str(caught.value)
    assert store.get_item([], "k").get().value == {"kept": True}
    knowing = closing(place.open(serializer=JacksonStateSerializer(types=[Order])))
    put(knowing, "k", order=Order(1))
    assert keys(knowing, filter={"order": Order(1)}) == ["k"]
    with pytest.raises(SerializationException, match=r"item 'k'.*Order"):
        store.get_item([], "k")
