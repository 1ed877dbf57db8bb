"""An experiment file as a command takes it."""

from dataclasses import replace
from pathlib import Path

from pqshake._config.experiment import Experiment, read_experiment, refusal
from pqshake._console import warn
from pqshake._errors import InputError
from pqshake_emulation.shape import Shape

_MOST_SAMPLES_IN_ALL = 1_000_000_000


def resolve(
    path: Path, samples: int | None = None, *, strict: bool = False, server: str | None = None
) -> Experiment:
    experiment = read_experiment(path)
    if strict and experiment.skipped:
        raise refusal(list(experiment.skipped))
    for note in experiment.notes:
        warn(note)
    for skipped in experiment.skipped:
        warn(f"{skipped.place}: skipping {skipped.label}: {skipped.reason}")
    if server:
        if experiment.stacks():
            raise InputError(
                f"{path}: `stacks` are timed by the emulated link. Run them without --server."
            )
        if any(cell.network != Shape() for cell in experiment.cells):
            warn(f"{path}: `network` is left aside, since the path to {server} stands in for it.")
        experiment = experiment.towards(server)
    samples = samples or experiment.samples
    if (total := samples * len(experiment.cells)) > _MOST_SAMPLES_IN_ALL:
        raise InputError(
            f"{path}: samples: that is {total:,} in all, and a run may have "
            f"{_MOST_SAMPLES_IN_ALL:,}. Take fewer, or split the experiment."
        )
    return replace(experiment, samples=samples)
