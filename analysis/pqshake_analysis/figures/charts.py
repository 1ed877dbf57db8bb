"""The figures of a run. Cells come as rows of its summary, with their `series.looks`."""

from collections.abc import Sequence
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.colors import LogNorm, Normalize
from matplotlib.figure import Figure

from pqshake_analysis import RECORDS, views
from pqshake_analysis.figures import canvas
from pqshake_analysis.series import COLOURS, MARKERS
from pqshake_analysis.summary import ranked

_CURVE_POINTS = 400
_HATCHES = ("", "////", "....", "xxxx", "\\\\\\\\", "----", "oo", "++", "||||")
_PUBLISHED: dict[str, Any] = {
    "markerfacecolor": "none",
    "markersize": 5.5,
    "markeredgewidth": 0.6,
    "linestyle": "",
}


@canvas.styled()
def against(
    cells: pd.DataFrame,
    x: str,
    percentiles: Sequence[str],
    by: Sequence[str],
    published: pd.DataFrame | None = None,
) -> Figure:
    """A panel for each percentile and each value of `by`. `published` has the same columns."""
    split, keys = panels(cells, by), canvas.keys_of(cells)
    if published is not None:
        keys["hollow: published"] = {"color": "grey", "marker": "o", **_PUBLISHED}
    places = [(percentile, *panel) for percentile in percentiles for panel in split]
    columns = min(len(split), canvas.PANELS_PER_ROW)
    figure, grid = canvas.grid(len(places), columns, keys)
    is_number = pd.api.types.is_numeric_dtype(cells[x])
    for place, (axes, (percentile, title, panel)) in enumerate(zip(grid, places, strict=True)):
        for name, rows in panel.groupby("series", sort=False):
            rows = rows.sort_values(x) if is_number else rows
            at, look = rows[x] if is_number else rows[x].map(views.plain), canvas.line(rows.iloc[0])
            axes.plot(at, rows[percentile], **look)
            if f"{percentile}_low" in rows:
                band = (rows[f"{percentile}_low"], rows[f"{percentile}_high"])
                axes.fill_between(at, *band, color=look["color"], alpha=0.12, linewidth=0)
            if published is not None:
                theirs = published[published["series"] == name].merge(rows[[x, *by]])
                axes.plot(theirs[x], theirs[percentile], **look | _PUBLISHED)
        name = {"p50": "median"}.get(percentile, percentile.replace("_", " "))
        axes.set_title(canvas.wrapped(title, 50 if columns < 3 else 28))
        axes.set_xlabel(canvas.axis_label(x))
        if place % columns == 0:
            axes.set_ylabel(f"{name} {canvas.axis_label(cells['metric'].iloc[0])}".strip())
        if not is_number:
            axes.tick_params(axis="x", labelrotation=90)
        else:
            canvas.use_log_scale_if_wide([axes], "x", 45)
        canvas.note_if_empty(axes, bool(panel[percentile].isna().all()))
    for first in range(0, len(grid), len(split)):
        if not canvas.use_log_scale_if_wide(alike := grid[first : first + len(split)], "y", 40):
            for axes in (each for each in alike if each.dataLim.y0 >= 0):
                axes.set_ylim(0, 1.05 * axes.get_ylim()[1])
    return figure


@canvas.styled()
def side_by_side(cells: pd.DataFrame) -> Figure:
    """The cells of one network, a row each, so that a millisecond can be seen."""
    shown = {"p50": "median", "p95": "95th percentile"}
    keys = {
        name: {"color": COLOURS[n], "marker": MARKERS[n], "linestyle": ""}
        for n, name in enumerate(shown.values())
    }
    figure, (axes,) = canvas.grid(1, 1, keys, 0.5 + 0.17 * len(cells))
    figure.set_figwidth(canvas.PAGE)
    rows = np.arange(len(cells))
    for percentile, name in shown.items():
        if (value := cells[percentile]).notna().any():
            spread = [value - cells[f"{percentile}_low"], cells[f"{percentile}_high"] - value]
            style: dict[str, Any] = keys[name]
            axes.errorbar(value, rows, xerr=spread, **style)
    axes.set_yticks(rows, [canvas.wrapped(name, 70) for name in cells["series"]])
    axes.set(xlabel=canvas.axis_label(cells["metric"].iloc[0]), ylim=(len(cells) - 0.5, -0.5))
    canvas.use_log_scale_if_wide([axes], "x", 20)
    canvas.note_if_empty(axes, not axes.containers)
    return figure


@canvas.styled()
def distributions(cells: pd.DataFrame, samples: pd.DataFrame, by: Sequence[str]) -> Figure:
    """A CDF for each cell. Timeouts keep a curve below 100%."""
    split, metric = panels(cells, by), cells["metric"].iloc[0]
    columns = min(len(split), canvas.PANELS_PER_ROW)
    figure, grid = canvas.grid(len(split), columns, canvas.keys_of(cells))
    by_cell = samples.groupby("cell").indices
    for place, (axes, (title, panel)) in enumerate(zip(grid, split, strict=True)):
        for number, cell in enumerate(panel.to_dict("records")):
            ordered = ranked(samples.iloc[by_cell.get(cell["cell"], [])], metric)
            if reached := int(np.isfinite(ordered).sum()):
                picks = np.unique(np.linspace(0, reached - 1, _CURVE_POINTS).round().astype(int))
                times, shares = (
                    [ordered[0], *ordered[picks]],
                    [0, *(100 * (picks + 1) / len(ordered))],
                )
                every = max(len(times) // 3, 1)
                marks = slice(every * number // len(panel), None, every)
                axes.step(times, shares, where="post", markevery=marks, **canvas.line(cell))
        axes.set(title=canvas.wrapped(title, 28), xlabel=canvas.axis_label(metric), ylim=(0, 101))
        axes.set_ylabel("share of samples (%)" * (place % columns == 0))
        canvas.use_log_scale_if_wide([axes], "x", 8)
        canvas.note_if_empty(axes, not axes.lines)
    return figure


@canvas.styled()
def heat_map(cells: pd.DataFrame, x: str, y: str, percentile: str, by: Sequence[str]) -> Figure:
    """On one scale, whose lightness rises evenly."""
    split, values = panels(cells, by), cells[percentile].dropna()
    columns, rows = min(len(split), 2), cells[y].nunique()
    figure, grid = canvas.grid(len(split), columns, {}, 0.8 + 0.2 * rows)
    if y == "series":
        figure.set_figwidth(canvas.PAGE)
    limits = (values.min(), values.max()) if len(values) else (0, 1)
    norm = (LogNorm if limits[1] > 10 * limits[0] > 0 else Normalize)(*limits)
    for place, (axes, (title, panel)) in enumerate(zip(grid, split, strict=True)):
        table = panel.pivot_table(percentile, y, x, dropna=False, sort=False)
        table = table.reindex(index=cells[y].unique(), columns=cells[x].unique())
        image = axes.imshow(table, cmap="cividis", norm=norm, aspect="auto")
        for (row, column), value in (
            np.ndenumerate(table.to_numpy()) if table.shape[1] <= 10 else ()
        ):
            text = views.fixed(value, 0 if limits[1] >= 100 else 1)
            colour = "white" if norm(value) < 0.55 and not np.isnan(value) else "black"
            axes.text(column, row, text, ha="center", va="center", color=colour, fontsize=6)
        axes.set_xticks(range(table.shape[1]), map(views.plain, table.columns))
        axes.tick_params(
            axis="x", labelrotation=90 * (table.shape[1] > 10 or cells[x].dtype.kind not in "if")
        )
        names = [
            canvas.wrapped(views.plain(name), 48) * (place % columns == 0) for name in table.index
        ]
        axes.set_yticks(range(len(table)), names)
        axes.set(title=canvas.wrapped(title, 44), xlabel=canvas.axis_label(x))
        axes.set_ylabel(canvas.axis_label(y) * (y != "series" and place % columns == 0))
        axes.grid(visible=False)
    label = f"{percentile} {canvas.axis_label(cells['metric'].iloc[0])}"
    bar = figure.colorbar(image, ax=list(grid), label=label, format="%g")
    bar.minorticks_off()
    return figure


@canvas.styled()
def stacked(parts: pd.DataFrame, unit: str) -> Figure:
    """A bar for each row, with a part for each column."""
    figure, (axes,) = canvas.grid(1, 1, {}, 0.6 + 0.2 * len(parts) + 0.06 * parts.shape[1])
    figure.set_figwidth(canvas.PAGE)
    rows, left = np.arange(len(parts)), np.zeros(len(parts))
    for number, (name, widths) in enumerate(parts.fillna(0).items()):
        colour = "#dddddd" if name == RECORDS else (*COLOURS[:6], COLOURS[7])[number % 7]
        look: dict[str, Any] = {"color": colour, "edgecolor": "white", "linewidth": 0.3}
        bars = axes.barh(
            rows, widths, left=left, label=name, hatch=_HATCHES[number % len(_HATCHES)], **look
        )
        left += widths.to_numpy(float)
    axes.bar_label(
        bars, [f"{total:,.0f}" if total >= 100 else f"{total:.3g}" for total in left], padding=2
    )
    axes.set_yticks(rows, [canvas.wrapped(name, 60) for name in parts.index])
    axes.set(xlabel=unit, ylim=(len(parts) - 0.4, -0.6), xlim=(0, 1.12 * left.max(initial=1e-9)))
    axes.grid(axis="y", visible=False)
    if parts.shape[1] > 1:
        figure.legend(loc="outside upper center", ncols=4)
    return figure


@canvas.styled()
def scatter(cells: pd.DataFrame, x: str, y: str, by: Sequence[str]) -> Figure:
    split = panels(cells, by)
    keys: dict[str, Any] = {
        name: key | {"linestyle": "", "markersize": 4.5, "marker": marker}
        for (name, key), marker in zip(canvas.keys_of(cells).items(), cycle(MARKERS))
    }
    figure, grid = canvas.grid(len(split), min(len(split), 2), keys, 2.4)
    for axes, (title, panel) in zip(grid, split, strict=True):
        for cell in panel.to_dict("records"):
            axes.plot(cell[x], cell[y], **keys[cell["series"]])
        axes.set(
            title=canvas.wrapped(title, 50),
            xlabel=canvas.axis_label(x),
            ylabel=canvas.axis_label(y),
        )
    canvas.use_log_scale_if_wide(grid, "x", 15)
    return figure


def panels(cells: pd.DataFrame, by: Sequence[str]) -> list[tuple[str, pd.DataFrame]]:
    if not by:
        return [("", cells)]
    groups = cells.groupby(list(by), dropna=False, sort=False)
    return [(views.describe_network(dict(zip(by, key, strict=True))), rows) for key, rows in groups]
