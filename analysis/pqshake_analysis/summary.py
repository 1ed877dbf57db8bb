"""The statistics of each cell."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pqshake_analysis.schema import MILESTONES
from pqshake_analysis.statistics import estimate

_ALWAYS = (50, 95, 99)


def summarise(
    samples: pd.DataFrame,
    cells: Iterable[int],
    metric: str,
    percentiles: Sequence[float],
    *,
    is_sequential: bool = False,
) -> pd.DataFrame:
    groups = samples.groupby("cell").indices
    chosen = sorted({*_ALWAYS, *percentiles})
    return pd.DataFrame(
        {
            "cell": cell,
            **_statistics(samples.iloc[groups.get(cell, [])], metric, chosen, is_sequential),
        }
        for cell in cells
    )


def ranked(samples: pd.DataFrame, metric: str) -> NDArray[np.float64]:
    """Ascending, with a sample that never got there above all that did."""
    values = samples[metric].to_numpy(dtype=np.float64, na_value=math.inf)
    if metric not in MILESTONES:
        # The bytes or the CPU time of an unfinished exchange are only a part.
        values = np.where(samples["status"] == "ok", values, math.inf)
    return np.sort(values)


def _statistics(
    samples: pd.DataFrame, metric: str, percentiles: Sequence[float], is_sequential: bool
) -> dict[str, object]:
    values = ranked(samples, metric)
    count = len(values)
    timeouts, failed = (int((samples["status"] == name).sum()) for name in ("timeout", "failed"))
    is_whole = count > 0 and math.isfinite(values[-1])
    is_counted = samples["retransmits"].notna().any()
    has_mean = is_whole and not timeouts
    row: dict[str, object] = {
        "metric": metric,
        "n": count,
        "timeouts": timeouts,
        "failed": failed,
        "retransmitted_pct": 100 * (samples["retransmits"] > 0).mean() if is_counted else math.nan,
        "mean": values.mean() if has_mean else math.nan,
        "stdev": values.std(ddof=1) if has_mean and count > 1 else math.nan,
        "min": values[0] if count and math.isfinite(values[0]) else math.nan,
        "max": values[-1] if is_whole else math.nan,
    }
    for percentile in percentiles:
        found, name = estimate(values, percentile, is_sequential=is_sequential), f"p{percentile:g}"
        row |= {name: found.value, f"{name}_low": found.low, f"{name}_high": found.high}
    disturbance = np.sort(samples["disturbance_ms"][samples["status"] == "ok"].to_numpy(np.float64))
    for percentile in _ALWAYS:
        row[f"disturbance_p{percentile}_ms"] = estimate(disturbance, percentile).value
    return row


def with_published(
    statistics: pd.DataFrame, published: Sequence[Mapping[str, Any]], metric: str
) -> pd.DataFrame:
    """Some imported cells have no samples, and only what their authors printed of one metric."""
    if not published:
        return statistics
    given = pd.DataFrame(published).set_index("cell")
    statistics = statistics.set_index("cell").astype(
        dict.fromkeys(["n", "timeouts", "failed"], "Int64")
    )
    statistics.loc[statistics.index.isin(given.index), ["n", "timeouts", "failed"]] = pd.NA
    given = given[given.pop("metric") == metric].dropna(axis="columns", how="all")
    statistics.update(given.filter(statistics.columns).astype(float))
    return statistics.reset_index()
