"""The order of the samples, the lanes that they need, and how long they should take."""

import math
import random
from collections import Counter
from collections.abc import Container, Iterator, Mapping
from dataclasses import dataclass
from itertools import product

from pqshake import _host
from pqshake._config.experiment import Cell, Experiment
from pqshake._config.handshake import Handshake
from pqshake._sweep.load import MOST_IN_FLIGHT, USUAL_LOAD, cores_for, host_cost_ms
from pqshake._sweep.rehearsal import Rehearsal
from pqshake._sweep.remaining import Remaining
from pqshake_emulation.shape import DOWN, Shape

_SAMPLES_PER_BLOCK = 5000
_LANES_PER_NETWORK = 1024
_LANES_IN_ALL = 4096
_LEAST_LANES = 4
_SPARE_FILES, _FILES_PER_HANDSHAKE = 64, 8
_SETUP_SECONDS = 5
# A core that has just been idle is slower than one in a rehearsal.
_COLD_CORE_FACTOR = 1.3


@dataclass(frozen=True)
class Task:
    cell: Cell
    sample: int
    block: int
    # The full handshake that fetches a ticket.
    is_first: bool = False


def tasks(
    experiment: Experiment, remaining: Remaining, slow: Container[Handshake] = ()
) -> Iterator[Task]:
    """Every block holds every cell, shuffled, so a drift of the host touches them all alike.

    The slow handshakes come last in it. They give way to the others, and would pay for that.
    """
    depth = math.ceil(_SAMPLES_PER_BLOCK / len(experiment.cells))
    groups = [
        [cell for cell in experiment.cells if (cell.handshake in slow) == is_slow]
        for is_slow in (False, True)
    ]
    for block, first in enumerate(range(0, experiment.samples, depth)):
        if remaining.is_done[~remaining.is_sure, first : first + depth].all():
            continue
        shuffler = random.Random(f"{experiment.seed}/{block}")
        for cells, sample in product(groups, range(first, min(first + depth, experiment.samples))):
            for cell in shuffler.sample(cells, len(cells)):
                if not (remaining.is_done[cell.number, sample] or remaining.is_sure[cell.number]):
                    yield Task(cell, sample, block)


def lanes(experiment: Experiment, concurrency: int | None) -> dict[Shape, int]:
    cells = Counter(cell.network for cell in experiment.cells)
    # A lane drains for about as long as it was used.
    wanted = 2 * concurrency + 2 if concurrency else _LANES_PER_NETWORK
    # The runner has some files open for each handshake, and an endpoint one for each lane.
    needed = _SPARE_FILES + max(
        _FILES_PER_HANDSHAKE * len(experiment.handshakes), _LEAST_LANES * len(cells)
    )
    in_all = min(_LANES_IN_ALL, _host.allow_open_files(needed) - _SPARE_FILES)
    most = min(wanted, max(_LEAST_LANES, in_all // len(cells)))
    return {network: min(most, count * experiment.samples) for network, count in cells.items()}


def estimate_seconds(
    experiment: Experiment,
    rehearsals: Mapping[Handshake, Rehearsal],
    missing: Mapping[int, int],
    concurrency: int | None,
) -> float:
    """Rough. The run is bound by its pace, by its lanes, or by its concurrency."""
    paced_ms = longest_ms = 0.0
    occupied_ms: dict[Shape, float] = dict.fromkeys((cell.network for cell in experiment.cells), 0)
    for cell in experiment.cells:
        rehearsal, count = rehearsals[cell.handshake], missing[cell.number]
        cost_ms = host_cost_ms(
            _COLD_CORE_FACTOR * rehearsal.cpu_ms, rehearsal.packets(cell.network)
        )
        paced_ms += count * cost_ms / (cores_for(experiment) * (1 if concurrency else USUAL_LOAD))
        mean_ms, worst_ms = _durations_ms(cell.network, rehearsal, count, experiment.timeout_ms)
        occupied_ms[cell.network] += count * mean_ms
        longest_ms = max(longest_ms, worst_ms)
    pools = lanes(experiment, concurrency)
    bounds = [paced_ms, sum(occupied_ms.values()) / (concurrency or MOST_IN_FLIGHT)]
    bounds += [total / pools[network] for network, total in occupied_ms.items()]
    return _SETUP_SECONDS + (max(bounds) + longest_ms) / 1e3


def _durations_ms(
    network: Shape, rehearsal: Rehearsal, count: int, timeout_ms: float
) -> tuple[float, float]:
    """The mean of one exchange, and the slowest that is likely among `count`."""
    # A page doubles the window in each round trip.
    doublings = math.log2(1 + rehearsal.total_bytes / network.initcwnd / network.mtu)
    clean = (max(rehearsal.sizes(network)["round_trips"] or 2, 1 + doublings) + 1) * network.rtt_ms
    clean += rehearsal.cpu_ms + network.transmission_ms(DOWN, rehearsal.total_bytes)
    # An opening that fails waits 1 s, then 2, then 4. Most other losses cost a few round trips.
    retry = 1 - (1 - network.loss) ** 2
    waits = [(1000 * 2**n, retry ** (n + 1)) for n in range(12)]
    mean = clean + sum(wait * chance for wait, chance in waits if wait < timeout_ms + 1000)
    mean += rehearsal.packets(network) * network.loss * (100 + network.rtt_ms)
    worst = mean + sum(wait for wait, chance in waits if chance * count > 0.1)
    return min(mean, timeout_ms), min(worst, timeout_ms)
