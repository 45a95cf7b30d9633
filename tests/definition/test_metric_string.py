import contextlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import evalregistry as er
from evalregistry.definition import metric_string


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("f1", ("f1", None, {})),
        (" ndcg @ 10 ( gain = exponential ) ", ("ndcg", "10", {"gain": "exponential"})),
        ("a.b()", ("a.b", None, {})),
        ("m(x=007,y=13a,z=none,)", ("m", None, {"x": "007", "y": "13a", "z": "none"})),
        (
            "m(x=[a b, '>=1,2', 고양이],y=[])",
            ("m", None, {"x": ("a b", ">=1,2", "고양이"), "y": ()}),
        ),
        ('m(x="say \\"hi\\"")', ("m", None, {"x": 'say "hi"'})),
    ],
)
def test_parse(text, expected):
    assert metric_string.parse(text) == expected


@pytest.mark.parametrize(
    "text",
    ["", "f1(", "f1(macro)", "f1(a=)", "f1(a=1,a=2)", "f1 f2", "f1@", "m(a=[1)", "m(a=f(1))"],
)
def test_malformed_strings_are_refused(text):
    with pytest.raises(er.UsageError):
        metric_string.parse(text)


@settings(max_examples=300)
@given(st.text("ab1@k()[],='\"\\ .\n٣") | st.text().map("m(a={})".format))
def test_any_text_gives_a_request_or_an_error(text):
    with contextlib.suppress(er.Error):
        assert metric_string.parse(text).name in text


@settings(max_examples=200)
@given(st.text() | st.lists(st.text()).map(tuple))
def test_any_value_survives_being_written(value):
    assert metric_string.parse(metric_string.write("m", {"a": value})).options == {"a": value}
