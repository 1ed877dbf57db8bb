"""How fast samples may start.

A handshake is a millisecond of work in a hundred of waiting, so many can overlap. What must not
overlap is their work: starts are spaced by measured cost, to keep the host mostly idle.
"""

import random
from collections.abc import Mapping

from pqshake import _host
from pqshake._config.experiment import Cell, Experiment
from pqshake._config.handshake import Handshake
from pqshake._sweep.rehearsal import Rehearsal
from pqshake_emulation.cores import MOST_CORES

# The share of each core that is put to work. docs/method.md has what it costs in accuracy.
_LOAD = 0.35
_MOST_IN_FLIGHT = 512
_RUNNER_MS = 0.15
_PACKET_MS = 0.01
_SMOOTHING = 0.1


def host_cost_ms(cpu_ms: float, packets: float) -> float:
    return cpu_ms + _RUNNER_MS + _PACKET_MS * packets


class Pacer:
    """With a `concurrency`, that many are kept in flight and nothing is paced."""

    def __init__(
        self,
        experiment: Experiment,
        rehearsals: Mapping[Handshake, Rehearsal],
        concurrency: int | None,
    ) -> None:
        self.most_in_flight = concurrency or _MOST_IN_FLIGHT
        self._is_paced = concurrency is None
        # An endpoint is one thread, so each handshake can use a single core.
        self._cores = min(_host.cores(), len(experiment.handshakes), MOST_CORES)
        self._random = random.Random(experiment.seed)
        self._cost_ms = {}
        for cell in experiment.cells:
            rehearsal = rehearsals[cell.handshake]
            packets = rehearsal.packets(cell.network)
            self._cost_ms[cell.number] = host_cost_ms(rehearsal.cpu_ms, packets)

    def gap_ms(self, cost_ms: float) -> float:
        return cost_ms / (_LOAD * self._cores) if self._is_paced else 0

    def seconds_after(self, cell: Cell) -> float:
        # Evenly spaced starts could fall into step with a round trip, and collide every time.
        return self.gap_ms(self._cost_ms[cell.number]) * self._random.uniform(0.7, 1.3) / 1e3

    def observe(self, cell: Cell, cpu_ms: float, packets: int) -> None:
        error = host_cost_ms(cpu_ms, packets) - self._cost_ms[cell.number]
        self._cost_ms[cell.number] += _SMOOTHING * error
