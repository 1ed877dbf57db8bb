"""Runs in scratch folders, which last as long as the benchmark."""

from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

from pqshake._config.experiment import Experiment, read_experiment
from pqshake._sweep.run import prepare
from pqshake._sweep.sweep import Options
from pqshake_analysis.results import Results

_SCRATCH = TemporaryDirectory()


def write(text: str) -> Path:
    path = Path(mkdtemp(dir=_SCRATCH.name), "experiment.yaml")
    path.write_text(text)
    return path


def run(text: str, concurrency: int | None = None) -> Results:
    return measure_all(read_experiment(write(text)), concurrency)


def measure_all(experiment: Experiment, concurrency: int | None = None) -> Results:
    out = Path(mkdtemp(dir=_SCRATCH.name))
    sweep = prepare(experiment, Options(out, link="userspace", concurrency=concurrency))
    assert sweep
    sweep.measure()
    return Results(out)
