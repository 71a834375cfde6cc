import pytest
from hypothesis import given
from hypothesis import strategies as st
from lark import Lark

from relsql.errors import UsageError
from relsql.features import syntax

PARSER = Lark('start: "(" ITEM_NAME+ ")"\nITEM_NAME: /[a-z]+/\n%ignore /\\s+/', parser="lalr")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "(a (b)",
            "Cannot read this list: '(' is unexpected. Expected ')' or an item name.\n  (a (b)\n     ^",
        ),
        ("(a\n ", "Cannot read this list: it ends too soon. Expected ')' or an item name.\n  (a  \n    ^"),
        ("(a) bc", "Cannot read this list: 'bc' is unexpected. Expected the end.\n  (a) bc\n      ^^"),
    ],
)
def test_a_syntax_error_points_at_its_token(text, expected):
    with pytest.raises(UsageError) as refusal:
        syntax.parse(PARSER, text, "list")
    assert str(refusal.value) == expected


def test_a_long_text_is_shown_around_its_token():
    _, shown, marks = str(syntax.point_at("a" * 500 + "XY" + "b" * 500, 500, 502, "No.")).split("\n")
    assert len(shown) < 140 and shown[marks.index("^") : len(marks)] == "XY"


@given(st.text(min_size=1))
def test_any_name_is_spelt_so_that_it_reads_back(name):
    assert syntax.unquote(syntax.spell(name)) == name


def test_only_odd_and_reserved_names_get_quotes():
    spelt = [syntax.spell(name, {"and"}) for name in ("größe", "Head count", "2nd", "AND", 'a"b')]
    assert spelt == ["größe", '"Head count"', '"2nd"', '"AND"', '"a""b"']
