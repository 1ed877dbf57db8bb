"""This machine, and the person on whose behalf we run."""

import os
import platform
import pwd
import resource
import subprocess
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import TextIO

from pqshake_emulation.errors import HostError
from pqshake_emulation.programs import native_program, tethered


def describe() -> dict[str, object]:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    models = [line.partition(":")[2].strip() for line in lines if line.startswith("model name")]
    return {
        "name": platform.node(),
        "cpu": models[0] if models else platform.machine(),
        "cores": cores(),
    }


def cores() -> int:
    return len(os.sched_getaffinity(0))


def allow_open_files(needed: int) -> int:
    """As many as the host lets us have, which it gives."""
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if hard < needed:
        raise HostError(
            f"A process may open {hard} files here, and this needs {needed}. Raise the limit, as "
            "with `ulimit -n 8192` as root or Docker's `--ulimit nofile=8192`."
        )
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))
    return hard


def check_writable(folder: Path, remedy: str) -> None:
    """Or the nearest of its parents that is there."""
    nearest = next(each for each in (folder, *folder.absolute().parents) if each.exists())
    try:
        with TemporaryFile(dir=nearest, buffering=0) as file:
            file.write(bytes(4096))
    except OSError as error:
        raise HostError(f"{nearest} cannot be written: {error.strerror}. {remedy}") from None


def check_cache() -> None:
    check_writable(
        cache_folder(), "Keys are kept there. Make room, or set XDG_CACHE_HOME to another folder."
    )


@cache
def caller() -> tuple[int, int] | None:
    """The user and group behind sudo.

    None also in a root shell that sudo opened long ago, on an install which that user cannot reach.
    """
    try:
        user = int(os.environ["SUDO_UID"]), int(os.environ["SUDO_GID"])
    except (KeyError, ValueError):
        return None
    if os.geteuid() != 0 or user[0] == 0:
        return None
    can_run = tethered(["test", "-x", native_program("pqshake-endpoint")], user)
    return user if subprocess.run(can_run, capture_output=True).returncode == 0 else None


def cache_folder() -> Path:
    if user := caller():
        return Path(pwd.getpwuid(user[0]).pw_dir, ".cache", "pqshake")
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "pqshake").absolute()


def make_folder(path: Path) -> None:
    """With its parents, all of them the caller's."""
    for folder in reversed([path, *path.parents]):
        if not folder.exists():
            folder.mkdir(exist_ok=True)
            if user := caller():
                os.chown(folder, *user)


def scratch_folder(resources: ExitStack) -> Path:
    """The caller's, for as long as `resources`."""
    folder = Path(resources.enter_context(TemporaryDirectory(prefix="pqshake-")))
    if user := caller():
        os.chown(folder, *user)
    return folder


def callers_environment() -> dict[str, str]:
    if not (user := caller()):
        return dict(os.environ)
    account = pwd.getpwuid(user[0])
    return {
        **os.environ,
        "HOME": account.pw_dir,
        "USER": account.pw_name,
        "LOGNAME": account.pw_name,
    }


def open_private(path: Path) -> TextIO:
    """For appending. A new file is the caller's, and nobody else may read it."""
    is_new = not path.exists()
    descriptor = os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT | os.O_NOFOLLOW, 0o600)
    if is_new and (user := caller()):
        os.fchown(descriptor, *user)
    return os.fdopen(descriptor, "a")
