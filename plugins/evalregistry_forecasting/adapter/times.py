"""Turns the times of a long table into numbers that keep their order."""

import contextlib
import datetime
import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

import evalregistry as er

_EPOCH = datetime.datetime(1970, 1, 1)
_NUMBERS, _DATES, _ZONED = "numbers", "dates", "dates with a time zone"
_MONTHS = ("january", "february", "march", "april", "may", "june", "july", "august", "september",
           "october", "november", "december")  # fmt: skip
_CLOCK = re.compile(
    r"[ T,]+(\d\d?)(:\d\d(?::\d\d(?:\.\d+)?)?) ?([AP]M)? ?(Z|UTC|[+-][\d:]+)?$", re.I
)
# Korean, Japanese and Chinese put the half of the day before the clock.
_HALF_DAYS = {"오전": "AM", "오후": "PM", "午前": "AM", "午後": "PM", "上午": "AM", "下午": "PM"}
_HALF_DAY = re.compile(rf" ?({'|'.join(_HALF_DAYS)}) ?(\d[\d:.]*)")
_DOTTED_MONTH = re.compile(r"([12]\d{3})\.(1[0-2]|[1-9])")
_QUARTER = re.compile(r"(\d{4})\W?Q([1-4])|Q([1-4])\W?(\d{4})", re.I)
_COUNTED = re.compile(r"(\D*)(\d+)(\D*)")
_ADVICE = (
    "Write the times as numbers, or as dates with the year first: 2024-01-31 or 2024-01-31 18:00."
)


def read(tables: Sequence[er.Batch]) -> list[er.Array]:
    """The role ``time`` of each table, as numbers or NumPy's dates. Text becomes seconds.

    The tables are read together, since a date in one may be all that shows whether the other has
    the day or the month first.
    """
    for table in tables:
        if len(np.shape(getattr(table.columns["time"], "codes", table.columns["time"]))) > 1:
            raise er.InputError(f"{table.where('time')} has several columns. Join them into one.")
    coded = {
        at: table.labels("time").compact() for at, table in enumerate(tables) if _is_text(table)
    }
    cells = {cell: _plain(cell) for column in coded.values() for cell in column.values}
    cells |= _dotted_months([cell for cell in cells if cells[cell] is not None], tables[0])
    parse = _parser([cell for cell in cells.values() if isinstance(cell, str)])
    columns, kinds = [], dict[str, str]()
    for at, table in enumerate(tables):
        if at in coded:
            parsed = [_parsed(cells[cell], parse, table, cell) for cell in coded[at].values]
            column = np.array([number for number, _ in parsed]).take(coded[at].codes)
            own = {kind for _, kind in parsed if kind}
        elif table["time"].dtype.kind == "M":
            is_uneven = np.datetime_data(table["time"].dtype)[0] in "YM"
            column, own = table["time"].astype("M8[D]") if is_uneven else table["time"], {_DATES}
        else:
            column, own = table["time"], {_NUMBERS}
        columns.append(column)
        kinds |= dict.fromkeys(sorted(own), table.where("time"))
    if len(kinds) > 1:
        both = ", and ".join(f"{where} has {kind}" for kind, where in kinds.items())
        raise er.InputError(f"The times cannot be put in order: {both}. Write them all alike.")
    return columns


def _is_text(table: er.Batch) -> bool:
    """Whether the times need parsing. Floats such as 2023.9 do too, since they may be months."""
    column = table.columns["time"]
    if not isinstance(column, np.ndarray) or column.dtype.kind not in "iufM":
        return True
    return column.dtype.kind == "f" and bool(_DOTTED_MONTH.fullmatch(str(column[0])))


def _dotted_months(cells: Sequence[Any], table: er.Batch) -> dict[Any, str]:
    """Months that are written as 2023.9 and 2023.11, and so are out of order as numbers."""
    found = [_DOTTED_MONTH.fullmatch(str(cell).strip()) for cell in cells]
    months = [(match[1], int(match[2])) for match in found if match]
    numbers = {month for _, month in months}
    if len(months) < len(cells) or max(numbers, default=0) < 10 or not numbers & {*range(2, 10)}:
        return {}
    for year in {year for year, _ in months}:
        if {(year, 9), (year, 11)} <= {*months} and (year, 10) not in months:
            raise er.InputError(
                f"{table.where('time')} has months such as {year}.9, and October became {year}.1 "
                "when they were read as numbers. Read them as text, or write them as 2024-01."
            )
    return {cell: f"{year}-{month}" for cell, (year, month) in zip(cells, months, strict=True)}


class Named(NamedTuple):
    """The time that each of some columns is named by."""

    times: dict[str, float]
    are_dates: bool


def of_names(names: Sequence[str]) -> Named | None:
    """None unless the names are all dates, or all count steps alike, as d_1 and d_2 do."""
    # A word that starts every name, as in sales_2024-01, is no part of the time.
    starts = {re.split(r"\d", name, maxsplit=1)[0] for name in names}
    start = starts.pop() if len(starts) == 1 else ""
    is_part = start == "Q" or any(month[:3] == start[:3].lower() for month in _MONTHS)
    texts = [name if is_part else name.removeprefix(start) for name in names]
    parse = _parser(texts)
    try:
        found = {name: _number(parse(text)) for name, text in zip(names, texts, strict=True)}
    except ValueError:
        return None
    kinds = {kind for _, kind in found.values()}
    numbers = {name: number for name, (number, _) in found.items()}
    return Named(numbers, kinds != {_NUMBERS}) if len(kinds) == 1 else None


def as_numbers(times: er.Array) -> er.Array:
    """Times from `read`, on one scale: numbers as they are, and dates in seconds since 1970."""
    if times.dtype.kind != "M":
        return times
    unit, second = np.timedelta64(1, np.datetime_data(times.dtype)[0]), np.timedelta64(1, "s")  # type: ignore[call-overload]
    seconds = ticks(times) / (second / unit) if unit < second else ticks(times) * (unit / second)
    seconds[ticks(times) == np.iinfo(np.int64).min] = np.nan  # That is NaT.
    return np.asarray(seconds)


def ticks(times: er.Array) -> er.Array:
    """Times from `read` as numbers in their own unit, which takes no pass over them."""
    return times.view(np.int64) if times.dtype.kind == "M" else times


def _plain(cell: Any) -> int | float | str | None:
    label = er.as_label(cell)
    return None if label in ("NA", "NaT", "NaN", "nan", "null", "NULL") else label


def _parsed(
    plain: int | float | str | None, parse: Callable[[str], Any], table: er.Batch, cell: Any
) -> tuple[float, str]:
    """A time as a number, and the kind of time that it is."""
    if not isinstance(plain, str):
        return (np.nan, "") if plain is None else (plain, _NUMBERS)
    try:
        time = parse(plain)
    except ValueError as error:
        problem = str(error) if isinstance(error, _InDoubt) else "which is no number or date"
        raise table.refuse("time", table["time"] == cell, f"{problem}. {_ADVICE}") from None
    return _number(time)


def _number(time: int | datetime.datetime) -> tuple[float, str]:
    if isinstance(time, int):
        return time, _NUMBERS
    if time.tzinfo:
        return time.timestamp(), _ZONED
    return (time - _EPOCH).total_seconds(), _DATES


class _InDoubt(ValueError):
    """A date that can be read in two ways."""


def _parser(texts: Sequence[str]) -> Callable[[str], Any]:
    """How to read these texts. They are counted steps, as d_1 and d_2 are, or else dates."""
    counted = [_COUNTED.fullmatch(text) for text in texts]
    forms = {found and (found[1], found[3]) for found in counted}
    # Bare digits are still text only if they start with 0. Six or more, as in 01022024, are a date.
    if len(forms) == 1 and None not in forms and (forms != {("", "")} or len(texts[0]) < 6):
        return lambda text: int(re.sub(r"\D", "", text))
    year_last = [re.match(r"(\d\d?)\D+(\d\d?)\D+\d{4}", text) for text in texts]
    # Only a day can be above 12, which shows whether it comes first or second.
    days = {place for found in year_last if found for place in (1, 2) if int(found[place]) > 12}
    day_first = days == {1} if len(days) == 1 else None
    return lambda text: _date(text, day_first)


def _date(text: str, day_first: bool | None) -> datetime.datetime:
    with contextlib.suppress(ValueError):
        # pandas writes a week as its first and last days.
        return datetime.datetime.fromisoformat(re.sub(r"/\d{4}-\d\d-\d\d$", "", text))
    if quarter := _QUARTER.fullmatch(text):
        year, number = quarter[1] or quarter[4], quarter[2] or quarter[3]
        return datetime.datetime(int(year), 3 * int(number) - 2, 1)
    clock = datetime.time()
    text = _HALF_DAY.sub(lambda found: f" {found[2]} {_HALF_DAYS[found[1]]}", text)
    if found := _CLOCK.search(text):
        hour = int(found[1]) % 12 + 12 * (found[3].upper() == "PM") if found[3] else int(found[1])
        zone = (found[4] or "").upper().replace("UTC", "Z")
        clock = datetime.time.fromisoformat(f"{hour:02}{found[2]}{zone}")
        text = text[: found.start()]
    return datetime.datetime.combine(_day(text, day_first), clock)


def _day(text: str, day_first: bool | None) -> datetime.date:
    """A day or a month, with a year of four digits, and the month as a number or in English."""
    digits = re.findall(r"\d+", text)
    words = re.findall(r"[a-z]+", re.sub(r"(?<=\d)(st|nd|rd|th)\b", "", text.lower()))
    named = [at + 1 for at, name in enumerate(_MONTHS) if words and name.startswith(words[0])]
    years = [number for number in digits if len(number) == 4]
    others = named + [int(number) for number in digits if len(number) < 3]
    is_known = not words or (len(words) == len(named) == 1 and len(words[0]) > 2)
    if is_known and not years and len(others) == 3:
        raise _InDoubt("and with two digits for the year, its order is in doubt")
    if not is_known or len(years) != 1 or len(others) not in (1, 2):
        raise ValueError(text)
    if len(others) == 2 and not named and digits[0] != years[0]:
        if day_first is None:
            raise _InDoubt("and the dates do not show whether the day or the month comes first")
        others = others[::-1] if day_first else others
    month, day = [*others, 1][:2]
    return datetime.date(int(years[0]), month, day)
