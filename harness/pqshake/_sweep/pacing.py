"""When each sample starts.

A handshake is a millisecond of work in a hundred of waiting, so many can overlap. What must not
overlap is their work. Starts are spaced by measured cost and fitted into a timetable, and the load
falls whenever samples are disturbed beyond their budget.
"""

import math
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pqshake import _host
from pqshake._config.experiment import Cell, Experiment
from pqshake._config.handshake import Handshake
from pqshake._sweep.rehearsal import Rehearsal
from pqshake._sweep.timetable import Span, Timetable
from pqshake_analysis.cautions import DISTURBANCE_MS_PER_PAGE_BYTE

# The share of the cores that is put to work.
_LOWEST_LOAD, USUAL_LOAD, _HIGHEST_LOAD = 0.15, 0.4, 0.6
MOST_IN_FLIGHT = 4096
# The link and the runner are one thread each, and could not keep more cores at work.
_MOST_CORES = 8
# Orders leave this far ahead, so that it does not matter when the runner gets a core.
_LEAD_SECONDS, HORIZON_SECONDS = 0.005, 0.03
_RUNNER_MS = 0.15
_PACKET_MS = 0.01
_SMOOTHING = 0.1
# Making the socket and the session, which comes just before the clock starts.
_OPENING_MS = 0.1
_SAMPLES_PER_VERDICT, _TOLERATED_SHARE = 200, 0.2
_CLIMB, _STEP_UP, _STEP_DOWN = 1.3, 1.02, 0.96


def host_cost_ms(cpu_ms: float, packets: float) -> float:
    return cpu_ms + _RUNNER_MS + _PACKET_MS * packets


def cores_for(experiment: Experiment) -> int:
    """An endpoint is one thread."""
    return min(_host.cores(), 2 * len(experiment.handshakes), _MOST_CORES)


@dataclass
class _Profile:
    cost_ms: float
    least_cost_ms: float
    spans: Sequence[Span]
    is_measured: bool = False


class Pacer:
    """With a `concurrency`, that many are kept in flight and nothing is paced."""

    def __init__(
        self,
        experiment: Experiment,
        rehearsals: Mapping[Handshake, Rehearsal],
        concurrency: int | None,
        warm_up: Iterable[Mapping[str, Any]] = (),
    ) -> None:
        self.most_in_flight = concurrency or MOST_IN_FLIGHT
        self.is_paced = concurrency is None
        self.load = _LOWEST_LOAD
        self._is_climbing = True
        self._cores = cores_for(experiment)
        self._next_start = time.monotonic()
        self._timetable = Timetable(self._cores, self._next_start)
        self._judged = self._over_budget = 0
        numbers = {handshake: number for number, handshake in enumerate(experiment.handshakes)}
        # Alone and without delay, an exchange takes as long as the host works on it, in the kernel
        # too. That is more than the endpoints' CPU time shows.
        alone_ms: dict[Handshake, float] = {}
        for row in warm_up:
            if row.get("response_ms") and self.is_paced:
                handshake = experiment.cells[row["cell"]].handshake
                alone_ms[handshake] = min(row["response_ms"], alone_ms.get(handshake, math.inf))
        self._profiles = []
        for cell in experiment.cells:
            rehearsal, client = rehearsals[cell.handshake], 2 * numbers[cell.handshake]
            cost_ms = host_cost_ms(rehearsal.cpu_ms, rehearsal.packets(cell.network))
            # Until a sample shows the cell's turns, its work is kept in one piece.
            guess = [Span(client, 0, rehearsal.cpu_ms + _OPENING_MS)]
            self._profiles.append(_Profile(cost_ms, alone_ms.get(cell.handshake, 0), guess))

    def earliest(self, now: float) -> float:
        return max(self._next_start, now + _LEAD_SECONDS)

    def book(self, cell: Cell, earliest: float) -> float:
        profile = self._profiles[cell.number]
        start = self._timetable.book(profile.spans, earliest)
        gap = max(profile.cost_ms, profile.least_cost_ms) / (self.load * self._cores) / 1e3
        # Later samples may fill the holes before this one, unless the timetable is full.
        self._next_start = max(earliest + gap, start - HORIZON_SECONDS)
        return start

    def observe(self, cell: Cell, row: Mapping[str, Any]) -> None:
        if not self.is_paced or row["status"] != "ok":
            return
        profile, cpu_ms = self._profiles[cell.number], row["client_cpu_ms"]
        if "packets" not in row:
            # nginx gives no account, so its rehearsal's cost stands, and the client judges alone.
            self._govern(row["disturbance_ms"] > _budget_ms(profile.cost_ms, cell))
            return
        cpu_ms += row["server_cpu_ms"]
        profile.cost_ms += _SMOOTHING * (host_cost_ms(cpu_ms, row["packets"]) - profile.cost_ms)
        if row["retransmits"]:
            return
        is_over = row["disturbance_ms"] > _budget_ms(cpu_ms, cell)
        self._govern(is_over)
        if not is_over or not profile.is_measured:
            self._learn(profile, _spans(row, cell, profile.spans[0].process))

    def _govern(self, is_over: bool) -> None:
        self._judged += 1
        self._over_budget += is_over
        if self._judged == _SAMPLES_PER_VERDICT:
            is_calm = self._over_budget <= _TOLERATED_SHARE * self._judged
            self._is_climbing &= is_calm and self.load < USUAL_LOAD
            self.load *= _CLIMB if self._is_climbing else _STEP_UP if is_calm else _STEP_DOWN
            self.load = min(max(self.load, _LOWEST_LOAD), _HIGHEST_LOAD)
            self._judged = self._over_budget = 0

    @staticmethod
    def _learn(profile: _Profile, spans: list[Span]) -> None:
        if profile.is_measured and len(spans) == len(profile.spans):
            spans = [
                Span(
                    old.process,
                    old.start_ms + _SMOOTHING * (new.start_ms - old.start_ms),
                    old.length_ms + _SMOOTHING * (new.length_ms - old.length_ms),
                )
                for old, new in zip(profile.spans, spans, strict=True)
            ]
        profile.spans, profile.is_measured = spans, True


def _budget_ms(cpu_ms: float, cell: Cell) -> float:
    """The disturbance that a sample may have. A cheap handshake is looked at more closely."""
    page_ms = cell.handshake.response_bytes * DISTURBANCE_MS_PER_PAGE_BYTE
    return min(0.4 + cpu_ms / 2, 1 + cpu_ms / 10) + page_ms


def _spans(row: Mapping[str, Any], cell: Cell, client: int) -> list[Span]:
    """Each turn that sent a flight, in a sample that lost nothing, on the client's clock."""
    sent, received = row["flights_sent_ms"], [row["connect_ms"], *row["flights_received_ms"]]
    server_origin = sent[0] + cell.network.rtt_ms / 2
    spans = [Span(client, 0, _OPENING_MS)]
    for turn, (start, end) in enumerate(zip(received, sent, strict=True)):
        if start is not None and end is not None:
            offset = _OPENING_MS + server_origin * (turn % 2)
            spans.append(Span(client + turn % 2, offset + start, end - start))
    return spans
