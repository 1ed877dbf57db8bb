"""What all figures share: their style, their grid of panels, and their files."""

import io
import math
import textwrap
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib as mpl
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from pqshake_analysis.store import write_atomically

FORMATS = ("pdf", "svg", "png")
# ACM's and IEEE's, in inches.
COLUMN, PAGE = 3.4, 7.0
PANELS_PER_ROW = 4
_STYLE: Any = {
    "font.size": 7.5,
    "axes.titlesize": 7.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e6e6e6",
    "lines.linewidth": 1,
    "lines.markersize": 3.2,
    "legend.frameon": False,
    "legend.columnspacing": 1,
    "legend.handlelength": 2.6,
    # A label such as $x$ is text.
    "text.parse_math": False,
    "svg.hashsalt": "pqshake",
    # Publishers refuse Type 3 fonts.
    "pdf.fonttype": 42,
    "savefig.dpi": 200,
}
_WITHOUT_DATES: dict[str, Any] = {
    "svg": {"Date": None, "Creator": None},
    "pdf": {"CreationDate": None},
}
_INCHES_PER_LETTER = 0.062


@contextmanager
def styled() -> Iterator[None]:
    with mpl.rc_context(_STYLE), warnings.catch_warnings():
        # A letter that the font lacks is drawn as a box; the table beside it has the text.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


class Drawing(Figure):
    def _repr_svg_(self) -> str:
        """A notebook then shows it without pyplot."""
        return encode(self, "svg").decode()


def encode(figure: Figure, kind: str) -> bytes:
    image = io.BytesIO()
    with styled():
        figure.savefig(image, format=kind, metadata=_WITHOUT_DATES.get(kind))
    return image.getvalue()


def save(figure: Figure, path: Path) -> None:
    image = encode(figure, path.suffix[1:].lower())
    write_atomically(path, lambda draft: draft.write_bytes(image))


def line(look: "Mapping[Any, Any] | pd.Series[Any]") -> dict[str, Any]:
    return {"color": look["colour"], "marker": look["marker"], "linestyle": look["dash"]}


def grid(
    panels: int,
    columns: int,
    keys: Mapping[str, Mapping[str, Any]],
    height: float = 1.9,
) -> tuple[Figure, Sequence[Axes]]:
    """Under a legend of `keys`."""
    width, rows = COLUMN if columns == 1 else PAGE, math.ceil(panels / columns)
    names = [wrapped(name, 46) for name in keys]
    longest = max((len(part) for name in names for part in name.splitlines()), default=0)
    across = max(1, min(len(names), int(width / (0.5 + _INCHES_PER_LETTER * longest))))
    lines = math.ceil(len(names) / across) * max(
        (name.count("\n") + 1 for name in names), default=0
    )
    figure = Drawing(figsize=(width, height * rows + 0.15 * lines + 0.2), layout="constrained")
    if keys:
        handles = [Line2D([], [], **key) for key in keys.values()]
        legend = figure.legend(
            handles, ["-"] * len(names), loc="outside upper center", ncols=across
        )
        # Given as labels, those that start with an underscore would be left out.
        for text, name in zip(legend.get_texts(), names, strict=True):
            text.set_text(name)
    return figure, [figure.add_subplot(rows, columns, place + 1) for place in range(panels)]


def keys_of(cells: pd.DataFrame) -> dict[str, dict[str, Any]]:
    return {row["series"]: line(row) for row in cells.drop_duplicates("series").to_dict("records")}


def axis_label(column: str) -> str:
    column = {"loss_pct": "loss each way_pct", "rtt_ms": "round trip_ms"}.get(column, column)
    units = {"_ms": " (ms)", "_pct": " (%)", "_mbit": " (Mbit/s)"}
    suffix = next((suffix for suffix in units if column.endswith(suffix)), "")
    return (column.removesuffix(suffix) + units.get(suffix, "")).replace("_", " ")


def use_log_scale_if_wide(panels: Sequence[Axes], which: str, ratio: float) -> bool:
    """In all of them or in none."""
    ranges = [getattr(axes.dataLim, f"interval{which}") for axes in panels]
    if any(low <= 0 for low, _ in ranges) or not any(high > ratio * low for low, high in ranges):
        return False
    for axes, (low, high) in zip(panels, ranges, strict=True):
        if math.isfinite(high):
            getattr(axes, f"set_{which}scale")("log")
            axis: Axis = getattr(axes, f"{which}axis")
            is_narrow = which == "x" and axes.get_position().width < 0.2
            steps = (
                (1,)
                if high / low > (20 if is_narrow else 300)
                else (1, 3)
                if high / low > 8
                else (1, 2, 3, 5)
            )
            axis.set_major_locator(LogLocator(subs=steps, numticks=10))
            axis.set_major_formatter(FuncFormatter(lambda value, _: _brief(value)))
            axis.set_minor_formatter(NullFormatter())
    return True


def note_if_empty(axes: Axes, is_empty: bool) -> None:
    if is_empty:
        axes.set(xticks=[], yticks=[])
        message = "too few samples,\nor among the timeouts"
        axes.text(0.5, 0.5, message, transform=axes.transAxes, ha="center", va="center")


def wrapped(text: str, width: int) -> str:
    return textwrap.fill(text, width, break_on_hyphens=False)


def _brief(value: float) -> str:
    scale, prefix = (1e6, "M") if value >= 1e6 else (1e3, "k") if value >= 1e3 else (1, "")
    return f"{value / scale:g}{prefix}"
