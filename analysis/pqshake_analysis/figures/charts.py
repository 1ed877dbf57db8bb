"""The report's figures."""

import io
import math
import textwrap
import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from pqshake_analysis.summary import ranked
from pqshake_analysis.views import NETWORK_COLUMNS, describe_network

# Okabe and Ito's palette for colour-blind readers, with a darker yellow.
_COLOURS = ("#0072B2", "#E69F00", "#009E73", "#D55E00", "#56B4E9", "#CC79A7", "#000000", "#8C8C00")
_MARKERS = "os^Dv<>P"
_DASHES = ("-", "--", "-.", ":")
SERIES_PER_FIGURE = len(_COLOURS)
_PANELS_PER_ROW = 4
_CURVE_POINTS = 600

STYLE: Any = {
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "figure.constrained_layout.h_pad": 0.1,
    "grid.color": "#e6e6e6",
    # A label such as $x$ is text.
    "text.parse_math": False,
    "svg.hashsalt": "pqshake",
}


def against_loss(summary: pd.DataFrame, labels: Sequence[str], by: str = "rtt_ms") -> Figure:
    """The median above p95, with a column for each value of `by`."""
    panels = summary.groupby(by, sort=by in NETWORK_COLUMNS)
    figure, grid = _grid(2, len(panels), labels, with_markers=True)
    for column, (value, panel) in enumerate(panels):
        name = describe_network({by: value}) if by in NETWORK_COLUMNS else value
        for row, (percentile, title) in enumerate((("p50", "Median"), ("p95", "95th percentile"))):
            axes = grid[row][column]
            for index, label in enumerate(labels):
                cells = panel[panel["label"] == label]
                cells = cells.sort_values("loss_pct")
                loss, style = cells["loss_pct"], _line(index)
                axes.plot(loss, cells[percentile], marker=_MARKERS[index], markersize=4, **style)
                band = (cells[f"{percentile}_low"], cells[f"{percentile}_high"])
                axes.fill_between(loss, *band, color=style["color"], alpha=0.1, linewidth=0)
            axes.set_title(f"{title}, {name!s}")
            axes.set(xlabel="loss in each direction (%)", ylabel=_axis_label(summary))
            axes.set_xticks(summary["loss_pct"].unique() if len(cells) <= 8 else axes.get_xticks())
            axes.set_ylim(0, 1.05 * axes.get_ylim()[1])
            _note_if_empty(axes, bool(panel[percentile].isna().all()))
    return figure


def side_by_side(summary: pd.DataFrame) -> Figure:
    """The cells of one network, a row each, so that a millisecond can be seen."""
    figure = Figure(figsize=(8, 1.1 + 0.24 * len(summary)), layout="constrained")
    axes = figure.add_subplot()
    rows = np.arange(len(summary))
    for index, (percentile, name) in enumerate((("p50", "median"), ("p95", "95th percentile"))):
        value = summary[percentile]
        if value.notna().any():
            spread = [value - summary[f"{percentile}_low"], summary[f"{percentile}_high"] - value]
            style: dict[str, Any] = {"color": _COLOURS[index], "markersize": 4, "label": name}
            axes.errorbar(value, rows, xerr=spread, fmt=_MARKERS[index], **style)
    axes.set_yticks(rows, [_wrapped(label, 70) for label in summary["label"]])
    axes.set(xlabel=_axis_label(summary), ylim=(len(summary) - 0.5, -0.5))
    if summary["p50"].max() > 20 * summary["p50"].min() > 0:
        _use_log_scale(axes)
    if axes.containers:
        figure.legend(loc="outside upper right", ncols=2, frameon=False)
    _note_if_empty(axes, not axes.containers)
    return figure


def distributions(
    summary: pd.DataFrame, samples: pd.DataFrame, labels: Sequence[str], network: Sequence[str]
) -> Figure:
    """A CDF for each cell, with a panel for each network. Timeouts keep a curve below 100%."""
    panels = list(summary.groupby(list(network), dropna=False))
    columns = min(len(panels), _PANELS_PER_ROW)
    figure, grid = _grid(math.ceil(len(panels) / columns), columns, labels, with_markers=False)
    by_cell = samples.groupby("cell").indices
    for axes in grid.flat[len(panels) :]:
        axes.remove()
    for axes, (values, cells) in zip(grid.flat, panels, strict=False):
        for cell, label, metric in cells[["cell", "label", "metric"]].to_numpy():
            ordered = ranked(samples.iloc[by_cell.get(cell, [])], metric)
            if reached := int(np.isfinite(ordered).sum()):
                picks = np.unique(np.linspace(0, reached - 1, _CURVE_POINTS).round().astype(int))
                shares = 100 * (picks + 1) / len(ordered)
                style = _line(labels.index(label))
                axes.step([ordered[0], *ordered[picks]], [0, *shares], where="post", **style)
        axes.set_title(_wrapped(describe_network(dict(zip(network, values, strict=True))), 36))
        axes.set(xlabel=_axis_label(summary), ylabel="share of samples (%)", ylim=(0, 101))
        if axes.lines and axes.dataLim.x1 > 8 * axes.dataLim.x0 > 0:
            _use_log_scale(axes)
        _note_if_empty(axes, not axes.lines)
    return figure


def bars(table: pd.DataFrame) -> Figure:
    """A bar for each row of names and values."""
    figure = Figure(figsize=(7, 0.8 + 0.24 * len(table)), layout="constrained")
    axes, (names, values) = figure.add_subplot(), table.columns
    axes.bar_label(axes.barh(table[names], table[values], color=_COLOURS[0]), fmt="%.0f", padding=3)
    axes.set(xlabel=values, axisbelow=True, ylim=(len(table) - 0.4, -0.6))
    axes.grid(axis="y", visible=False)
    return figure


def in_batches(labels: Sequence[str]) -> Iterator[list[str]]:
    for start in range(0, len(labels), SERIES_PER_FIGURE):
        yield list(labels[start : start + SERIES_PER_FIGURE])


def to_svg(figure: Figure) -> bytes:
    image = io.BytesIO()
    with mpl.rc_context(STYLE), warnings.catch_warnings():
        # A letter that the font lacks is drawn as a box; the table beside it has the text.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(image, format="svg", metadata={"Date": None, "Creator": None})
    return image.getvalue()


def _grid(
    rows: int, columns: int, labels: Sequence[str], *, with_markers: bool
) -> tuple[Figure, Any]:
    width = max(2.9 * columns, 8)
    legend_columns = max(1, min(len(labels), int(width // 2.8)))
    names = [_wrapped(label, 40) for label in labels]
    lines = math.ceil(len(names) / legend_columns) * max(name.count("\n") + 1 for name in names)
    figure = Figure(figsize=(width, 2.6 * rows + 0.2 * lines), layout="constrained")
    markers = _MARKERS if with_markers else [""] * len(labels)
    keys = [Line2D([], [], marker=markers[i], markersize=4, **_line(i)) for i in range(len(labels))]
    figure.legend(keys, names, loc="outside upper center", ncols=legend_columns, frameon=False)
    return figure, figure.subplots(rows, columns, squeeze=False)


def _line(index: int) -> dict[str, Any]:
    return {"color": _COLOURS[index], "linestyle": _DASHES[index % len(_DASHES)], "linewidth": 1.2}


def _axis_label(summary: pd.DataFrame) -> str:
    metric: str = summary["metric"].iloc[0]
    return metric.replace("_ms", " (ms)").replace("_", " ")


def _use_log_scale(axes: Axes) -> None:
    axes.set_xscale("log")
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axes.xaxis.set_minor_formatter(NullFormatter())


def _note_if_empty(axes: Axes, is_empty: bool) -> None:
    if is_empty:
        axes.set(xticks=[], yticks=[])
        message = "too few samples,\nor among the timeouts"
        axes.text(0.5, 0.5, message, transform=axes.transAxes, ha="center", va="center")


def _wrapped(text: str, width: int) -> str:
    return textwrap.fill(text, width, break_on_hyphens=False)
