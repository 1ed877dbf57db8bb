"""`--where`: the cells that have some column's value."""

import math
from collections.abc import Iterable

import pandas as pd

from pqshake_analysis.errors import InputError


def select(cells: pd.DataFrame, conditions: Iterable[str]) -> pd.DataFrame:
    for condition in conditions:
        cells = _select(cells, condition)
    return cells


def column_for(key: str, cells: pd.DataFrame) -> str | None:
    """A key of an experiment file stands for its column, which has a unit in its name."""
    names = (key.lower() + unit for unit in ("", "_ms", "_pct", "_bytes", "_packets", "_down_mbit"))
    return next((name for name in names if name in cells), None)


def _select(cells: pd.DataFrame, condition: str) -> pd.DataFrame:
    key, equals, wanted = (part.strip() for part in condition.partition("="))
    key = column_for(key, cells) or key
    if not equals or key not in cells:
        raise InputError(
            f"--where {condition}: write KEY=VALUE, where KEY is one of {', '.join(cells.columns)}."
        )
    chosen = cells[[_matches(value, wanted) for value in cells[key]]]
    if chosen.empty:
        known = ", ".join(str(value) for value in cells[key].dropna().unique())
        raise InputError(f"--where {condition} matches no cell. {key} is one of: {known}.")
    return chosen


def _matches(value: object, wanted: str) -> bool:
    if str(value).lower() == wanted.lower():
        return True
    try:
        return isinstance(value, int | float) and math.isclose(value, float(wanted))
    except ValueError:
        return False
