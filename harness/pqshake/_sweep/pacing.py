"""When each sample starts.

A handshake is a millisecond of work in a hundred of waiting, so many can overlap. What must not
overlap is their work. Starts are spaced by their measured cost, and fitted into a timetable.
"""

import math
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from pqshake._config.experiment import Experiment
from pqshake._config.handshake import Handshake
from pqshake._sweep.endpoints import slow_ones
from pqshake._sweep.footprint import SLOT_SECONDS, Tracker
from pqshake._sweep.load import MOST_IN_FLIGHT, Governor, budget_ms, cores_for, host_cost_ms
from pqshake._sweep.plan import Task
from pqshake._sweep.rehearsal import Rehearsal
from pqshake._sweep.samples import Attempt
from pqshake._sweep.timetable import Timetable

# Orders leave this far ahead, so that it does not matter when the runner gets a core.
_LEAD_SECONDS, HORIZON_SECONDS = 0.005, 0.05
_SMOOTHING = 0.1


@dataclass
class _Profile:
    cost_ms: float
    least_cost_ms: float
    tracker: Tracker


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
        self._governor = Governor()
        self._cores = cores_for(experiment)
        self.slow = slow_ones(rehearsals) if self.is_paced else set()
        self._phase = (0, False)
        self._next_start = self._booked_until = time.monotonic()
        self._timetable = Timetable(self._cores, self._next_start)
        numbers = {handshake: number for number, handshake in enumerate(experiment.handshakes)}
        # Alone and without delay, an exchange takes as long as the host works on it, in the kernel
        # too. That is more than the endpoints' CPU time shows.
        alone_ms: dict[Handshake, float] = {}
        for row in warm_up:
            if row.get("response_ms") and self.is_paced:
                handshake = experiment.cells[row["cell"]].handshake
                alone_ms[handshake] = min(row["response_ms"], alone_ms.get(handshake, math.inf))
        self._profiles, trackers = [], {}
        for cell in experiment.cells:
            rehearsal, client = rehearsals[cell.handshake], 2 * numbers[cell.handshake]
            cost_ms = host_cost_ms(rehearsal.cpu_ms, rehearsal.packets(cell.network))
            # Cells that differ only in their loss keep the same times until they lose a packet.
            if (key := (client, replace(cell.network, loss_pct=0))) not in trackers:
                trackers[key] = Tracker(client, rehearsal.cpu_ms, cell.network.rtt_ms)
            least_ms = alone_ms.get(cell.handshake, 0)
            self._profiles.append(_Profile(cost_ms, least_ms, trackers[key]))

    def earliest(self, now: float) -> float:
        return max(self._next_start, now + _LEAD_SECONDS)

    def book(self, task: Task, earliest: float) -> float:
        profile, load = self._profiles[task.cell.number], self._governor.load
        if self.slow and (phase := (task.block, task.cell.handshake in self.slow)) > self._phase:
            # The quick handshakes and the slow ones let each other finish.
            self._phase, earliest = phase, max(earliest, self._booked_until)
        footprint = profile.tracker.footprint
        start = self._timetable.book(footprint, earliest)
        self._booked_until = max(self._booked_until, start + footprint.length * SLOT_SECONDS)
        gap = max(profile.cost_ms, profile.least_cost_ms) / (load * self._cores) / 1e3
        # Later samples may fill the holes before this one, unless the timetable is full.
        self._next_start = max(earliest + gap, start - HORIZON_SECONDS)
        return start

    def observe(self, attempt: Attempt, row: Mapping[str, Any]) -> None:
        if not self.is_paced or row["status"] != "ok" or attempt.client is None:
            return
        cell, cpu_ms = attempt.task.cell, row["client_cpu_ms"]
        profile = self._profiles[cell.number]
        if attempt.server is None:
            # nginx gives no account, so its rehearsal's cost stands, and the client judges alone.
            is_over = row["disturbance_ms"] > budget_ms(profile.cost_ms, cell.handshake)
            self._governor.note(is_over_budget=is_over)
            return
        cpu_ms += row["server_cpu_ms"]
        profile.cost_ms += _SMOOTHING * (host_cost_ms(cpu_ms, row["packets"]) - profile.cost_ms)
        if row["retransmits"]:
            return
        is_over = row["disturbance_ms"] > budget_ms(cpu_ms, cell.handshake)
        self._governor.note(is_over_budget=is_over)
        profile.tracker.add(attempt.started, attempt.client, attempt.server, is_disturbed=is_over)
