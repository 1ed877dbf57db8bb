"""Draws the manual's figures from runs of the shipped experiments, in the folder that is named."""

import sys
from pathlib import Path

import matplotlib as mpl

import pqshake
from pqshake_analysis import figures

runs = Path(sys.argv[1])
default = pqshake.load(runs / "default").summary()
kemtls = pqshake.load(runs / "kemtls").summary("response_ms")
kemtls["label"] = kemtls["protocol"]
with mpl.rc_context(figures.STYLE):
    for name, summary, panels in (("default", default, "rtt_ms"), ("kemtls", kemtls, "kex")):
        figure = figures.against_loss(summary, list(summary["label"].unique()), panels)
        (Path(__file__).parent / "figures" / f"{name}.svg").write_bytes(figures.to_svg(figure))
