"""Child programs that speak JSON lines and cannot outlive us."""

import json
import os
import shutil
import signal
import subprocess
import sysconfig
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from pqshake_emulation.errors import HostError

URGENT, MOST_URGENT = 5, 10
_DEBIAN_PACKAGES = {"ip": "iproute2", "tc": "iproute2"}


def system_tool(name: str) -> str:
    # An ordinary user's PATH often lacks sbin.
    found = shutil.which(name) or shutil.which(name, path="/usr/sbin:/sbin:/usr/bin:/bin")
    if found is None:
        package = _DEBIAN_PACKAGES.get(name, "util-linux")
        raise HostError(f"The command `{name}` is missing. Run: sudo apt-get install {package}")
    return found


def native_program(name: str) -> str:
    path = Path(sysconfig.get_path("scripts"), name)
    if not path.is_file():
        raise HostError(f"{path} has not been built. Run `make build` in the checkout.")
    return str(path)


def tethered(command: Sequence[str], user: tuple[int, int] | None = None) -> list[str]:
    """The command, killed when we die even if it is too busy to see its input close."""
    identity = [f"--reuid={user[0]}", f"--regid={user[1]}", "--init-groups"] if user else []
    return [system_tool("setpriv"), *identity, "--pdeathsig=KILL", *command]


class ProgramEndedError(HostError):
    def __init__(self, name: str, reason: str, *, was_killed: bool) -> None:
        super().__init__(f"{name} stopped: {reason}")
        self.reason = reason
        self.was_killed = was_killed


class Program:
    def __init__(self, name: str, command: Sequence[str], shared: Sequence[int] = ()) -> None:
        self.name = name
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115 (closed with the program)
        # A group of its own keeps Ctrl-C from it, so that samples in flight can finish.
        self._process = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._errors,
            bufsize=0,
            pass_fds=shared,
            process_group=0,
        )
        assert self._process.stdin and self._process.stdout
        self._input, self._output = self._process.stdin, self._process.stdout
        self._unread = b""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()
        for file in (self._input, self._output, self._errors):
            file.close()

    @property
    def pid(self) -> int:
        return self._process.pid

    def fileno(self) -> int:
        return self._output.fileno()

    def send(self, message: object) -> None:
        line = json.dumps(message).encode() + b"\n"
        # If it has died, the next read says how.
        with suppress(BrokenPipeError):
            while line:
                line = line[os.write(self._input.fileno(), line) :]

    def receive(self) -> list[Any]:
        """The whole messages that one read completes; blocks only if nothing has come."""
        chunk = os.read(self.fileno(), 1 << 20)
        if not chunk:
            raise self._ending()
        *lines, self._unread = (self._unread + chunk).split(b"\n")
        return [json.loads(line) for line in lines]

    def answer(self) -> Any:
        while not (messages := self.receive()):
            pass
        return messages[0]

    def ask(self, message: object) -> Any:
        self.send(message)
        return self.answer()

    def make_urgent(self, priority: int) -> bool:
        """Real-time priority, so that it runs as soon as a packet is there. Takes root."""
        try:
            os.sched_setscheduler(self.pid, os.SCHED_FIFO, os.sched_param(priority))
        except OSError:
            return False
        return True

    def check_alive(self) -> None:
        if self._process.poll() is not None:
            raise self._ending()

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()

    def _ending(self) -> ProgramEndedError:
        status = self._process.wait()
        self._errors.seek(0)
        said = self._errors.read().decode(errors="replace").strip()[-500:]
        if status < 0:
            said = f"killed by {signal.Signals(-status).name}" + (f" ({said})" if said else "")
        return ProgramEndedError(self.name, said or f"exit status {status}", was_killed=status < 0)
