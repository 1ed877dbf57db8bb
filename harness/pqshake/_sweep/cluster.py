"""A sweep that several workers share. Only this process writes the run's folder."""

import math
import time
from typing import Any

import numpy as np

from pqshake import _host
from pqshake._errors import RunError
from pqshake._sweep import dask_workers, folder, local_workers, worker
from pqshake._sweep.capturing import Keeper
from pqshake._sweep.manifest import merge
from pqshake._sweep.progress import Progress
from pqshake._sweep.sweep import Sweep
from pqshake_analysis import schema
from pqshake_analysis.store import SampleWriter, write_manifest

# Each share builds and calibrates a network and waits for its slowest sample, so few are better.
# But a lost worker's share is measured again, and the last one keeps the other workers waiting.
_SHARES_PER_WORKER, _MOST_SAMPLES_PER_SHARE = 3, 100_000
_POLL_SECONDS = 0.5


class Cluster:
    def __init__(self, sweep: Sweep) -> None:
        self._sweep = sweep
        self._manifest = sweep.earlier
        self._keeper: Keeper | None = None
        self._dead: dict[str, str] = {}

    def measure(self) -> dict[str, str]:
        """Returns the labels of the handshakes whose endpoints died, and how."""
        sweep = self._sweep
        # Plug-ins are hashed here, so that the workers can compare theirs.
        sweep.experiment.algorithms()
        running: dict[Any, worker.Share] = {}
        with (
            (
                dask_workers.connect(sweep)
                if sweep.options.scheduler
                else local_workers.start(sweep)
            ) as workers,
            Progress(int(sweep.remaining.is_wanted.sum())) as progress,
        ):
            finished = 0
            try:
                while True:
                    count = workers.count()
                    while len(running) < count and (share := self._next_share(running, count)):
                        running[workers.submit(share)] = share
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
        for capture in outcome.captures:
            self._keeper = self._keeper or Keeper(
                sweep.folder, sweep.experiment.capture, sweep.remaining
            )
            if self._keeper.wants(capture):
                self._keeper.keep(capture)
        return len(samples)


def _result(future: Any) -> worker.Outcome:
    try:
        outcome: worker.Outcome = future.result()
    except Exception as error:
        raise RunError(f"A worker failed: {error!s} What was measured is kept.") from None
    return outcome
