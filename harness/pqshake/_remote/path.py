"""The way to `pqshake serve` on another host, in the place of an emulated network."""

import json
import select
import socket
import statistics
import sys
import time
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from typing import Any

from pqshake import _host, _native
from pqshake._config.experiment import Experiment
from pqshake._config.handshake import Handshake
from pqshake._console import say
from pqshake._errors import InputError
from pqshake._remote import bundle as bundles
from pqshake._sweep.endpoints import Endpoints, set_priority, start_program
from pqshake._sweep.load import cores_for
from pqshake._sweep.options import Options
from pqshake_emulation.calibration import Check
from pqshake_emulation.cores import keep_cores_awake
from pqshake_emulation.errors import HostError
from pqshake_emulation.lanes import Lane
from pqshake_emulation.programs import as_lines
from pqshake_emulation.shape import Shape

_PATIENCE_SECONDS = 8
# The path carries nothing of ours beside a sample, unless the sample has taken this long.
_QUIET_SECONDS = 2
_OPENINGS = 9


class _Line:
    """One control connection."""

    def __init__(self, host: str, port: int) -> None:
        self._name, self._unread = f"The server at {host}", b""
        try:
            self.socket = socket.create_connection((host, port), _PATIENCE_SECONDS)
        except (OSError, UnicodeError) as error:
            raise HostError(
                f"{self._name} cannot be reached on port {port} ({error}). Start `pqshake serve` "
                "there, and open its ports."
            ) from None
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)

    def fileno(self) -> int:
        return self.socket.fileno()

    def send(self, *messages: object) -> None:
        try:
            self.socket.sendall(as_lines(messages))
        except OSError:
            raise self.stopped() from None

    def receive(self) -> list[Any]:
        try:
            if not (chunk := self.socket.recv(1 << 16)):
                raise self.stopped()
            *lines, self._unread = (self._unread + chunk).split(b"\n")
            return [json.loads(line) for line in lines]
        except TimeoutError:
            raise self.stopped("does not answer") from None
        except OSError:
            raise self.stopped() from None
        except ValueError:
            raise self.stopped("is not `pqshake serve`") from None

    def kill(self) -> None:
        self.socket.close()

    def stopped(self, how: str = "has stopped") -> HostError:
        return HostError(f"{self._name} {how}. Start it again; the same command resumes.")


class _NoLink:
    name = "real"

    def expect(self, shapes: Iterable[Shape]) -> None:
        """There is nothing to tell."""

    def lateness_ms(self, lane: Lane) -> float:
        return 0.0

    def unreported_lateness_ms(self, lane: Lane, opening_ms: float | None) -> float:
        return 0.0


class RealPath:
    """Lent out as a `Testbed` is, but its samples share it."""

    link, tap, is_rootless = _NoLink(), None, False

    def __init__(self, resources: ExitStack, experiment: Experiment, options: Options) -> None:
        self._resources, self._room = resources, options.concurrency or 1
        path = options.bundle or bundles.default_path(experiment)
        self._bundle = bundles.read(path)
        for handshake, label in experiment.handshakes.items():
            if self._bundle.number_of(handshake) is None:
                raise InputError(
                    f"{path}: the server does not serve `{label}`. Run `pqshake serve` there with "
                    "this same file, and copy its bundle."
                )
        self.sysctls: dict[str, str] = {}
        self.has_priority = False
        self.are_cores_awake = not options.let_cores_sleep and resources.enter_context(
            keep_cores_awake(cores_for(experiment))
        )
        self._address = str(experiment.server).strip("[]")
        self._status, about = self._open(None, keeps_cores_awake=not options.let_cores_sleep)
        self._address = self._status.socket.getpeername()[0]
        self.ip = 6 if ":" in self._address else 4
        self.rtt_ms = round(statistics.median(self._opening_ms() for _ in range(_OPENINGS)), 2)
        self.server = about | {"address": experiment.server}
        self._lent, self._quiet_since, self._is_asked = 0, time.monotonic(), False
        say(f"The round trip to {experiment.server} is {self.rtt_ms:g} ms.")

    def join(self, handshake: Handshake, cpu_ms: float, *, logs_keys: bool) -> Endpoints:
        number = self._bundle.number_of(handshake)
        assert number is not None
        folders = self._bundle.unpack(number, _host.scratch_folder(self._resources))
        settings = _native.settings(handshake, folders)
        settings |= {"port": self._bundle.port + 1 + number, "logs_keys": logs_keys}
        client = start_program(self._resources, None, "client", settings)
        self.has_priority = set_priority(client, cpu_ms)
        return Endpoints(client, self._open(number)[0])

    def calibrate(self, _warn: Callable[[str], None]) -> list[Check]:
        return []

    def free_at(self, shape: Shape) -> float | None:
        return 0.0 if self._lent < self._room else None

    def acquire(self, shape: Shape) -> Lane:
        self._lent += 1
        return Lane(0, shape, None, self._address)

    def release(self, lane: Lane, queued_packets: int = 0) -> None:
        self._lent -= 1
        if not self._is_asked:
            self._quiet_since = time.monotonic()

    def check_alive(self) -> None:
        now, readable = time.monotonic(), select.poll()
        readable.register(self._status, select.POLLIN)
        if readable.poll(0) and self._status.receive():
            self._quiet_since, self._is_asked = now, False
        if self._is_asked and now > self._quiet_since + _PATIENCE_SECONDS + self.rtt_ms / 250:
            raise self._status.stopped("does not answer")
        if not self._is_asked and now > self._quiet_since + _QUIET_SECONDS:
            self._status.send(True)
            self._quiet_since, self._is_asked = now, True

    def audit(self) -> None:
        """What a real path loses is the result."""

    def _open(self, number: int | None, *, keeps_cores_awake: bool = False) -> tuple[_Line, Any]:
        line = _Line(self._address, self._bundle.port)
        self._resources.callback(line.kill)
        line.send(
            {
                "token": self._bundle.token,
                "handshake": number,
                "keeps_cores_awake": keeps_cores_awake,
            }
        )
        while not (answers := line.receive()):
            pass
        if not isinstance(answers[0], dict):
            raise HostError(
                f"The server at {self._address} does not match the bundle: it serves other "
                "handshakes or keys. Copy its bundle again."
            )
        return line, answers[0]

    def _opening_ms(self) -> float:
        """As the kernel timed it: `tcpi_rtt`."""
        with _Line(self._address, self._bundle.port).socket as opened:
            info = opened.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, 72)
        return int.from_bytes(info[68:72], sys.byteorder) / 1e3
