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
