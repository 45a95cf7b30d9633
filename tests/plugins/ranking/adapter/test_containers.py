import pandas as pd
import pytest

import evalregistry as er


def test_a_series_indexed_by_document_holds_values_not_ids():
    grades, scores = pd.Series({"a": 1, "b": 0}), pd.Series({"a": 1, "b": 2})
    assert er.evaluate("mrr", target=[grades], prediction=[scores])["mrr"] == 0.5
    assert er.evaluate("mrr", target={"q": {"a"}}, prediction={"q": scores})["mrr"] == 0.5
    assert er.evaluate("mrr", target=[{2}], prediction=[pd.Series([1, 2])])["mrr"] == 0.5
    with pytest.raises(er.InputError, match="twice"):
        er.evaluate("mrr", target=[grades], prediction=[pd.Series([1, 2], ["a", "a"])])


def test_bare_records_are_not_lists_of_documents():
    target, prediction = [("q", "a", 1), ("q", "b", 0)], [("q", "a", 1), ("q", "b", 2)]
    with pytest.raises(er.InputError, match=r"\(query, document, value\)"):
        er.evaluate("mrr", target=target, prediction=prediction)
