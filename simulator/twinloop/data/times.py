"""Dates and times in text."""

import warnings

import pandas as pd
from pandas.tseries.api import guess_datetime_format

from twinloop.arrays import Ints
from twinloop.errors import InputError

_MONTH = "(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
DATE = (
    rf"(?:\d{{4}}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](?:\d\d){{1,2}}"
    rf"|\d\d?[- ]{_MONTH}[- ](?:\d\d){{1,2}}|{_MONTH} \d\d?,? \d{{4}})(?:[T, ]+\d\d?:\d\d.*)?"
)


def ranks(text: pd.Series[str], written: str | None, name: str) -> Ints:
    """Each cell's place in time. The index holds line numbers; `written` is a strptime format."""
    readings = [
        pd.to_datetime(text, format=form, errors="coerce", utc=True) for form in _formats(text.iloc[0], written)
    ]
    if not (whole := [reading.factorize(sort=True)[0] for reading in readings if reading.notna().all()]):
        first = int(min(readings, key=lambda reading: reading.isna().sum()).isna().argmax())
        raise InputError(
            f"{name}, line {text.index[first]}: {text.iloc[first]!r} in {text.name!r} is not a time, or is not "
            "written like the others. Mend it, or set `data.time_format`, such as '%d.%m.%Y %H:%M'."
        )
    if any((reading != whole[0]).any() for reading in whole):
        raise InputError(
            f"{name}: in {text.name!r}, dates such as {text.iloc[0]!r} could start with the day or with the month. "
            "Set `data.time_format`, such as '%d/%m/%Y' or '%m/%d/%Y'."
        )
    return whole[0]


def _formats(first: str, written: str | None) -> list[str]:
    if written:
        return [written]
    with warnings.catch_warnings(action="ignore"):
        # No one writes year, day, month.
        orders = (False,) if first[:4].isdecimal() else (False, True)
        return ["ISO8601", *filter(None, (guess_datetime_format(first, dayfirst=order) for order in orders))]
