"""Runs in scratch folders, which last as long as the benchmark."""

from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

from pqshake._sweep.resolution import resolve
from pqshake._sweep.run import prepare
from pqshake._sweep.sweep import Options
from pqshake_analysis.results import Results

_SCRATCH = TemporaryDirectory()


def write(text: str) -> Path:
    path = Path(mkdtemp(dir=_SCRATCH.name), "experiment.yaml")
    path.write_text(text)
    return path


def run(text: str, concurrency: int | None = None) -> Results:
    path = write(text)
    (out := path.parent / "out").mkdir()
    sweep = prepare(resolve(path), Options(out, link="userspace", concurrency=concurrency))
    assert sweep
    sweep.measure()
    return Results(out)
