"""Builds the network, calibrates it, and measures the samples that a folder lacks."""

import os
import random
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from pqshake import _host
from pqshake._config.experiment import Cell, Experiment
from pqshake._config.handshake import Handshake
from pqshake._console import say
from pqshake._sweep import plan
from pqshake._sweep.dispatcher import Dispatcher
from pqshake._sweep.endpoints import Endpoints, start_endpoints
from pqshake._sweep.folder import check_same_conditions
from pqshake._sweep.interrupts import Interrupts
from pqshake._sweep.manifest import add_invocation, merge, new_manifest
from pqshake._sweep.pacing import Pacer, cores_for
from pqshake._sweep.progress import Progress
from pqshake._sweep.recording import Recorder
from pqshake._sweep.rehearsal import Rehearsal
from pqshake._sweep.remaining import Remaining
from pqshake_analysis import schema
from pqshake_analysis.store import SampleWriter, write_manifest
from pqshake_emulation.errors import HostError
from pqshake_emulation.programs import ProgramEndedError
from pqshake_emulation.shape import Shape
from pqshake_emulation.testbed import LinkChoice, Testbed

# A process's first handshakes load code and fill caches. One too slow to notice skips them.
_WARM_UP_HANDSHAKES = 5
_WARM_UP_BUDGET_MS = 100
_WARM_UP_NETWORK = Shape()


@dataclass(frozen=True)
class Options:
    out: Path | None = None
    samples: int | None = None
    link: LinkChoice = "auto"
    concurrency: int | None = None
    strict: bool = False
    let_cores_sleep: bool = False
    key_log: Path | None = None
    scheduler: str | None = None


@dataclass
class Sweep:
    experiment: Experiment
    rehearsals: Mapping[Handshake, Rehearsal]
    warnings: Sequence[str]
    folder: Path
    earlier: dict[str, Any] | None
    remaining: Remaining
    options: Options
    was_interrupted: bool = False

    def measure(self) -> dict[str, str]:
        """Returns the labels of the handshakes whose endpoints died, and how."""
        with ExitStack() as resources:
            path = self.options.key_log
            key_log = resources.enter_context(_host.open_private(path)) if path else None
            testbed = self._build_network(resources)
            manifest = self._manifest(testbed)
            checks = testbed.calibrate()
            invocation = add_invocation(manifest, testbed, checks, self.options.concurrency)
            endpoints, dead = self._start_endpoints(resources, testbed)
            interrupts = resources.enter_context(Interrupts())
            resources.enter_context(_yielding_the_cpu())
            timeout_ms = self.experiment.timeout_ms
            dispatcher = Dispatcher(testbed, endpoints, dead, timeout_ms, interrupts)
            testbed.link.expect([_WARM_UP_NETWORK])
            warm_up = (task for task in self._warm_up() if task.cell.handshake not in dead)
            warmed = [row for rows in dispatcher.run(warm_up, None) for row in rows]
            invocation["warm_up"] = len(warmed)
            pacer = Pacer(self.experiment, self.rehearsals, self.options.concurrency, warmed)
            testbed.link.expect(cell.network for cell in self.experiment.cells)
            dispatcher.key_log = key_log
            write_manifest(self.folder, manifest)
            _host.make_folder(self.folder / schema.SAMPLES)
            try:
                self._record(
                    dispatcher, pacer, SampleWriter(self.folder, manifest["cells"]), interrupts
                )
                _audit(testbed, invocation)
            finally:
                invocation["most_in_flight"] = dispatcher.most_in_flight
                invocation["abandoned"] = dispatcher.abandoned
                manifest["sure"] = np.flatnonzero(self.remaining.is_sure).tolist()
                write_manifest(self.folder, manifest)
        self.was_interrupted = interrupts.should_stop
        return {self.experiment.handshakes[each]: why for each, why in dead.items()}

    def _build_network(self, resources: ExitStack) -> Testbed:
        _host.allow_many_open_files()
        options, done = self.options, self.remaining.is_done
        # One part of a run must not replay the losses of another.
        seed = random.Random(f"{self.experiment.seed}/{done.sum()}/{done.argmin()}").getrandbits(64)
        testbed = Testbed(
            resources,
            {_WARM_UP_NETWORK: 2} | plan.lanes(self.experiment, options.concurrency),
            options.link,
            seed=seed,
            # Two more, for the link and for the runner.
            cores=cores_for(self.experiment) + 2,
            exchange_bytes=max(rehearsal.total_bytes for rehearsal in self.rehearsals.values()),
            let_cores_sleep=options.let_cores_sleep,
        )
        is_fallback = options.link == "auto" and testbed.why_not_netem
        reason = f" ({testbed.why_not_netem})" if is_fallback else ""
        say(f"Calibrating the {testbed.link.name} link{reason}.")
        return testbed

    def _start_endpoints(
        self, resources: ExitStack, testbed: Testbed
    ) -> tuple[dict[Handshake, Endpoints], dict[Handshake, str]]:
        """Those that have started, and why each plug-in that has failed did."""
        endpoints, dead = {}, {}
        for number, (handshake, rehearsal) in enumerate(self.rehearsals.items()):
            if rehearsal.error:
                dead[handshake] = f"Its rehearsal stopped: {rehearsal.error}"
                continue
            try:
                endpoints[handshake] = start_endpoints(
                    resources,
                    testbed.spaces,
                    handshake,
                    number,
                    rehearsal.cpu_ms,
                    logs_keys=self.options.key_log is not None,
                )
            except ProgramEndedError as ending:
                if not handshake.has_plugin:
                    raise
                dead[handshake] = str(ending)
        return endpoints, dead

    def _manifest(self, testbed: Testbed) -> dict[str, Any]:
        manifest = new_manifest(self.experiment, self.rehearsals, testbed, self.warnings)
        if not self.earlier:
            return manifest
        check_same_conditions(self.folder, self.earlier, manifest)
        return merge(self.earlier, manifest)

    def _warm_up(self) -> Iterator[plan.Task]:
        cells: dict[Handshake, Cell] = {cell.handshake: cell for cell in self.experiment.cells}
        for handshake, cell in cells.items():
            rehearsal = self.rehearsals[handshake]
            affordable = int(_WARM_UP_BUDGET_MS / max(rehearsal.cpu_ms, 1))
            task = plan.Task(replace(cell, network=_WARM_UP_NETWORK), sample=-1, block=-1)
            if handshake.uses_ticket:
                yield replace(task, is_first=True)
            yield from [task] * min(_WARM_UP_HANDSHAKES, affordable)

    def _record(
        self, dispatcher: Dispatcher, pacer: Pacer, writer: SampleWriter, interrupts: Interrupts
    ) -> None:
        remaining, has_noticed_stop = self.remaining, False
        with Recorder(writer) as recorder, Progress(int(remaining.is_wanted.sum())) as progress:
            dispatcher.finished = 0
            while True:
                before = dispatcher.finished
                for rows in dispatcher.run(plan.tasks(self.experiment, remaining), pacer):
                    recorder.add(rows)
                    remaining.add(rows)
                    progress.update(dispatcher.finished)
                    if interrupts.should_stop and not has_noticed_stop:
                        has_noticed_stop = True
                        say("Stopping when the samples in flight end. Ctrl-C again abandons them.")
                remaining.judge_all()
                if interrupts.should_stop or dispatcher.finished == before:
                    return


def _audit(testbed: Testbed, invocation: dict[str, Any]) -> None:
    """A fault that shows only afterwards may have touched any sample, so it is stored too."""
    try:
        testbed.audit()
    except HostError as error:
        invocation["fault"] = str(error)
        raise


@contextmanager
def _yielding_the_cpu() -> Iterator[None]:
    """A batch thread never takes a core from an endpoint that is at work."""
    is_ordinary = os.sched_getscheduler(0) == os.SCHED_OTHER
    if is_ordinary:
        os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
    try:
        yield
    finally:
        if is_ordinary:
            os.sched_setscheduler(0, os.SCHED_OTHER, os.sched_param(0))
