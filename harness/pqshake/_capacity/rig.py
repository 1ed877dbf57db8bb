"""One cell's servers and clients, on cores of their own, under one load at a time."""

import os
import random
import time
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pqshake import _native
from pqshake._config.experiment import Cell, Experiment
from pqshake._sweep.endpoints import EVERY_ADDRESS, FIRST_PORT, start_program, start_server
from pqshake_emulation.testbed import Testbed

_LEAD_SECONDS = 0.1


@dataclass(frozen=True)
class Step:
    # A row for each, the warm-up's too. Times count from the start of the window.
    transactions: pd.DataFrame
    # Of the window: the servers' mean CPU time, and the time in which the busiest process on the
    # clients' side had work to do.
    server_share: float
    client_share: float


class Rig:
    def __init__(
        self,
        resources: ExitStack,
        testbed: Testbed,
        experiment: Experiment,
        cell: Cell,
        cores: tuple[Sequence[int], Sequence[int]],
    ) -> None:
        """`cores` are the server's, and the clients'."""
        self._testbed, spaces, handshake = testbed, testbed.spaces, cell.handshake
        self._random = random.Random(f"{experiment.seed}/{cell.number}")
        self._warm_up_seconds = max(1, 6 * cell.network.rtt_ms / 1e3)
        lane, port = testbed.acquire(cell.network), FIRST_PORT + cell.number
        resources.callback(testbed.release, lane)
        timeout_ns = round(experiment.timeout_ms * 1e6)
        self._order = {"from": lane.client, "to": lane.server, "timeout_ns": timeout_ns}
        address = EVERY_ADDRESS[cell.network.ip]
        listening = {"addresses": [address], "clients": "anyone", "shares_port": True}
        self.servers = [
            start_server(resources, spaces.server, handshake, port, listening, earlier)
            for earlier in range(len(cores[0]))
        ]
        for server, core in zip(self.servers, cores[0], strict=True):
            os.sched_setaffinity(server.pid, {core})
        settings = _native.settings(handshake) | {"port": port}
        self._clients = [
            start_program(resources, spaces.client, "load", settings) for _ in cores[1]
        ]
        testbed.link.expect([cell.network])
        for client in self._clients:
            client.ask(self._order | {"starts_ns": [1], "is_first": True})

    def closed_loop(self, clients: int, seconds: float) -> Step:
        """Each client starts again as soon as it is served. They join over half the warm-up."""
        starts = [self._random.random() * self._warm_up_seconds / 2 for _ in range(clients)]
        return self._apply(starts, seconds, repeats=True)

    def open_loop(self, rate: float, seconds: float) -> Step:
        """Poisson arrivals, on a timetable that a slow server cannot change."""
        starts = [0.0]
        while starts[-1] < self._warm_up_seconds + seconds:
            starts.append(starts[-1] + self._random.expovariate(rate))
        return self._apply(starts[:-1], seconds, repeats=False)

    def _apply(self, starts: Sequence[float], seconds: float, *, repeats: bool) -> Step:
        origin = time.monotonic() + _LEAD_SECONDS
        opens = origin + self._warm_up_seconds
        until = round((opens + seconds) * 1e9) if repeats else None
        for index, client in enumerate(self._clients):
            own = [round((origin + start) * 1e9) for start in starts[index :: len(self._clients)]]
            client.send(self._order | {"starts_ns": own, "repeat_until_ns": until})
        before, after = self._usage_at(opens), self._usage_at(opens + seconds)
        running, waiting = (after - before).T / seconds / 1e9
        rows = [row for client in self._clients for row in client.answer()]
        for server in self.servers:
            server.check_alive()
        self._testbed.audit()
        transactions = pd.DataFrame(rows)
        for name in ("due", "started", "ended"):
            transactions[f"{name}_ms"] = transactions.pop(f"{name}_ns") / 1e6 - opens * 1e3
        count = len(self.servers)
        return Step(transactions, running[:count].mean(), (running + waiting)[count:].max())

    def _usage_at(self, moment: float) -> NDArray[np.int64]:
        """For each process, the nanoseconds that it has run, and has waited for a core."""
        time.sleep(max(moment - time.monotonic(), 0))
        pids = [*(each.pid for each in self.servers + self._clients), *self._testbed.link.pids]
        rows = [Path(f"/proc/{pid}/schedstat").read_text().split()[:2] for pid in pids]
        return np.array(rows, dtype=np.int64)
