"""What the kernel says of a foreign server's sockets."""

import time
from pathlib import Path

from pqshake_emulation.programs import Program, ProgramEndedError

PATIENCE_SECONDS = 10
_LISTEN = "0A"


def await_listening(server: Program, port: int, pid: int, count: int = 1) -> None:
    """`pid` is any process of the server's network namespace."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while _states(pid, port).count(_LISTEN) < count:
        server.check_alive()
        if time.monotonic() > deadline:
            reason = f"it did not listen on port {port} within {PATIENCE_SECONDS} s"
            reason += f". It said: {server.said() or 'nothing'}"
            raise ProgramEndedError(server.name, reason, was_killed=False)
        time.sleep(0.01)


def await_idle(port: int, pid: int) -> None:
    """A server that takes one connection at a time must not charge one sample for the last."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while set(_states(pid, port)) - {_LISTEN} and time.monotonic() < deadline:
        time.sleep(0.005)


def _states(pid: int, port: int) -> list[str]:
    """Of the sockets on that port that a process holds."""
    tables = [Path(f"/proc/{pid}/net/{name}") for name in ("tcp", "tcp6")]
    rows = [
        row.split()
        for table in tables
        if table.exists()
        for row in table.read_text().splitlines()[1:]
    ]
    return [row[3] for row in rows if row[1].endswith(f":{port:04X}") and row[9] != "0"]
