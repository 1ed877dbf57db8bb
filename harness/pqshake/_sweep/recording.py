"""Rows on their way to the disk."""

import time
from collections.abc import Iterable
from typing import Self

from pqshake._sweep.samples import Row
from pqshake_analysis.store import SampleWriter

# A block that takes long is stored in parts: often at first, and less so as the run goes on.
_SHORTEST_SECONDS, _LONGEST_SECONDS, _SHARE_OF_RUN = 2, 60, 0.1
# Writing takes a few milliseconds, and memory, for each thousand rows.
_MOST_ROWS = 5000


class Recorder:
    def __init__(self, writer: SampleWriter) -> None:
        self._writer = writer
        self._rows: list[Row] = []
        self._block = 0
        self._started = self._written = time.monotonic()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._write()

    def add(self, rows: Iterable[Row]) -> None:
        for row in rows:
            if self._rows and (row["block"] > self._block or len(self._rows) == _MOST_ROWS):
                self._write()
            self._rows.append(row)
            self._block = max(self._block, row["block"])
        patience = _SHARE_OF_RUN * (self._written - self._started)
        if time.monotonic() - self._written > min(
            max(patience, _SHORTEST_SECONDS), _LONGEST_SECONDS
        ):
            self._write()

    def _write(self) -> None:
        rows, self._rows = self._rows, []
        if rows:
            self._writer.append(rows)
            self._written = time.monotonic()
