"""Timestamps and periods as people write them, whichever format they were stored in."""

import json
import re
from typing import Any

import numpy as np

from evalregistry.data.columns import Array, Coded, encode
from evalregistry.data.labels import is_missing

PERIOD = "pandas.period"  # The name of an Arrow extension type.
# NumPy's name for each unit that pandas names otherwise, now or before its version 2.2.
_UNITS = {"A": "Y", "H": "h", "min": "m", "T": "m", "S": "s", "L": "ms", "U": "us", "N": "ns"}
_WEEK_ENDS = ("SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT")


def coded_dates(dates: Array) -> Coded:
    """NumPy's timestamps as text: no T, and no time if it is midnight. NaT becomes None."""
    coded = encode(dates.view(np.int64)).compact()
    texts = np.array(coded.values, np.int64).view(dates.dtype).astype(str).tolist()
    # One pass over all the texts is many times as fast as a call for each.
    plain = re.sub(r"\.0+\n", "\n", "\n".join([*texts, ""])).replace("T00:00:00\n", "\n")
    values = plain.replace("NaT", "").replace("T", " ").splitlines()
    return Coded(coded.codes, [value or None for value in values])


def plain_dates(text: Any) -> Any:
    """Respell the timestamps in a Polars series of text, as `coded_dates` does."""
    text = text.str.replace(r"^(\d{4}-\d\d-\d\d \d\d:\d\d:\d\d)\.0+([+-]|$)", "${1}${2}")
    return text.str.replace(r"^(\d{4}-\d\d-\d\d) 00:00:00$", "${1}")


def periods(ordinals: Array, metadata: str | bytes) -> Coded:
    """Spell periods as pandas does. It stores counts from 1970, with the unit in the metadata."""
    unit, _, end = json.loads(metadata)["freq"].lstrip("0123456789").partition("-")

    def spelled(ordinal: Any) -> Any:
        if is_missing(ordinal):
            return None
        count = int(ordinal)
        if unit == "Q":
            return f"{1970 + count // 4}Q{count % 4 + 1}"
        if unit == "W":
            last = np.datetime64(7 * count - 4 + _WEEK_ENDS.index(end), "D")
            return f"{last - np.timedelta64(6, 'D')}/{last}"
        if unit == "B":
            return str(np.busday_offset(np.datetime64("1970-01-01"), count))
        time = str(np.array(count, f"M8[{_UNITS.get(unit, unit)}]")).replace("T", " ")
        return f"{time}:00" if unit in ("h", "H") else time

    return encode(ordinals).compact().map(spelled)
