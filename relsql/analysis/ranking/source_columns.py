"""Which columns hold a time, a coordinate or the code of a group, whatever type they were saved as."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from relsql.analysis.study import Study
from relsql.store.catalog import Attribute, default_kind
from relsql.tasks.clock import Clock

# These match a name's words, in lower case and joined by spaces.
_ID = re.compile(r"id .*|.*(?<!pa)id|(.* )?(key|code|no|nbr|zip|zipcode|postcode)")
_YEAR = re.compile(r"(.* )?(?<!per )(year|yr)( ?id| .*)?")
_PERIOD = re.compile(r"(date|time|timestamp|period|season|quarter|month|week|day|hour)( ?id| no| index)?")
_STAMP = re.compile(r"(.* )?(date|time|(date|unix)time|timestamp|ts|epoch|at|utc)( .*)?")
_LATITUDE, _LONGITUDE = re.compile(r"lat(itude)?\b"), re.compile(r"(lng|lon(g(itude)?)?)\b")

_ISO_DATE = re.compile(r"\d{4}[-/]\d\d\b")
# A number named like a time, and never less than this, is a date such as 20200131 or a Unix time.
_LEAST_STAMP = 1e7
# The microseconds in each unit of Unix time, and the range of those from 1973 to 2286.
_UNITS, _UNIX = (1e6, 1e3, 1, 1e-3), (1e14, 1e16)
# Text holds dates when this share of its distinct values do.
_LEAST_DATES = 0.9
# Two times are one when their ranks correlate this well, on about so many rows.
_SAME_TIME, _COMPARED = 0.9, 10_000


class RowTimes(NamedTuple):
    """A time for each row, or NaN. Where it is `dated`, its `ticks` are microseconds."""

    name: str
    ticks: np.ndarray
    dated: bool


def named_like_id(attribute: Attribute) -> bool:
    return bool(_ID.fullmatch(_words(attribute)))


def is_id(study: Study, number: Attribute) -> bool:
    return named_like_id(number) and ("INT" in number.sql_type or whole_numbers(study, number) is not None)


def coordinates(attributes: Iterable[Attribute]) -> Iterator[tuple[Attribute, Attribute]]:
    """Each latitude that has a longitude of otherwise the same name, with that longitude."""
    numbers = [each for each in attributes if each.kind == "numeric"]
    latitudes, longitudes = (
        {pattern.sub("", _words(each)): each for each in numbers if pattern.search(_words(each))}
        for pattern in (_LATITUDE, _LONGITUDE)
    )
    return ((north, longitudes[rest]) for rest, north in latitudes.items() if rest in longitudes)


def times(study: Study, attributes: Sequence[Attribute]) -> Iterator[RowTimes]:
    """Those of each attribute that holds a time."""
    texts = _like_dates(study, [each for each in attributes if each.sql_type == "VARCHAR"])
    for attribute in attributes:
        clock = Clock(attribute.name, attribute.sql_type)
        if clock.dated:
            yield RowTimes(attribute.name, _numbers(study, clock.ticks(attribute.column)), True)
        elif attribute in texts:
            yield from _written_times(study, attribute)
        elif default_kind(attribute.sql_type) == "numeric":
            yield from _numbered_times(study, attribute)


def same_times(found: Sequence[RowTimes]) -> list[frozenset[str]]:
    """For each, the names of all that tell the same time, as a date and its year or hour do."""
    if len(found) < 2:
        return [frozenset([each.name]) for each in found]
    columns = {}
    for name, ticks, dated in found:
        columns[name, ""] = some = pd.Series(ticks[:: len(ticks) // _COMPARED + 1])
        if dated:
            dates = pd.to_datetime(some, unit="us", errors="coerce").dt
            columns |= {(name, part): getattr(dates, part) for part in ("month", "day", "hour")}
    close = pd.DataFrame(columns).rank().corr().abs() > _SAME_TIME
    pairs = {
        frozenset([each.name, other]) for each in found for other, _ in close.index[close[each.name, ""]]
    }
    return [frozenset([each.name]).union(*(pair for pair in pairs if each.name in pair)) for each in found]


def whole_numbers(study: Study, attribute: Attribute) -> np.ndarray | None:
    """A number's values, with NaN where one is missing, if all are whole."""
    values = _numbers(study, attribute.column)
    return None if np.any(np.abs(values - values.round()) > 0) else values


def finite(values: np.ndarray) -> np.ndarray:
    return np.nan_to_num(values, nan=np.nan, posinf=np.nan, neginf=np.nan)


def _numbered_times(study: Study, attribute: Attribute) -> Iterator[RowTimes]:
    words = _words(attribute)
    if _YEAR.fullmatch(words):
        if (years := whole_numbers(study, attribute)) is not None:
            yield RowTimes(attribute.name, years, False)
    elif _PERIOD.fullmatch(words) or _STAMP.fullmatch(words):
        values = _numbers(study, attribute.column)
        if _PERIOD.fullmatch(words) or not np.any(values < _LEAST_STAMP):
            latest = np.nan_to_num(values).max()
            unit = next((each for each in _UNITS if _UNIX[0] < latest * each < _UNIX[1]), None)
            yield RowTimes(attribute.name, values * (unit or 1), bool(unit))


def _written_times(study: Study, attribute: Attribute) -> Iterator[RowTimes]:
    codes, values = pd.factorize(study.columns([attribute.column])[0].to_pandas())
    dates = pd.to_datetime(values, errors="coerce", utc=True, format="ISO8601")
    if dates.notna().sum() > _LEAST_DATES * len(dates):
        ticks = dates.tz_convert(None).to_numpy("datetime64[us]") - np.datetime64(0, "us")
        yield RowTimes(attribute.name, np.append(ticks / np.timedelta64(1, "us"), np.nan)[codes], True)


def _like_dates(study: Study, attributes: Sequence[Attribute]) -> list[Attribute]:
    """Those whose first or last value, in order, starts as `2020-01` does."""
    if not attributes:
        return []
    ends = ", ".join(f"min(nullif({each.column}, '')), max({each.column})" for each in attributes)
    [values] = study.store.rows(f"SELECT {ends} FROM {study.rules.root.table} AS own")
    dated = [bool(value and _ISO_DATE.match(value)) for value in values]
    return [each for place, each in enumerate(attributes) if any(dated[2 * place : 2 * place + 2])]


def _numbers(study: Study, value: str) -> np.ndarray:
    return finite(study.columns([f"CAST({value} AS DOUBLE)"])[0].to_numpy())


def _words(attribute: Attribute) -> str:
    return " ".join(re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", attribute.name)).lower()
