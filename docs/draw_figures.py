"""Draws the README's figure from a run of the default experiment."""

import sys
from pathlib import Path

import matplotlib as mpl

import pqshake
from pqshake_analysis import figures

summary = pqshake.load(sys.argv[1]).summary()
with mpl.rc_context(figures.STYLE):
    figure = figures.against_loss(summary, list(summary["label"].unique()))
(Path(__file__).parent / "figures" / "default.svg").write_bytes(figures.to_svg(figure))
