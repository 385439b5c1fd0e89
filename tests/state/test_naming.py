import attrs
import pytest

from saa_graph.naming import ClassOrInstanceMethod, JavaNamed, snake_case


class Base(JavaNamed):
    __slots__ = ()

    def on_start(self):
        return "base"

    onStart = on_start


def both(instance):
    return instance.on_start(), instance.onStart()


@pytest.mark.parametrize(
    ("java", "snake"), [("addNode", "add_node"), ("checkPointId", "check_point_id"), ("stream", "stream")]
)
def test_snake_case(java, snake):
    assert snake_case(java) == snake


@pytest.mark.parametrize("first", ["on_start", "onStart"])
@pytest.mark.parametrize("second", ["on_start", "onStart"])
def test_overriding_either_spelling_overrides_both_at_any_depth(first, second):
    child = type("Child", (Base,), {first: lambda self: "child"})
    untouched = type("Untouched", (child,), {})
    grandchild = type("Grandchild", (untouched,), {second: lambda self: "grandchild"})
    assert both(Base()) == ("base", "base")
    assert both(child()) == both(untouched()) == ("child", "child")
    assert both(grandchild()) == ("grandchild", "grandchild")


def test_super_works_across_spellings_in_a_slotted_attrs_class():
    @attrs.frozen
    class Child(Base):
        def onStart(self):
            return super().on_start() + "!"

    assert both(Child()) == ("base!", "base!")


def test_a_mixin_that_knows_one_spelling_overrides_both():
    class Mixin:
        def onStart(self):
            return "mixin"

    class Child(Mixin, Base):
        pass

    assert both(Child()) == ("mixin", "mixin")


def test_defining_both_differently_is_refused():
    with pytest.raises(TypeError, match="on_start and onStart"):
        type("Child", (Base,), {"on_start": lambda self: 1, "onStart": lambda self: 2})


def test_one_name_for_a_static_and_an_instance_method():
    class Both:
        call = ClassOrInstanceMethod(lambda value: ("class", value), lambda self, value: (self, value))

    instance = Both()
    assert (Both.call(1), instance.call(2)) == (("class", 1), (instance, 2))
