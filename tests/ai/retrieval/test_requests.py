"""Documents, search requests and filters, apart from any store."""

import pytest

from saa_graph import GraphStateException, JacksonStateSerializer
from saa_graph.ai import (
    Document,
    Filter,
    FilterException,
    FilterExpressionBuilder,
    FilterExpressionTextParser,
    SearchRequest,
)

b = FilterExpressionBuilder()
parse = FilterExpressionTextParser().parse


def test_a_document_in_each_form():
    built = Document.builder().id("1").text("tea").metadata({"a": "x"}).metadata("b", True).build()
    assert built == Document("1", "tea", {"a": "x", "b": True}) == Document("tea", built.getMetadata(), id="1")
    assert built.getFormattedContent() == "a: x\nb: true\n\ntea"
    changed = built.mutate().score(0.5).metadata("c", 1).build()
    assert (changed.getId(), changed.getText(), changed.getScore(), len(built.metadata)) == ("1", "tea", 0.5, 2)
    assert Document("tea").id != Document("tea").id


def test_a_request_and_its_defaults():
    request = SearchRequest.builder().query("q").similarityThreshold(0.5).similarityThresholdAll().build()
    assert (request.getQuery(), request.getTopK(), request.getSimilarityThreshold()) == ("q", 4, 0)
    assert SearchRequest.builder().filterExpression("a == 1").build().getFilterExpression() == b.eq("a", 1).build()


@pytest.mark.parametrize(
    "make",
    [
        lambda: Document("id", "text"),
        lambda: Document(None),
        lambda: Document("t", id=""),
        lambda: SearchRequest(None),
        lambda: SearchRequest("q", top_k=0),
        lambda: SearchRequest("q", similarity_threshold=1.5),
    ],
)
def test_bad_settings_are_refused(make):
    with pytest.raises(GraphStateException):
        make()


@pytest.mark.parametrize(
    ("text", "built"),
    [
        ("WHERE a != -1.5e3", b.ne("a", -1500.0)),
        ("'a key'>=2L and 年份<3", b.and_(b.gte("a key", 2), b.lt("年份", 3))),
        ("a > 1 or b <= 2 && NOT c == TRUE", b.or_(b.gt("a", 1), b.and_(b.lte("b", 2), b.not_(b.eq("c", True))))),
        ("(a > 1 || b > 1) AND c IS NULL", b.and_(b.group(b.or_(b.gt("a", 1), b.gt("b", 1))), b.isNull("c"))),
        ("""a NOT IN ["x'", 'C:\\dir\\\\']""", b.nin("a", "x'", "C:\\dir\\")),
        ("a in [1, 2]", b.in_("a", range(1, 3))),
    ],
)
def test_text_and_builder_agree(text, built):
    assert parse(text) == built.build()


def test_javas_constructors():
    assert Filter.Expression(Filter.ExpressionType.IN, Filter.Key("a"), Filter.Value([1])) == parse("a in [1]")


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: parse(""), "a key at character 1, not its end"),
        (lambda: parse("a = 1"), "== .* at character 3"),
        (lambda: parse("a == en"), "quotes.* at character 6, not 'en'"),
        (lambda: parse("a == “en”"), "straight quotes"),
        (lambda: parse("a == 'en"), "character 6"),
        (lambda: parse("a == 1 b == 2"), "or the end"),
        (lambda: parse("a in [1 2]"), "','"),
        (lambda: parse("a == 1e999"), "finite"),
        (lambda: parse("(" * 10**5), "more than 200"),
        (lambda: parse(" || ".join(["a == 1"] * 500)), "Use IN"),
        (lambda: b.eq("a", None), "cannot compare 'a' with None"),
        (lambda: b.eq("a", [1]), "one value"),
        (lambda: b.gt("a", True), "cannot compare"),
        (lambda: b.and_("a == 1", b.eq("b", 1)), "joins expressions"),
        (lambda: SearchRequest("q", filter_expression={"a": 1}), "a dict"),
    ],
)
def test_a_bad_filter_names_its_fault(make, cause):
    with pytest.raises(FilterException, match=cause):
        make()


def test_a_document_is_stored_without_registration():
    serializer, document = JacksonStateSerializer(), Document("茶", {"a": [1]}, score=0.5)
    assert serializer.read_value("k", serializer.write_value("k", [document])) == [document]
