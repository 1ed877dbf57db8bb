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

LESS_URGENT, URGENT, MOST_URGENT = 2, 5, 10
_DEBIAN_PACKAGES = {"ip": "iproute2", "tc": "iproute2"}


def system_tool(name: str) -> str:
    # An ordinary user's PATH often lacks sbin.
    found = shutil.which(name) or shutil.which(name, path="/usr/sbin:/sbin:/usr/bin:/bin")
    if found is None:
        package = _DEBIAN_PACKAGES.get(name, "util-linux")
        raise HostError(f"The command `{name}` is missing. Run: sudo apt-get install {package}")
    return found


def native_program(name: str) -> str:
    """A wheel has it in this package, and a checkout beside its Python."""
    for folder in (Path(__file__).with_name("_programs"), Path(sysconfig.get_path("scripts"))):
        if (folder / name).is_file():
            return str(folder / name)
    raise HostError(
        f"{name} has not been built. Run `make build` in the checkout, or install the wheel."
    )


def tethered(command: Sequence[str], user: tuple[int, int] | None = None) -> list[str]:
    """The command, killed when we die even if it is too busy to see its input close."""
    identity = [f"--reuid={user[0]}", f"--regid={user[1]}", "--init-groups"] if user else []
    return [system_tool("setpriv"), *identity, "--pdeathsig=KILL", *command]


def contained(command: Sequence[str], user: tuple[int, int] | None = None) -> list[str]:
    """Tethered, in a PID namespace of its own: whatever it starts ends with it."""
    unshare = [system_tool("unshare"), "--pid", "--fork", "--kill-child"]
    return tethered([*unshare, *tethered(command, user)])


def as_lines(messages: Sequence[object]) -> bytes:
    return "".join([json.dumps(message) + "\n" for message in messages]).encode()


def last_words(output: bytes) -> str:
    text = output[-2000:].decode(errors="replace")
    return " ".join("".join(c if c.isprintable() else " " for c in text).split())[-500:]


class ProgramEndedError(HostError):
    def __init__(self, name: str, reason: str, *, was_killed: bool) -> None:
        super().__init__(f"{name} stopped: {reason}")
        self.reason = reason
        self.was_killed = was_killed


class Program:
    def __init__(
        self,
        name: str,
        command: Sequence[str],
        shared: Sequence[int] = (),
        *,
        is_foreign: bool = False,
        **launch: Any,
    ) -> None:
        """A foreign program does not speak our lines. All that it can tell us is that it ended."""
        self.name = name
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115 (closed with the program)
        # A group of its own keeps Ctrl-C from it, so that samples in flight can finish.
        self._process = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=self._errors if is_foreign else subprocess.PIPE,
            stderr=self._errors,
            bufsize=0,
            pass_fds=shared,
            process_group=0,
            **launch,
        )
        assert self._process.stdin
        self._is_foreign = is_foreign
        self._input = self._process.stdin
        self._output = self._process.stdout or os.fdopen(os.pidfd_open(self.pid), "rb")
        self._unread = bytearray()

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

    def send(self, *messages: object) -> None:
        lines = as_lines(messages)
        # If it has died, the next read says how.
        with suppress(BrokenPipeError):
            while lines:
                lines = lines[os.write(self._input.fileno(), lines) :]

    def receive(self) -> list[Any]:
        """The whole messages that one read completes; blocks only if nothing has come."""
        chunk = b"" if self._is_foreign else os.read(self.fileno(), 1 << 20)
        if not chunk:
            raise self._ending()
        self._unread += chunk
        if b"\n" not in chunk:
            return []
        lines, _, self._unread = self._unread.rpartition(b"\n")
        # As one list, which is much quicker than line by line.
        messages: list[Any] = json.loads(b"[" + lines.replace(b"\n", b",") + b"]")
        return messages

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

    def signal(self, number: int) -> None:
        self._process.send_signal(number)

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()

    def said(self) -> str:
        size = os.fstat(self._errors.fileno()).st_size
        return last_words(os.pread(self._errors.fileno(), 2000, max(size - 2000, 0)))

    def _ending(self) -> ProgramEndedError:
        status, said = self._process.wait(), self.said()
        if status < 0:
            said = f"killed by {signal.Signals(-status).name}" + (f" ({said})" if said else "")
        return ProgramEndedError(self.name, said or f"exit status {status}", was_killed=status < 0)
