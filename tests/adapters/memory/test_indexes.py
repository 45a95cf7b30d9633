import pytest

import evalregistry as er

pd = pytest.importorskip("pandas")


@pytest.fixture(params=[["a", "b", "c"], [0, 1, 2]])
def series(request):
    return pd.Series([1.0, 2.0, 4.0], request.param)


def test_a_role_as_a_dict_of_series_in_another_order_is_refused(series):
    raters = {"r1": series, "r2": series, "r3": series[::-1]}
    metric = "krippendorff_alpha(level=interval)"
    with pytest.raises(er.InputError, match=r"In rating.*'r1'.*'r3'.*DataFrame.*to_numpy"):
        er.evaluate(metric, roles={"rating": raters})
    assert er.evaluate(metric, roles={"rating": pd.DataFrame(raters)}).results[0].value == 1


def test_data_as_a_dict_of_series_in_another_order_is_refused(series):
    with pytest.raises(er.InputError, match=r"In the data.*another order"):
        er.evaluate("mae", {"target": series, "prediction": series[::-1]})
    unread = {"target": series, "prediction": series, "other": series[::-1]}
    assert er.evaluate("mae", unread)["mae"] == 0


def test_rows_as_a_list_of_series_in_another_order_are_refused(series):
    with pytest.raises(er.InputError, match=r"In prediction.*\[0\] and \[1\]"):
        er.evaluate("mae", target=[series, series], prediction=[series, series[::-1]])


def test_an_index_with_other_values_leaves_position_alone():
    target, prediction = pd.Series([1, 2, 4], [7, 0, 5]), pd.Series([1, 2, 7], [3, 4, 5])
    assert er.evaluate("mae", {"target": target, "prediction": prediction})["mae"] == 1
