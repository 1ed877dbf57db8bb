"""What a worker does: a sweep of its own, over a share of the samples."""

import threading
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from pqshake import _implementations
from pqshake._config.experiment import Experiment
from pqshake._errors import RunError, as_public_errors
from pqshake._sweep import folder, rehearsal
from pqshake._sweep.options import Options
from pqshake._sweep.remaining import Remaining
from pqshake._sweep.sweep import Sweep
from pqshake_analysis import captures
from pqshake_analysis.results import Results
from pqshake_emulation.namespaces import open_namespaces
from pqshake_emulation.testbed import choose_link

# A worker's threads would disturb one another.
_ONE_AT_A_TIME = threading.Lock()


@dataclass(frozen=True)
class Share:
    first_sample: int
    # For each cell, and each sample from the first.
    is_wanted: NDArray[np.bool_]


@dataclass(frozen=True)
class Outcome:
    manifest: dict[str, Any]
    samples: pa.Table
    captures: list[dict[str, Any]]
    # By label.
    dead: dict[str, str]


def describe(experiment: Experiment, options: Options) -> dict[str, Any] | str:
    """What a manifest would say of this host, or why it cannot take part."""
    try:
        with as_public_errors(), open_namespaces() as spaces:
            _check_plugins(experiment)
            networks = [cell.network for cell in experiment.cells]
            link, _ = choose_link(spaces.middle, networks, options.link)
            return folder.environment(experiment) | {"link": link}
    except (RunError, ValueError) as error:
        return str(error)


def measure(experiment: Experiment, options: Options, share: Share) -> Outcome:
    remaining = Remaining(replace(experiment, precision=()))
    remaining.is_done[:] = True
    end = share.first_sample + share.is_wanted.shape[1]
    remaining.is_done[:, share.first_sample : end] = ~share.is_wanted
    with _ONE_AT_A_TIME, TemporaryDirectory() as scratch, as_public_errors():
        rehearsals = rehearsal.rehearse_all(experiment)
        warnings = rehearsal.warnings(experiment, rehearsals)
        sweep = Sweep(experiment, rehearsals, warnings, Path(scratch), None, remaining, options)
        dead = sweep.measure()
        results = Results(scratch)
        kept = list(map(captures.read, captures.files(results.folder).values()))
        return Outcome(results._manifest, results._stored(), kept, dead)


def _check_plugins(experiment: Experiment) -> None:
    algorithms = [each for handshake in experiment.handshakes for each in handshake.algorithms]
    _implementations.make_ready(algorithms)
    for algorithm in algorithms:
        for plugin in algorithm.plugins:
            # The hash that came with the experiment is that of the coordinator's file.
            if replace(plugin).sha256 != plugin.sha256:
                raise RunError(f"its {plugin.path} is not the same file")
