import numpy as np
import pandas as pd
import polars as pl
import pytest

import evalregistry as er

PLACES = np.array([[1.0, 50], [2, 70], [4, 60]])
METRICS = ["mae", "r2", "pinball", "median_ae", "max_error", "spearman"]


def frame(names, values=PLACES):
    return pd.DataFrame(values, columns=names.split(","))


def values(*data, **roles):
    return er.evaluate(METRICS, *data, **roles).to_dict()


@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize(
    ("target", "prediction"),
    [
        ("lat,lon", "Lat,LON"),
        ("a,A", "a,A"),
        ("max temp,min temp", "Max_Temp,Min_Temp"),
        ("lat,lon", "lat_pred,lon_pred"),
        ("true_x,true_y", "pred x,pred y"),
        ("y1,y10", "p1,p10"),
        ("temp,temp_max", "temp_hat,temp_max_hat"),
    ],
)
def test_outputs_pair_by_their_names_in_any_order(target, prediction, step):
    predicted = frame(prediction, PLACES + 1).iloc[:, ::step]
    expected = values(target=PLACES, prediction=PLACES + 1)
    assert values(target=frame(target), prediction=predicted) == expected


@pytest.mark.parametrize(
    "prediction", [PLACES, pd.DataFrame(PLACES), pl.DataFrame(PLACES), frame("latitude,longitude")]
)
def test_columns_without_names_or_with_longer_ones_pair_by_position(prediction):
    assert values(target=frame("lat,lon"), prediction=prediction)["mae"] == 0


@pytest.mark.parametrize("names", ["north,east", "longitude,latitude", "lon,height"])
def test_names_that_do_not_match_need_an_explicit_order(names):
    with pytest.raises(er.InputError, match=f"{names.split(',')[1]}.*order explicitly"):
        values(target=frame("lat,lon"), prediction=frame(names))


def test_listed_columns_pair_in_order_unless_their_names_contradict_it(tmp_path):
    table = frame("lat,lon,north,east,lat_pred,lon_pred", np.tile(PLACES, 3))
    table.to_csv(tmp_path / "a.csv", index=False)
    for data in (table, tmp_path / "a.csv"):
        for listed in (["north", "east"], ["lat_pred", "lon_pred"], ["lon", "lat"]):
            assert values(data, target=["lat", "lon"], prediction=listed)["mae"] == 0
        with pytest.raises(er.InputError, match="in the order 'lat_pred'"):
            values(data, target=["lat", "lon"], prediction=["lon_pred", "lat_pred"])


def test_each_update_is_paired_by_its_own_names():
    accumulator = er.Composer("mae").accumulator()
    for step in (1, -1, 1):
        accumulator.update(target=frame("lat,lon"), prediction=frame("Lat,Lon").iloc[:, ::step])
    with pytest.raises(er.InputError, match="order explicitly"):
        accumulator.update(target=frame("lat,lon"), prediction=frame("x,y"))
    assert accumulator.compute()["mae"] == 0


def test_a_single_output_may_have_any_name():
    assert er.evaluate("mae", target=frame("y", [1]), prediction=frame("guess", [3]))["mae"] == 2
