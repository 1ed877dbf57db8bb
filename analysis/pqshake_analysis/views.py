"""A summary as people read it: the columns that vary, and each percentile with its interval."""

import math
import re
from collections.abc import Mapping
from typing import Any

import pandas as pd

from pqshake_analysis import text_tables

UNKNOWN = "-"
FLIGHTS_CAPTION = (
    "Medians. sent_ms is on the sender's clock and received_ms on the receiver's; the client's "
    "starts at connect, and the server's at ClientHello."
)
# Each network column, and how a person reads a value of it.
NETWORK_COLUMNS = {
    "rtt_ms": "round trip {} ms",
    "loss_pct": "loss {}%",
    "jitter_ms": "jitter {} ms",
    "burst_ms": "bursts of {} ms",
    "burst_packets": "bursts of {} packets",
    "bandwidth_down_mbit": "{} Mbit/s down",
    "bandwidth_up_mbit": "{} Mbit/s up",
    "mtu": "MTU {}",
    "initcwnd": "initcwnd {}",
    "congestion": "{}",
}


def varying_network_columns(cells: pd.DataFrame) -> list[str]:
    return [name for name in NETWORK_COLUMNS if cells[name].nunique(dropna=False) > 1]


def describe_network(values: Mapping[str, Any]) -> str:
    return ", ".join(
        NETWORK_COLUMNS[name].format(plain(value))
        for name, value in values.items()
        if not pd.isna(value)
    )


def marked(table: pd.DataFrame, column: str = "label") -> pd.DataFrame:
    """With "modelled" and "broken" in each name that they apply to, for all that people read."""
    present = [mark for mark in ("modelled", "broken") if mark in table]
    rows = zip(table[column], table[present].to_numpy(), strict=True)
    names = [text_tables.marked(name, dict(zip(present, row, strict=True))) for name, row in rows]
    return table.assign(**{column: names})


def as_text(table: pd.DataFrame) -> pd.DataFrame:
    return table.astype(object).map(plain)


def rounded(table: pd.DataFrame) -> pd.DataFrame:
    def text(value: Any) -> str:
        if isinstance(value, str) or pd.isna(value):
            return plain(value)
        return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"

    return table.astype(object).map(text)


def readable(summary: pd.DataFrame) -> pd.DataFrame:
    """Every value is text."""
    network = dict.fromkeys(["rtt_ms", "loss_pct", *varying_network_columns(summary)])
    view = as_text(marked(summary)[["label", *network, "n", "timeouts", "failed"]])
    view["retransmitted_pct"] = summary["retransmitted_pct"].map(lambda share: fixed(share, 1))
    decimals = 2 if summary["metric"].iloc[0].endswith("_ms") else 0
    for name in summary.columns:
        if re.fullmatch(r"p[\d.]+", name):
            triples = summary[[name, f"{name}_low", f"{name}_high"]].to_numpy()
            view[name] = [
                _with_interval(value, low, high, decimals) for value, low, high in triples
            ]
    return view


def readable_flights(table: pd.DataFrame) -> pd.DataFrame:
    """Or messages, which are the same on every network."""
    own = list(table.loc[:, "flight":].columns)
    times = [name for name in own if name.endswith("_ms")]
    network = varying_network_columns(table) if times else []
    view = as_text(marked(table)[["label", *network, *own]].drop_duplicates())
    return view.assign(**{name: table[name].map(lambda time: fixed(time, 2)) for name in times})


def caption(summary: pd.DataFrame) -> str:
    kind = "sequential 95%" if summary["sequential"].iloc[0] else "95%"
    return (
        f"{summary['metric'].iloc[0]} on the {summary['link'].iloc[0]} link: nearest-rank "
        f"percentiles with {kind} intervals; {UNKNOWN} is too few samples, or among the timeouts."
    )


def plain(value: Any) -> str:
    if pd.isna(value):
        return UNKNOWN
    return f"{value:.10g}" if isinstance(value, float) else str(value)


def _with_interval(value: float, low: float, high: float, decimals: int) -> str:
    if math.isnan(value):
        return UNKNOWN if math.isnan(low) else f"{UNKNOWN} [{fixed(low, decimals)}, {UNKNOWN}]"
    return f"{fixed(value, decimals)} [{fixed(low, decimals)}, {fixed(high, decimals)}]"


def fixed(value: float, decimals: int) -> str:
    return UNKNOWN if math.isnan(value) else f"{value:.{decimals}f}"
