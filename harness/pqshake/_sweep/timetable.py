"""Who computes when.

Without loss, a handshake computes at fixed times after its start. So each is started when all of
those times still have a core free, and then handshakes in flight together seldom meet.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

_SLOT_SECONDS = 1e-4
_WINDOW_SLOTS = 256
_FORGET_SLOTS = 2048


class Span(NamedTuple):
    """One stretch of work, counted from the sample's start."""

    process: int
    start_ms: float
    length_ms: float


class Timetable:
    """Sets of slots are integers, with a bit for each slot."""

    def __init__(self, cores: int, now: float) -> None:
        self._origin = now
        # The slots in which more than 0, 1, ... cores are taken.
        self._taken = [0] * cores
        self._by_process: defaultdict[int, int] = defaultdict(int)

    def book(self, spans: Sequence[Span], earliest: float) -> float:
        """The first start at which the spans fit. `earliest` must never go back."""
        first = self._slot_of(earliest)
        slots = [
            (
                process,
                int(start_ms / 1e3 / _SLOT_SECONDS),
                math.ceil(length_ms / 1e3 / _SLOT_SECONDS),
            )
            for process, start_ms, length_ms in spans
        ]
        while not (free := ~self._blocked_starts(slots, first) & _ones(_WINDOW_SLOTS)):
            first += _WINDOW_SLOTS
        first += (free & -free).bit_length() - 1
        for process, offset, length in slots:
            added = _ones(length) << (first + offset)
            self._by_process[process] |= added
            for level, taken in enumerate(self._taken):
                self._taken[level], added = taken | added, taken & added
        return self._origin + first * _SLOT_SECONDS

    def _slot_of(self, time: float) -> int:
        slot = max(0, math.ceil((time - self._origin) / _SLOT_SECONDS))
        if slot < _FORGET_SLOTS:
            return slot
        self._origin += slot * _SLOT_SECONDS
        self._taken = [taken >> slot for taken in self._taken]
        for process in self._by_process:
            self._by_process[process] >>= slot
        return 0

    def _blocked_starts(self, slots: Sequence[tuple[int, int, int]], first: int) -> int:
        blocked = 0
        for process, offset, length in slots:
            busy = (self._taken[-1] | self._by_process[process]) >> (first + offset)
            busy &= _ones(_WINDOW_SLOTS + length)
            # A start is blocked if any of the `length` slots from it is busy.
            covered = 1
            while covered < length:
                step = min(covered, length - covered)
                busy |= busy >> step
                covered += step
            blocked |= busy
        return blocked


def _ones(count: int) -> int:
    return (1 << count) - 1
