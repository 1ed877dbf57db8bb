"""An experiment file as a command takes it."""

from dataclasses import replace
from pathlib import Path

from pqshake._config.experiment import Experiment, read_experiment, refusal
from pqshake._console import warn


def resolve(path: Path, samples: int | None = None, *, strict: bool = False) -> Experiment:
    experiment = read_experiment(path)
    if strict and experiment.skipped:
        raise refusal(list(experiment.skipped))
    for note in experiment.notes:
        warn(note)
    for skipped in experiment.skipped:
        warn(f"{skipped.place}: skipping {skipped.label}: {skipped.reason}")
    return replace(experiment, samples=samples or experiment.samples)
