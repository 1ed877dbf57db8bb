"""A sweep that Dask's workers share. Only this process writes the run's folder."""

import json
import math
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from pqshake import _host
from pqshake._console import say, warn
from pqshake._errors import InputError, RunError
from pqshake._sweep import folder, worker
from pqshake._sweep.manifest import merge
from pqshake._sweep.progress import Progress
from pqshake._sweep.sweep import Sweep
from pqshake_analysis import schema
from pqshake_analysis.store import SampleWriter, write_manifest

# Each share builds and calibrates a network and waits for its slowest sample, so few are better.
# But a lost worker's share is measured again, and the last one keeps the other workers waiting.
_SHARES_PER_WORKER, _MOST_SAMPLES_PER_SHARE = 3, 100_000
_PATIENCE_SECONDS, _POLL_SECONDS = 30, 0.5


class Cluster:
    def __init__(self, sweep: Sweep, address: str) -> None:
        self._sweep = sweep
        self._address = address
        self._manifest = sweep.earlier
        self._like = sweep.earlier
        # Whether each worker that has been seen may take part.
        self._is_fit: dict[str, bool] = {}
        self._dead: dict[str, str] = {}

    def measure(self) -> dict[str, str]:
        """Returns the labels of the handshakes whose endpoints died, and how."""
        sweep = self._sweep
        # Plug-ins are hashed here, so that the workers can compare theirs.
        sweep.experiment.algorithms()
        running: dict[Any, worker.Share] = {}
        with (
            _connect(self._address) as client,
            Progress(int(sweep.remaining.is_wanted.sum())) as progress,
        ):
            finished = 0
            try:
                while True:
                    workers = self._fit_workers(client)
                    while len(running) < len(workers) and (
                        share := self._next_share(running, len(workers))
                    ):
                        arguments = (sweep.experiment, sweep.options, share)
                        running[
                            client.submit(worker.measure, *arguments, workers=workers, pure=False)
                        ] = share
                    if not running:
                        return self._dead
                    time.sleep(_POLL_SECONDS)
                    for future in [future for future in running if future.done()]:
                        del running[future]
                        finished += self._store(_result(future))
                    progress.update(finished)
            except KeyboardInterrupt:
                sweep.was_interrupted = True
                if self._manifest is None:
                    raise
                return self._dead

    def _fit_workers(self, client: Any) -> list[str]:
        """Those alive that are like the first, since a cell must not pool unlike hosts."""
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while True:
            alive = list(client.nthreads())
            if new := [address for address in alive if address not in self._is_fit]:
                arguments = (self._sweep.experiment, self._sweep.options)
                self._admit(client.run(worker.describe, *arguments, workers=new, on_error="return"))
            if fit := [address for address in alive if self._is_fit.get(address)]:
                return fit
            if time.monotonic() > deadline or alive:
                raise RunError(
                    f"The scheduler at {self._address} has no worker that can take part. What was "
                    "measured is kept; start one with `dask worker`, and run again."
                )
            time.sleep(_POLL_SECONDS)

    def _admit(self, described: dict[str, Any]) -> None:
        hosts = [host for host in described.values() if isinstance(host, dict)]
        if hosts and not self._like:
            kinds = Counter(json.dumps(folder.conditions(host)) for host in hosts)
            self._like = max(hosts, key=lambda host: kinds[json.dumps(folder.conditions(host))])
        for address, host in described.items():
            is_host = isinstance(host, dict) and self._like
            why_not = folder.differences(self._like or {}, host) if is_host else str(host)
            self._is_fit[address] = not why_not
            if why_not:
                warn(f"The worker {address} is left out: {why_not}")
            else:
                say(f"The worker {address} takes part.")

    def _next_share(self, running: dict[Any, worker.Share], workers: int) -> worker.Share | None:
        experiment, is_wanted = self._sweep.experiment, self._sweep.remaining.is_wanted
        is_wanted[[cell.number for cell in experiment.cells if cell.label in self._dead]] = False
        for share in running.values():
            is_wanted[:, share.first_sample : share.first_sample + share.is_wanted.shape[1]] = False
        if not is_wanted.any():
            return None
        depth = min(
            math.ceil(experiment.samples / (_SHARES_PER_WORKER * workers)),
            math.ceil(_MOST_SAMPLES_PER_SHARE / len(experiment.cells)),
        )
        first = int(np.argmax(is_wanted.any(axis=0)))
        return worker.Share(first, is_wanted[:, first : first + depth].copy())

    def _store(self, outcome: worker.Outcome) -> int:
        sweep, samples = self._sweep, outcome.samples
        if self._manifest:
            folder.check_same_conditions(sweep.folder, self._manifest, outcome.manifest)
        self._manifest = merge(self._manifest, outcome.manifest)
        self._dead |= outcome.dead
        columns = ("cell", "sample", schema.DEFAULT_METRIC)
        sweep.remaining.add_columns(*(samples[name].to_numpy() for name in columns))
        sweep.remaining.judge_all()
        self._manifest["sure"] = np.flatnonzero(sweep.remaining.is_sure).tolist()
        write_manifest(sweep.folder, self._manifest)
        _host.make_folder(sweep.folder / schema.SAMPLES)
        SampleWriter(sweep.folder, self._manifest["cells"]).append_table(samples)
        return len(samples)


@contextmanager
def _connect(address: str) -> Iterator[Any]:
    try:
        from distributed import Client
    except ImportError:
        raise RunError(
            "--scheduler needs Dask. Run `make build-cluster` on each machine."
        ) from None
    try:
        client = Client(address, timeout=10)
    except (OSError, ValueError) as error:
        raise InputError(
            f"--scheduler {address}: {error}. Give the address that `dask scheduler` printed."
        ) from None
    with client:
        yield client


def _result(future: Any) -> worker.Outcome:
    try:
        outcome: worker.Outcome = future.result()
    except Exception as error:
        raise RunError(f"A worker failed: {error!s} What was measured is kept.") from None
    return outcome
