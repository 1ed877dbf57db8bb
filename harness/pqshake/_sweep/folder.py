"""The output folder: whether this experiment may use it, and what it already holds."""

import fcntl
import os
import platform
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

from pqshake import _host, _native
from pqshake._config.experiment import Experiment
from pqshake._errors import InputError
from pqshake._stacks import nginx
from pqshake_analysis import schema
from pqshake_analysis.conditions import differences
from pqshake_analysis.results import read_manifest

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


def environment(experiment: Experiment) -> dict[str, Any]:
    has_nginx = not experiment.server and any(
        each.stack == "nginx" for each in experiment.handshakes
    )
    return {
        "host": _host.describe(),
        "kernel": platform.release(),
        "libraries": {"pqshake": version("pqshake"), **_native.versions()}
        | ({"nginx": nginx.version()} if has_nginx else {}),
    }


def check_same_conditions(folder: Path, earlier: Mapping[str, Any], now: Mapping[str, Any]) -> None:
    """Samples taken under different conditions must not share a cell."""
    if changes := differences(earlier, now):
        raise InputError(f"{folder}: it cannot be resumed here: {changes}. {_REMEDY}")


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
        # What a run that was killed had half written.
        for draft in [*folder.glob(".*.draft"), *folder.glob("*/.*.draft")]:
            draft.unlink()
        yield
    finally:
        if is_new:
            # Succeeds only if nothing was written.
            with suppress(OSError):
                folder.rmdir()
        os.close(descriptor)
