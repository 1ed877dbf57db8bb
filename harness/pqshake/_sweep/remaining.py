"""Which samples are still to be measured."""

import math
from array import array
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pqshake._config.experiment import Experiment
from pqshake_analysis import schema
from pqshake_analysis.results import Results
from pqshake_analysis.statistics import estimate

# A cell is judged again when it has grown by this much.
_GROWTH = 1.05


class Remaining:
    def __init__(self, experiment: Experiment, folder: Path | None = None) -> None:
        self._experiment = experiment
        cells = range(len(experiment.cells))
        # For each cell and sample number.
        self.is_done = np.zeros((len(cells), experiment.samples), dtype=bool)
        self.is_sure = np.zeros(len(cells), dtype=bool)
        self._values = [array("d") for _ in cells]
        self._next_look = [0] * len(cells)
        if folder and (folder / schema.MANIFEST).exists():
            for block in Results(folder)._blocks(["cell", "sample", schema.DEFAULT_METRIC]):
                self.add_columns(*(block[name].to_numpy() for name in block))
            self.judge_all()

    @property
    def is_wanted(self) -> NDArray[np.bool_]:
        return ~self.is_done & ~self.is_sure[:, np.newaxis]

    def add(self, rows: Iterable[Mapping[str, Any]]) -> None:
        """They must come in an order that their outcomes had no part in."""
        for row in rows:
            cell = row["cell"]
            self.is_done[cell, row["sample"]] = True
            if self._experiment.precision:
                time = row.get(schema.DEFAULT_METRIC)
                self._values[cell].append(math.inf if time is None else time)
                if not self.is_sure[cell] and len(self._values[cell]) >= self._next_look[cell]:
                    self._judge(cell)

    def add_columns(
        self, cells: NDArray[np.int64], samples: NDArray[np.int64], times: NDArray[np.float64]
    ) -> None:
        is_planned = samples < self._experiment.samples
        self.is_done[cells[is_planned], samples[is_planned]] = True
        for cell in np.unique(cells) if self._experiment.precision else ():
            self._values[cell].extend(np.nan_to_num(times[cells == cell], nan=math.inf))

    def judge_all(self) -> None:
        """Samples that were in flight when a cell was stopped may have widened its interval."""
        for cell in range(len(self._values)) if self._experiment.precision else ():
            self._judge(cell)

    def _judge(self, cell: int) -> None:
        ordered = np.sort(self._values[cell])
        self._next_look[cell] = math.ceil(len(ordered) * _GROWTH)
        self.is_sure[cell] = all(
            estimate(ordered, percentile, is_sequential=True).is_within(percent / 100)
            for percentile, percent in self._experiment.precision
        )
