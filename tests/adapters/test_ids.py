import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import evalregistry as er

ids = st.lists(st.integers(-5, 9) | st.integers(-(2**63), 2**63 - 1), unique=True, max_size=8)
forms = st.sampled_from([list, lambda x: np.array(x, int), lambda x: np.array(x, "S20")])


@given(st.lists(st.tuples(ids, forms, st.sampled_from(["drop", "empty"])), min_size=2, max_size=3))
def test_pairs_agree_with_python_lists(sides):
    pairs = er.pair_by_id(
        {str(at): form(own) for at, (own, form, _) in enumerate(sides)},
        [policy for *_, policy in sides],
    )
    union = dict.fromkeys(name for own, *_ in sides for name in own)
    kept = [name for name in union if all(name in own or p == "empty" for own, _, p in sides)]
    assert pairs.ids == list(map(str, kept))
    for (own, *_), rows in zip(sides, pairs.rows, strict=True):
        assert rows.tolist() == [own.index(name) if name in own else -1 for name in kept]
    assert pairs.dropped == sum(name not in kept for own, *_ in sides for name in own)


def test_an_error_names_what_each_side_lacks():
    message = "b lacks the id 'x', which a has; a lacks the id 'z', which b has. Mend it."
    with pytest.raises(er.InputError, match=message):
        er.pair_by_id({"a": ["x", "y"], "b": ["y", "z"]}, advice="Mend it.")


def test_a_repeated_id_is_refused_however_it_is_spelled():
    with pytest.raises(er.InputError, match="b has the id '7' twice"):
        er.pair_by_id({"a": [7], "b": [7, "007", " 7"]}, "drop")


def test_a_header_is_found_below_a_title(tmp_path):
    (path := tmp_path / "a.csv").write_text("Results\n\nweight;query;doc\nx;q;d\n")
    source = er.Source(None, {}, list, adapters=er.default_registry.adapters)
    assert er.table_header(source, path, ["query", "doc"]) == ["weight", "query", "doc"]
