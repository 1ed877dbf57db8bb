"""Runs in scratch folders, which last as long as the benchmark."""

from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

from pqshake._config.experiment import Experiment, read_experiment
from pqshake._sweep.options import Options
from pqshake._sweep.run import prepare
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


def rate(results: Results) -> float:
    """Between the first start and the last, which leaves out set-up and the last timeouts."""
    starts = results._read(["started_at"])["started_at"]
    return float(len(starts) / (starts.max() - starts.min()).total_seconds())
