"""`pqshake run`, from the file to the report."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from pqshake import _speed
from pqshake._config.catalogue import Catalogue
from pqshake._config.experiment import Experiment
from pqshake._console import say, warn
from pqshake._errors import RunError
from pqshake._sweep import folder as folders
from pqshake._sweep import rehearsal
from pqshake._sweep.cluster import Cluster
from pqshake._sweep.plan import estimate_seconds
from pqshake._sweep.remaining import Remaining
from pqshake._sweep.resolution import resolve
from pqshake._sweep.sweep import Options, Sweep
from pqshake_analysis import schema
from pqshake_analysis.cautions import cautions
from pqshake_analysis.results import Results, read_manifest
from pqshake_analysis.store import write_manifest, write_text
from pqshake_analysis.tables import to_csv


def run_experiment(
    path: Path, options: Options, *, paper: str | None = None, timed: Sequence[str] = ()
) -> Results:
    """The report of a `paper`'s run compares the two, and may need some primitives `timed`."""
    # Only a finished run needs matplotlib.
    from pqshake_analysis.report import write_report, write_tables

    experiment = resolve(path, options.samples, strict=options.strict)
    folder = options.out or experiment.default_folder
    with folders.claim(folder):
        sweep = prepare(experiment, options)
        dead = {}
        if sweep:
            dead = (Cluster(sweep, options.scheduler) if options.scheduler else sweep).measure()
        if paper and not (sweep and sweep.was_interrupted):
            _mark_as_reproduction(folder, paper, timed)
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
            folders.check_same_conditions(folder, earlier, folders.environment())
        done = remaining.is_done
        say(f"Resuming {folder}, which has {done.sum():,} of {done.size:,} samples.")
    say("Making keys and rehearsing each handshake in memory.")
    rehearsals = rehearsal.rehearse_all(experiment)
    warnings = rehearsal.warnings(experiment, rehearsals)
    for warning in warnings:
        warn(warning)
    missing = dict(enumerate(remaining.is_wanted.sum(axis=1).tolist()))
    seconds = estimate_seconds(experiment, rehearsals, missing, options.concurrency)
    say(
        f"{len(experiment.cells):,} cells, {sum(missing.values()):,} samples to measure: "
        f"{'at most' if experiment.precision else 'about'} {_duration(seconds)}"
        f"{' on one machine' if options.scheduler else ''}."
    )
    return Sweep(experiment, rehearsals, warnings, folder, earlier, remaining, options)


def _mark_as_reproduction(folder: Path, paper: str, timed: Sequence[str]) -> None:
    if timed and not (folder / schema.SPEED).exists():
        rows = [row for name in timed for row in _speed.measure(Catalogue().named(name), 0.5)]
        write_text(folder / schema.SPEED, to_csv(pd.DataFrame(rows)))
    write_manifest(folder, read_manifest(folder) | {"paper": paper})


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
