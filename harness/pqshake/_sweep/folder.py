"""The output folder: whether this experiment may use it, and what it already holds."""

import fcntl
import os
import platform
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pqshake import _host, _native
from pqshake._config.experiment import Experiment
from pqshake._errors import InputError
from pqshake_analysis import schema
from pqshake_analysis.results import Results, read_manifest

_REMEDY = "Choose another folder with --out (OUT= for make)."


def earlier_manifest(folder: Path, experiment: Experiment) -> dict[str, Any] | None:
    """None if the folder is free; refuses one that holds anything but this experiment."""
    if not folder.exists() or (folder.is_dir() and not any(folder.glob("[!.]*"))):
        return None
    if not (folder / schema.MANIFEST).is_file():
        raise InputError(f"{folder}: it exists and is not a run's folder. {_REMEDY}")
    manifest = read_manifest(folder)
    if manifest["identity"] != experiment.identity:
        raise InputError(
            f"{folder}: it holds another experiment, `{manifest['experiment']['name']}`, whose "
            f"cells, algorithms, seed or timeout differ. {_REMEDY}"
        )
    return manifest


def stored_samples(folder: Path, experiment: Experiment) -> NDArray[np.bool_]:
    """For each cell and sample number, whether the folder has it."""
    is_stored = np.zeros((len(experiment.cells), experiment.samples), dtype=bool)
    if (folder / schema.MANIFEST).exists():
        stored = Results(folder)._read(["cell", "sample"])
        stored = stored[stored["sample"] < experiment.samples]
        is_stored[stored["cell"], stored["sample"]] = True
    return is_stored


def environment() -> dict[str, Any]:
    return {
        "host": _host.describe(),
        "kernel": platform.release(),
        "libraries": {"pqshake": version("pqshake"), **_native.versions()},
    }


def check_same_conditions(folder: Path, earlier: Mapping[str, Any], now: Mapping[str, Any]) -> None:
    """Samples taken under different conditions must not share a cell."""

    def conditions(manifest: Mapping[str, Any]) -> dict[str, str]:
        libraries = {name: v for name, v in manifest["libraries"].items() if name != "pqshake"}
        return {"CPU": manifest["host"]["cpu"], "kernel": manifest["kernel"], **libraries} | (
            {"link": manifest["link"]} if "link" in now else {}
        )

    then, today = conditions(earlier), conditions(now)
    if changes := [
        f"{k} was {v} and is {today.get(k)}" for k, v in then.items() if today.get(k) != v
    ]:
        raise InputError(f"{folder}: it cannot be resumed here: {'; '.join(changes)}. {_REMEDY}")


@contextmanager
def claim(folder: Path) -> Iterator[None]:
    is_new = not folder.exists()
    try:
        _host.make_folder(folder)
        descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}. {_REMEDY}") from None
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            is_new = False
            raise InputError(f"{folder}: another run is writing to it. {_REMEDY}") from None
        yield
    finally:
        if is_new:
            # Succeeds only if nothing was written.
            with suppress(OSError):
                folder.rmdir()
        os.close(descriptor)
