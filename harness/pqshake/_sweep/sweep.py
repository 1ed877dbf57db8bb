"""Builds the network, calibrates it, and measures the samples that a folder lacks."""

import os
import random
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from pqshake import _host
from pqshake._config.experiment import Cell, Experiment
from pqshake._config.handshake import Handshake
from pqshake._console import say, warn
from pqshake._errors import RunError
from pqshake._remote.path import RealPath
from pqshake._stacks.listening import PATIENCE_SECONDS
from pqshake._sweep import plan
from pqshake._sweep.capturing import Keeper
from pqshake._sweep.dispatcher import Dispatcher
from pqshake._sweep.endpoints import FIRST_PORT, Endpoints, start_endpoints
from pqshake._sweep.folder import check_same_conditions
from pqshake._sweep.interrupts import Interrupts
from pqshake._sweep.load import cores_for
from pqshake._sweep.manifest import add_invocation, merge, new_manifest
from pqshake._sweep.options import Options
from pqshake._sweep.pacing import Pacer
from pqshake._sweep.progress import Progress
from pqshake._sweep.recording import Recorder
from pqshake._sweep.rehearsal import Rehearsal
from pqshake._sweep.remaining import Remaining
from pqshake._sweep.samples import Row
from pqshake._sweep.warming import Warmers
from pqshake_analysis import schema
from pqshake_analysis.store import SampleWriter, write_manifest
from pqshake_emulation.errors import HostError
from pqshake_emulation.programs import ProgramEndedError
from pqshake_emulation.shape import Shape
from pqshake_emulation.testbed import Testbed

# A process's first handshakes load code and fill caches. One too slow to notice skips them.
_WARM_UP_HANDSHAKES = 5
_WARM_UP_BUDGET_MS = 100
_WARM_UP_NETWORK = Shape()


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
            checks = testbed.calibrate(warn)
            invocation = add_invocation(manifest, testbed, checks, self.options.concurrency)
            endpoints, dead = self._start_endpoints(resources, testbed)
            interrupts = resources.enter_context(Interrupts())
            resources.enter_context(_yielding_the_cpu())
            dispatcher = Dispatcher(testbed, endpoints, dead, interrupts)
            testbed.link.expect([_WARM_UP_NETWORK])
            warmed = self._warm_up(dispatcher)
            invocation["warm_up"] = len(warmed)
            pacer = Pacer(self.experiment, self.rehearsals, self.options.concurrency, warmed)
            testbed.link.expect(cell.network for cell in self.experiment.cells)
            warmers = Warmers(resources, self.rehearsals if testbed.are_cores_awake else {})
            invocation["warmers"] = len(warmers.programs)
            dispatcher.warmers = warmers
            dispatcher.key_log = key_log
            write_manifest(self.folder, manifest)
            _host.make_folder(self.folder / schema.SAMPLES)
            if self.experiment.capture != "none":
                dispatcher.keeper = Keeper(self.folder, self.experiment.capture, self.remaining)
            try:
                self._record(
                    dispatcher, pacer, SampleWriter(self.folder, manifest["cells"]), interrupts
                )
                _audit(testbed, invocation)
                warmers.warn_of_any_that_ended()
            finally:
                invocation["most_in_flight"] = dispatcher.most_in_flight
                invocation["abandoned"] = dispatcher.abandoned
                manifest["sure"] = np.flatnonzero(self.remaining.is_sure).tolist()
                write_manifest(self.folder, manifest)
        self.was_interrupted = interrupts.should_stop
        return {self.experiment.handshakes[each]: why for each, why in dead.items()}

    def _build_network(self, resources: ExitStack) -> Testbed | RealPath:
        options, done = self.options, self.remaining.is_done
        if self.experiment.server:
            return RealPath(resources, self.experiment, options)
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
        self, resources: ExitStack, testbed: Testbed | RealPath
    ) -> tuple[dict[Handshake, Endpoints], dict[Handshake, str]]:
        """Those that have started, and why each plug-in that has failed did."""
        experiment, endpoints, dead = self.experiment, {}, {}
        logs_keys = experiment.capture != "none" or self.options.key_log is not None
        versions = sorted({4, *(cell.network.ip for cell in experiment.cells)})
        if isinstance(testbed, Testbed) and (experiment.stacks() or experiment.capture != "none"):
            testbed.start_tap(resources)
            if experiment.stacks():
                testbed.choose_sources()
        for number, (handshake, rehearsal) in enumerate(self.rehearsals.items()):
            if rehearsal.error:
                dead[handshake] = f"Its rehearsal stopped: {rehearsal.error}"
                continue
            try:
                if isinstance(testbed, RealPath):
                    endpoints[handshake] = testbed.join(
                        handshake, rehearsal.usual_cpu_ms, logs_keys=logs_keys
                    )
                    continue
                endpoints[handshake] = start_endpoints(
                    resources,
                    testbed.spaces,
                    handshake,
                    FIRST_PORT + number,
                    versions,
                    rehearsal.usual_cpu_ms,
                    logs_keys=logs_keys,
                )
            except ProgramEndedError as ending:
                if handshake.external or not handshake.has_plugin:
                    raise
                dead[handshake] = str(ending)
        return endpoints, dead

    def _manifest(self, testbed: Testbed | RealPath) -> dict[str, Any]:
        manifest = new_manifest(self.experiment, self.rehearsals, testbed, self.warnings)
        if not self.earlier:
            return manifest
        check_same_conditions(self.folder, self.earlier, manifest)
        return merge(self.earlier, manifest)

    def _warm_up(self, dispatcher: Dispatcher) -> list[Row]:
        """It also tries out the programs that could not be rehearsed."""
        cells: dict[Handshake, Cell] = {cell.handshake: cell for cell in self.experiment.cells}
        warmed = []
        for handshake, cell in cells.items():
            if handshake in dispatcher.dead and not handshake.external:
                continue
            is_foreign = not handshake.has_our_server
            affordable = int(_WARM_UP_BUDGET_MS / max(self.rehearsals[handshake].cpu_ms, 1))
            task = plan.Task(replace(cell, network=_WARM_UP_NETWORK), sample=-1, block=-1)
            tasks = [replace(task, is_first=True)] * handshake.uses_ticket
            tasks += [task] * max(min(_WARM_UP_HANDSHAKES, affordable), is_foreign)
            timeout_ms = self.experiment.timeout_ms
            if handshake.external:
                timeout_ms = min(timeout_ms, 1000 * PATIENCE_SECONDS)
            for row in chain.from_iterable(dispatcher.run(tasks, None, timeout_ms)):
                if is_foreign and row["status"] != "ok" and not self.experiment.server:
                    raise RunError(f"{cell.label} does not work, even with no loss: {row['error']}")
                warmed.append(row)
        return warmed

    def _record(
        self, dispatcher: Dispatcher, pacer: Pacer, writer: SampleWriter, interrupts: Interrupts
    ) -> None:
        remaining, has_noticed_stop = self.remaining, False
        with Recorder(writer) as recorder, Progress(int(remaining.is_wanted.sum())) as progress:
            dispatcher.finished = 0
            while True:
                before = dispatcher.finished
                for rows in dispatcher.run(
                    plan.tasks(self.experiment, remaining, pacer.slow),
                    pacer,
                    self.experiment.timeout_ms,
                    lambda task: not remaining.is_sure[task.cell.number],
                ):
                    recorder.add(rows)
                    remaining.add(rows)
                    progress.update(dispatcher.finished)
                    if interrupts.should_stop and not has_noticed_stop:
                        has_noticed_stop = True
                        say("Stopping when the samples in flight end. Ctrl-C again abandons them.")
                remaining.judge_all()
                if interrupts.should_stop or dispatcher.finished == before:
                    return


def _audit(testbed: Testbed | RealPath, invocation: dict[str, Any]) -> None:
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
