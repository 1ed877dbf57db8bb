"""Processes that divide a large host's cores, since a run's link and runner are a thread each."""

import multiprocessing
import os
import threading
from collections.abc import Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from pqshake._console import console
from pqshake._errors import InputError
from pqshake._sweep import worker
from pqshake._sweep.sweep import Sweep
from pqshake_emulation.cores import physical


@dataclass(frozen=True)
class LocalWorkers:
    pool: ProcessPoolExecutor
    sweep: Sweep

    def count(self) -> int:
        return self.sweep.options.workers

    def submit(self, share: worker.Share) -> Future[worker.Outcome]:
        return self.pool.submit(worker.measure, self.sweep.experiment, self.sweep.options, share)


@contextmanager
def start(sweep: Sweep) -> Iterator[LocalWorkers]:
    count, cores = sweep.options.workers, physical(os.sched_getaffinity(0))
    if count > len(cores):
        raise InputError(f"--workers {count}: this host has {len(cores)} cores. Ask for fewer.")
    context = multiprocessing.get_context("spawn")
    portions, size = context.SimpleQueue(), len(cores) // count
    for first in range(0, count * size, size):
        portions.put([threads[0] for threads in cores[first : first + size]])
    lifeline, holder = context.Pipe(duplex=False)
    pool = ProcessPoolExecutor(count, context, _settle, (portions, lifeline))
    with pool, holder:
        yield LocalWorkers(pool, sweep)


def _settle(portions: Any, lifeline: Any) -> None:
    def end_with_the_run() -> None:
        lifeline.poll(None)
        os._exit(0)

    # Ctrl-C is for the run to handle, which also does the talking.
    os.setpgrp()
    console.quiet = True
    os.sched_setaffinity(0, portions.get())
    threading.Thread(target=end_with_the_run, daemon=True).start()
