"""The workers of a Dask scheduler, each on a machine of its own."""

import json
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from pqshake._console import say, warn
from pqshake._errors import InputError, RunError
from pqshake._sweep import worker
from pqshake._sweep.sweep import Sweep
from pqshake_analysis.conditions import conditions, differences

_PATIENCE_SECONDS, _POLL_SECONDS = 30, 0.5


class DaskWorkers:
    def __init__(self, client: Any, sweep: Sweep) -> None:
        self._client, self._sweep = client, sweep
        self._like = sweep.earlier
        # Whether each worker that has been seen may take part.
        self._is_fit: dict[str, bool] = {}
        self._fit: list[str] = []

    def count(self) -> int:
        """Those alive that are like the first, since a cell must not pool unlike hosts."""
        client, deadline = self._client, time.monotonic() + _PATIENCE_SECONDS
        while True:
            alive = list(client.nthreads())
            if new := [address for address in alive if address not in self._is_fit]:
                arguments = (self._sweep.experiment, self._sweep.options)
                self._admit(client.run(worker.describe, *arguments, workers=new, on_error="return"))
            self._fit = [address for address in alive if self._is_fit.get(address)]
            if self._fit:
                return len(self._fit)
            if time.monotonic() > deadline or alive:
                raise RunError(
                    f"The scheduler at {self._sweep.options.scheduler} has no worker that can take "
                    "part. What was measured is kept; start one with `dask worker`, and run again."
                )
            time.sleep(_POLL_SECONDS)

    def submit(self, share: worker.Share) -> Any:
        arguments = (self._sweep.experiment, self._sweep.options, share)
        return self._client.submit(worker.measure, *arguments, workers=self._fit, pure=False)

    def _admit(self, described: dict[str, Any]) -> None:
        hosts = [host for host in described.values() if isinstance(host, dict)]
        if hosts and not self._like:
            kinds = Counter(json.dumps(conditions(host)) for host in hosts)
            self._like = max(hosts, key=lambda host: kinds[json.dumps(conditions(host))])
        for address, host in described.items():
            is_host = isinstance(host, dict) and self._like
            why_not = differences(self._like or {}, host) if is_host else str(host)
            self._is_fit[address] = not why_not
            if why_not:
                warn(f"The worker {address} is left out: {why_not}")
            else:
                say(f"The worker {address} takes part.")


@contextmanager
def connect(sweep: Sweep) -> Iterator[DaskWorkers]:
    address = sweep.options.scheduler
    try:
        from distributed import Client
    except ImportError:
        raise RunError(
            "--scheduler needs Dask. On each machine, run `make build-cluster` or install the "
            "`cluster` extra."
        ) from None
    try:
        client = Client(address, timeout=10)
    except (OSError, ValueError) as error:
        raise InputError(
            f"--scheduler {address}: {error}. Give the address that `dask scheduler` printed."
        ) from None
    with client:
        yield DaskWorkers(client, sweep)
