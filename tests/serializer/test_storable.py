import subprocess
import sys
from dataclasses import dataclass

import pytest

from saa_graph import GraphStateException, JacksonStateSerializer, SerializationException, storable
from saa_graph.serializer.registration import STORABLE, StorableClasses


@pytest.fixture(autouse=True)
def no_storable_classes(monkeypatch):
    monkeypatch.setattr(STORABLE, "__dict__", vars(StorableClasses()))


def order_class(module):
    return dataclass(type("Order", (), {"__annotations__": {"item": str}, "__module__": module}))


def test_a_serializer_that_was_used_before_the_class_was_defined_stores_it():
    serializer = JacksonStateSerializer()
    order = order_class("shop")
    with pytest.raises(SerializationException, match="not registered"):
        serializer.write_value("k", order("tea"))
    storable(order)
    text = serializer.write_value("k", order("tea"))
    assert text == '{"$type":"Order","fields":{"item":"tea"}}'
    assert JacksonStateSerializer().read_value("k", text) == order("tea")


def test_a_class_with_a_new_name_still_loads_from_its_own():
    order = order_class("shop")
    old = JacksonStateSerializer(types=[order]).write_value("k", order("tea"))
    storable(name="shop.Order")(order)
    serializer = JacksonStateSerializer()
    assert serializer.read_value("k", old) == order("tea")
    assert '"shop.Order"' in serializer.write_value("k", order("tea"))


def test_two_classes_of_one_name_are_refused_on_saving_and_loading():
    first, second = storable(order_class("shop")), order_class("kitchen")
    serializer = JacksonStateSerializer()
    text = serializer.write_value("k", first("tea"))
    storable(second)
    for call in (lambda: serializer.write_value("k", first("tea")), lambda: serializer.read_value("k", text)):
        with pytest.raises(SerializationException, match="two classes under the one name 'Order'"):
            call()


@pytest.mark.parametrize("by_schema", [False, True])
def test_a_serializers_own_class_keeps_its_name(by_schema):
    own, other = order_class("shop"), storable(order_class("kitchen"))
    serializer = JacksonStateSerializer().including([own]) if by_schema else JacksonStateSerializer(types=[own])
    assert serializer.clone_object({"k": own("tea")})["k"] == own("tea")
    with pytest.raises(SerializationException, match="two classes under the one name"):
        serializer.write_value("k", other("tea"))


def test_names_tell_apart_the_namesakes_of_a_schema():
    classes = [storable(name=f"{module}.Order")(order_class(module)) for module in ("shop", "kitchen")]
    orders = [cls("tea") for cls in classes]
    assert JacksonStateSerializer().including(classes).clone_object({"k": orders})["k"] == orders


def test_a_plain_class_that_a_schema_names_is_stored():
    @storable
    class Note:
        pass

    note = Note()
    note.text = "hi"
    assert vars(JacksonStateSerializer().including([Note]).clone_object({"k": note})["k"]) == {"text": "hi"}


def test_a_class_that_is_defined_again_takes_the_old_ones_place():
    serializer = JacksonStateSerializer()
    text = serializer.write_value("k", storable(order_class("shop"))("tea"))
    newer = storable(order_class("shop"))
    assert serializer.read_value("k", text) == newer("tea")


@pytest.mark.parametrize("start", [["-m", "app"], ["app.py"]])
@pytest.mark.parametrize("early", ["", "import app"])
def test_a_main_module_that_is_also_imported_is_one_module(tmp_path, start, early):
    (tmp_path / "app.py").write_text(f"""{early}
from saa_graph import JacksonStateSerializer, storable
@storable
class Order: pass
if __name__ == "__main__":
    import app
    print(type(JacksonStateSerializer().clone_object({{"k": app.Order()}})["k"]) is app.Order)
""")
    assert subprocess.check_output([sys.executable, *start], cwd=tmp_path, text=True) == "True\n"


def test_bad_arguments_are_refused():
    with pytest.raises(GraphStateException, match="Only a class"):
        storable("Order")
    with pytest.raises(GraphStateException, match="cannot be registered as 'saa:Order'"):
        storable(name="saa:Order")(order_class("shop"))
