"""Bins of dates: a slice for each year, quarter, month, week or day."""

import contextlib
import datetime
import re
from collections.abc import Mapping

import numpy as np

from evalregistry.data.batch import BY, Batch
from evalregistry.settings import Period

# Only with the year first is it certain which number is the month.
_DATE = re.compile(r"(\d{4})(?:(\d\d)(\d\d)|[-/.년] ?(\d\d?)[-/.월] ?(\d\d?))(?!\d)")


def with_periods(rows: Batch, periods: Mapping[str, Period]) -> Batch:
    """The rows with each of these columns' dates replaced by its period, such as ``2024-03``."""
    for name, period in periods.items():
        dates = rows.labels(BY + name).compact()
        named = {value: _period(value, period) for value in dates.values if value is not None}
        if None in named.values():
            is_bad = np.array([named.get(value, "") is None for value in dates.values])
            problem = "which is no date with its year first. Write it as 2024-03-31."
            raise rows.refuse(BY + name, is_bad[dates.codes], problem)
        rows = rows.with_columns({BY + name: dates.map(named.get)})
    return rows


def day_of(value: object) -> datetime.date | None:
    """The day of a date or a timestamp, or None for anything else."""
    with contextlib.suppress(ValueError):
        if found := _DATE.match(str(value)):
            return datetime.date(*map(int, filter(None, found.groups())))
    return None


def _period(value: object, period: Period) -> str | None:
    if not (day := day_of(value)):
        return None
    formats = {"year": "%Y", "month": "%Y-%m", "week": "%G-W%V", "day": "%Y-%m-%d"}
    return day.strftime(formats.get(period, f"%YQ{(day.month + 2) // 3}"))
