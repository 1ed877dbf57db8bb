"""The time of each operation of an algorithm."""

from collections.abc import Collection
from statistics import fmean
from typing import Any

from pqshake import _implementations, _native
from pqshake._config.algorithm import Algorithm, Model

# XMSS with a tree of height 10 has 1,024.
_MOST_STATEFUL_SIGNATURES = 500
_TURNS = 10

_Row = dict[str, Any]


def measure(entry: Algorithm, seconds: float) -> list[_Row]:
    request = {
        "algorithm": entry.spec(with_paths=True),
        "seconds": seconds,
        "most_signatures": _MOST_STATEFUL_SIGNATURES if entry.is_stateful else None,
    }
    stated = dict(entry.source.figures) if isinstance(entry.source, Model) else None
    return [
        {
            "name": entry.name,
            "operation": timing["operation"],
            "microseconds": timing["microseconds"],
            "per_second": 1e6 / timing["microseconds"],
            "cycles": timing["cycles"],
            "count": timing["count"],
            "source": _implementations.describe(entry),
            "modelled": entry.is_modelled,
            "broken": entry.is_broken,
        }
        for timing in _native.ask("speed", request)
        if stated is None or stated.get(timing["operation"])
    ]


def measure_in_turns(entries: Collection[Algorithm], seconds: float) -> list[_Row]:
    """For ratios between algorithms: a host's speed drifts, and so each meets the same drift."""
    turns = [
        [row for entry in entries for row in measure(entry, seconds / _TURNS)]
        for _ in range(_TURNS)
    ]
    return [_pool(rows) for rows in zip(*turns, strict=True)]


def _pool(rows: tuple[_Row, ...]) -> _Row:
    counts = [row["count"] for row in rows]
    microseconds = fmean([row["microseconds"] for row in rows], counts)
    cycles = [row["cycles"] for row in rows]
    return rows[0] | {
        "microseconds": microseconds,
        "per_second": 1e6 / microseconds,
        "cycles": None if None in cycles else fmean(cycles, counts),
        "count": sum(counts),
    }
