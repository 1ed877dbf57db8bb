"""One sample's packets, between the client's line and the server's."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from pqshake_analysis import losses
from pqshake_analysis.captures import Segment
from pqshake_analysis.figures import canvas
from pqshake_analysis.series import COLOURS

_MOST_PACKETS = 90
# Between events, in lines of text. Time is not to scale: a timer would squeeze all else into one.
_LEAST_GAP, _TRIP_GAP, _WIDEST_GAP = 0.4, 3, 5


@canvas.styled()
def ladder(sent: Sequence[Segment], until_ms: float, title: str) -> Figure:
    """Up to `until_ms`."""
    wanted = [each for each in sent if each.sent_ms <= until_ms and not each.is_closing]
    shown = wanted[:_MOST_PACKETS]
    trip_ms = float(
        np.median([each.arrived_ms - each.sent_ms for each in shown if each.arrived_ms] or [1])
    )
    labelled = {each.sent_ms for each in shown if each.name != "ACK"}
    times = sorted(
        {time for each in shown for time in (each.sent_ms, each.arrived_ms) if time is not None}
    )
    gaps = np.clip(np.diff(times, prepend=0) / trip_ms * _TRIP_GAP, _LEAST_GAP, _WIDEST_GAP)
    gaps = np.maximum(gaps, [time in labelled for time in times])
    row = dict(zip(times, np.cumsum(gaps).tolist(), strict=True))
    figure, (axes,) = canvas.grid(1, 1, {}, 0.8 + 0.115 * gaps.sum())
    figure.set_figwidth(canvas.PAGE)
    causes = {each.segment: each for each in losses.resendings(shown)}
    for each in shown:
        start, top, is_ack = each.direction, row[each.sent_ms], each.name == "ACK"
        is_lost = losses.is_lost(each, sent)
        colour = COLOURS[3] if is_lost else "#bbbbbb" if is_ack else COLOURS[0]
        end = (1 - start, row[each.arrived_ms]) if each.arrived_ms else (0.5, top + _TRIP_GAP / 2)
        look: dict[str, Any] = {
            "color": colour,
            "linewidth": 0.6,
            "linestyle": "--" if is_lost else "-",
        }
        axes.annotate(
            "",
            end,
            (start, top),
            arrowprops={"arrowstyle": "->", "shrinkA": 0, "shrinkB": 0, **look},
        )
        if is_lost:
            axes.plot(*end, marker="x", color=colour, markersize=6)
        if not is_ack:
            text = f"{each.sent_ms:.1f} ms: {each.name}" + ", lost" * is_lost
            if again := causes.get(each):
                text += f", after {again.wait_ms:.0f} ms ({again.cause.removeprefix('the ')})"
            side: dict[str, Any] = {"ha": ("right", "left")[start], "va": "center", "fontsize": 6}
            weight = "bold" if again or is_lost else "normal"
            axes.text(start + (-0.03, 0.03)[start], top, text, fontweight=weight, **side)
    for end_at, name in enumerate(("client", "server")):
        axes.axvline(end_at, color="black", linewidth=0.8)
        axes.text(end_at, -1.2, name, ha="center", va="bottom")
    cut = f"; the first {len(shown)} of {len(wanted)} packets" * (len(shown) < len(wanted))
    axes.set(xlim=(-1.25, 2.25), ylim=(gaps.sum() + 2, -1))
    axes.set_title(canvas.wrapped(f"{title}. Time is not to scale{cut}.", 110), pad=16)
    axes.set_axis_off()
    return figure
