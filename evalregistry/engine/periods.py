"""Bins of dates: a slice for each year, quarter, month, week or day."""

import contextlib
import datetime
import functools
import re
from collections.abc import Mapping

from evalregistry.data.batch import BY, Batch
from evalregistry.data.columns import Coded
from evalregistry.data.conversions import encode_labels
from evalregistry.data.labels import as_id
from evalregistry.settings import Period

# Only with the year first is it certain which number is the month.
_DATE = re.compile(r"(\d{4})(?:(\d\d)(\d\d)|[-/.년] ?(\d\d?)[-/.월] ?(\d\d?))(?!\d)")
_LONGEST_DATE = len("2024. 12. 31") + 1  # With the character that shows where the day ends.

NO_DATE = "no date"


def with_periods(rows: Batch, periods: Mapping[str, Period]) -> Batch:
    """The rows with each of these columns' dates replaced by its period, such as ``2024-03``."""
    for name, period in periods.items():
        days = days_of(encode_labels(rows, BY + name, rows.columns[BY + name]))
        if NO_DATE in days.values:
            problem = "which is no date with its year first. Write it as 2024-03-31."
            raise rows.refuse(BY + name, days.codes == days.values.index(NO_DATE), problem)
        rows = rows.with_columns({BY + name: days.map(functools.partial(_period, period))})
    return rows


def days_of(column: Coded) -> Coded:
    """Each date's or timestamp's day: None where it is missing, and `NO_DATE` for other values."""
    # Timestamps seldom repeat but their days do, so cut most of the time off before reading them.
    return column.compact().map(_start).map(_day)


def _start(value: object) -> str:
    return (as_id(value) or "")[:_LONGEST_DATE]


def _day(text: str) -> datetime.date | str | None:
    with contextlib.suppress(ValueError):
        if found := _DATE.match(text):
            return datetime.date(*map(int, filter(None, found.groups())))
    return NO_DATE if text else None


def _period(period: Period, day: datetime.date | None) -> str | None:
    if day is None:
        return None
    formats = {"year": "%Y", "month": "%Y-%m", "week": "%G-W%V", "day": "%Y-%m-%d"}
    return day.strftime(formats.get(period, f"%YQ{(day.month + 2) // 3}"))
