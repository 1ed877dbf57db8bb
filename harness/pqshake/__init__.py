"""What a TLS handshake costs on a real network.

The names in `__all__` are the stable interface. Everything else is private.
"""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING

from pqshake._errors import InputError, RunError

if TYPE_CHECKING:
    from pqshake_analysis.results import Results

__all__ = ["InputError", "RunError", "load", "run"]


# Imports wait for the call, so that the command line starts without pandas.
def run(path: str | os.PathLike[str], out: str | os.PathLike[str] | None = None) -> Results:
    """Runs or resumes an experiment file, writes its report, and returns its results.

    Raises `InputError` before anything runs, or `RunError` with what was measured kept.
    """
    from pqshake._errors import as_public_errors
    from pqshake._sweep.run import run_experiment
    from pqshake._sweep.sweep import Options

    with as_public_errors():
        return run_experiment(Path(path), Options(out=None if out is None else Path(out)))


def load(dir: str | os.PathLike[str]) -> Results:
    """Opens a run's folder: `.samples` and `.summary()` are DataFrames."""
    from pqshake_analysis.results import Results

    return Results(dir)
