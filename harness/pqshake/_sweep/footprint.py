"""When a handshake is at work after its start, as some of its samples show."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

SLOT_SECONDS = 1e-4
# A slot that is rarely used was only a stalled sample's, or is blurred by jitter.
_RARELY, _MOSTLY = 0.1, 0.5
# Before a client's clock starts it makes a socket and a session, and afterwards it frees them.
_OPENING_SECONDS, _CLOSING_SECONDS = 0.0001, 0.00015
_MOST_SAMPLES = 32


class Stretch(NamedTuple):
    process: int
    start_seconds: float
    end_seconds: float


class Claim(NamedTuple):
    """Slots in which a process can do nothing else."""

    process: int
    first: int
    length: int


@dataclass(frozen=True)
class Footprint:
    length: int
    slots: NDArray[np.intp]
    # How many cores are at work in each of those slots, on average.
    cores: NDArray[np.float32]
    claims: Sequence[Claim]

    @classmethod
    def of(cls, samples: Sequence[Sequence[Stretch]]) -> Self:
        stretches = [stretch for sample in samples for stretch in sample]
        length = math.ceil(max(stretch.end_seconds for stretch in stretches) / SLOT_SECONDS) + 1
        use = {stretch.process: np.zeros(length, np.float32) for stretch in stretches}
        for process, start, end in stretches:
            first, last = max(start, 0) / SLOT_SECONDS, max(end, 0) / SLOT_SECONDS
            slots = use[process][int(first) : int(last) + 1]
            slots += 1
            slots[0] -= first % 1
            slots[-1] -= 1 - last % 1
        claims = []
        for process, slots in use.items():
            edges = np.diff(slots >= _MOSTLY * len(samples), prepend=False, append=False)
            runs = np.flatnonzero(edges).reshape(-1, 2).tolist()
            claims += [Claim(process, first, end - first) for first, end in runs]
        cores = np.sum(list(use.values()), axis=0) / np.float32(len(samples))
        used = np.flatnonzero(cores >= _RARELY)
        return cls(length, used, cores[used], claims)


class Tracker:
    """The footprint of one handshake on one network, which follows the host's changing speed."""

    def __init__(self, client: int, cpu_ms: float) -> None:
        """The server's process has the number after the client's."""
        self._client = client
        self._samples: list[list[Stretch]] = []
        self.samples_used = 0
        # Until a sample shows its turns, its work is kept in one piece.
        self.footprint = Footprint.of([[Stretch(client, 0, _OPENING_SECONDS + cpu_ms / 1e3)]])

    def add(self, started: float, client: Mapping[str, Any], server: Mapping[str, Any]) -> None:
        """The two ends' accounts of a sample that lost nothing."""
        own, served = (
            [
                Stretch(process, start / 1e9 - started, end / 1e9 - started)
                for start, end in account["stretches_ns"]
            ]
            for process, account in enumerate((client, server), self._client)
        )
        own[0] = own[0]._replace(start_seconds=own[0].start_seconds - _OPENING_SECONDS)
        own[-1] = own[-1]._replace(end_seconds=own[-1].end_seconds + _CLOSING_SECONDS)
        self._samples.append(own + served)
        if len(self._samples) > min(self.samples_used, _MOST_SAMPLES):
            self.footprint = Footprint.of(self._samples)
            self.samples_used += len(self._samples)
            self._samples.clear()
