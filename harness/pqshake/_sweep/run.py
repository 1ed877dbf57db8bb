"""`pqshake run`, from the experiment to the report."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from pqshake import _host
from pqshake._config.experiment import Experiment
from pqshake._console import say, warn
from pqshake._errors import RunError
from pqshake._sweep import folder as folders
from pqshake._sweep import rehearsal
from pqshake._sweep.cluster import Cluster
from pqshake._sweep.load import cores_for
from pqshake._sweep.options import Options
from pqshake._sweep.plan import estimate_seconds
from pqshake._sweep.remaining import Remaining
from pqshake._sweep.sweep import Sweep
from pqshake_analysis.cautions import cautions
from pqshake_analysis.results import Results, read_manifest
from pqshake_analysis.store import write_manifest

_LONG_SECONDS = 600


def run_experiment(
    experiment: Experiment, options: Options, then: Callable[[Path], None] | None = None
) -> Results:
    """`then` adds to a finished run's folder, before its report is written."""
    # Only a finished run needs matplotlib.
    from pqshake_analysis.report import write_report, write_tables

    folder = options.out or experiment.default_folder
    with folders.claim(folder):
        sweep = prepare(experiment, options)
        dead = {}
        if sweep:
            dead = (Cluster(sweep) if options.is_shared else sweep).measure()
        write_manifest(folder, _with_baseline(read_manifest(folder), experiment.baseline))
        if then and not (sweep and sweep.was_interrupted):
            then(folder)
        results = Results(folder)
        write_tables(results)
        report = write_report(results)
    for caution in cautions(results.summary(), results._manifest):
        warn(caution)
    say(f"Report: {report}")
    if sweep and sweep.was_interrupted:
        raise KeyboardInterrupt
    problems = [f"{label}: {why}" for label, why in dead.items()]
    if problems := problems or _failures_without_loss(results):
        raise RunError("Some handshakes did not complete.\n  " + "\n  ".join(problems))
    return results


def prepare(experiment: Experiment, options: Options) -> Sweep | None:
    """All that comes before the network is built. None if nothing is left to measure."""
    folder = options.out or experiment.default_folder
    earlier = folders.earlier_manifest(folder, experiment)
    remaining = Remaining(experiment, folder)
    if not remaining.is_wanted.any():
        say(f"Nothing was left to measure: {folder} has every sample that it needs.")
        return None
    if earlier:
        if not options.scheduler:
            folders.check_same_conditions(folder, earlier, folders.environment(experiment))
        done = remaining.is_done
        say(f"Resuming {folder}, which has {done.sum():,} of {done.size:,} samples.")
    if experiment.server or experiment.stacks():
        # A real path has no lanes, and another program's start would disturb what is in flight.
        options = replace(options, concurrency=options.concurrency or 1)
    say("Making keys and rehearsing each handshake in memory.")
    rehearsals = rehearsal.rehearse_all(experiment)
    warnings = rehearsal.warnings(experiment, rehearsals)
    for warning in warnings:
        warn(warning)
    missing = dict(enumerate(remaining.is_wanted.sum(axis=1).tolist()))
    seconds = estimate_seconds(experiment, rehearsals, missing, options.concurrency)
    estimate = f"{'at most' if experiment.precision else 'about'} {_duration(seconds)}"
    if options.is_shared:
        estimate += " on one worker"
    elif (room := _host.cores() // (cores_for(experiment) + 2)) > 1 and seconds > _LONG_SECONDS:
        estimate += f", or less with --workers {room}"
    say(
        f"{len(experiment.cells):,} cells, {sum(missing.values()):,} samples to measure"
        + ("." if experiment.server else f": {estimate}.")
    )
    return Sweep(experiment, rehearsals, warnings, folder, earlier, remaining, options)


def _with_baseline(manifest: dict[str, Any], baseline: str) -> dict[str, Any]:
    """It is no part of the identity, so it may have changed since the samples were taken."""
    return manifest | {"experiment": manifest["experiment"] | {"baseline": baseline}}


def _failures_without_loss(results: Results) -> list[str]:
    counts: Counter[tuple[str, str]] = Counter()
    for samples in results._blocks(["label", "loss_pct", "status", "error"]):
        failures = samples[(samples["loss_pct"] == 0) & (samples["status"] != "ok")]
        counts.update(zip(failures["label"], failures["error"], strict=True))
    return [f"{label}: {count} without loss: {error}" for (label, error), count in counts.items()]


def _duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} seconds"
    return f"{seconds / 60:.0f} minutes" if seconds < 6000 else f"{seconds / 3600:.1f} hours"
