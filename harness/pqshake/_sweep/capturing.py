"""Which samples keep their packets."""

import heapq
import json
import math
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pqshake import _host
from pqshake._sweep.remaining import Remaining
from pqshake_analysis import captures, schema
from pqshake_analysis.store import write_text

_SLOWEST = 3


class Keeper:
    def __init__(self, folder: Path, choice: str, remaining: Remaining) -> None:
        self._folder, self._keeps_all = folder, choice == "all"
        # For each cell, the time and the number of each sample that is kept, the quickest first.
        self._kept: defaultdict[int, list[tuple[float, int]]] = defaultdict(list)
        _host.make_folder(folder / schema.CAPTURES)
        for (cell, sample), path in captures.files(folder).items():
            if sample < remaining.is_done.shape[1] and not remaining.is_done[cell, sample]:
                # Its sample was never stored, and will be measured again.
                path.unlink()
            elif not self._keeps_all:
                heapq.heappush(self._kept[cell], (_slowness(captures.read(path)), sample))

    def wants(self, row: Mapping[str, Any]) -> bool:
        kept = self._kept[row["cell"]]
        return self._keeps_all or len(kept) < _SLOWEST or _slowness(row) > kept[0][0]

    def keep(self, capture: Mapping[str, Any]) -> None:
        cell, sample = capture["cell"], capture["sample"]
        write_text(captures.file_of(self._folder, cell, sample), json.dumps(capture))
        if self._keeps_all:
            return
        if len(kept := self._kept[cell]) < _SLOWEST:
            heapq.heappush(kept, (_slowness(capture), sample))
        else:
            _, displaced = heapq.heappushpop(kept, (_slowness(capture), sample))
            captures.file_of(self._folder, cell, displaced).unlink(missing_ok=True)


def _slowness(sample: Mapping[str, Any]) -> float:
    return sample.get(schema.DEFAULT_METRIC) or math.inf
