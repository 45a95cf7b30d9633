import pandas as pd
import pyarrow.parquet
import pytest

from tests.adapters.reading import read


@pytest.mark.parametrize(
    "unit", ["Y", "Y-JUN", "Q", "Q-MAR", "M", "2M", "W", "W-WED", "D", "h", "min", "s", "ms", "us"]
)
def test_stored_periods_are_spelled_as_pandas_does(write, unit):
    periods = [pd.Period(time, unit) for time in ("2024-11-05 09:30:07", "1961-02-01")]
    frame = pd.DataFrame({"period": [*periods, None], "n": [1, 2, 3]})
    frame.to_parquet("t.parquet")
    frame.to_feather("t.arrow")
    for data in (frame, "t.parquet", "t.arrow", pyarrow.parquet.read_table("t.parquet")):
        assert (
            read(data, **{"#by:p": "period"})["#by:p"]
            == read(**{"#by:p": [*map(str, periods), None]})["#by:p"]
        )


@pytest.mark.parametrize("unit", ["s", "ms", "us", "ns"])
def test_timestamps_are_spelled_without_midnight_or_empty_fractions(unit):
    texts = ["2024-01-10", "2024-01-10 00:00:10", "1961-02-01 10:00:00", None]
    times = pd.Series(pd.to_datetime(texts, format="ISO8601")).dt.as_unit(unit)
    for given in times, times.to_numpy():
        assert read(**{"#by:t": given})["#by:t"] == texts
