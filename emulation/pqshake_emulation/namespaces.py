"""Three anonymous network namespaces, each held by a process that dies with us."""

import os
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from pqshake_emulation.errors import HostError
from pqshake_emulation.programs import Program, ProgramEndedError, system_tool, tethered

# Each setting, and the value with which it forbids user namespaces.
_RESTRICTIONS = {
    "kernel.apparmor_restrict_unprivileged_userns": "1",
    "kernel.unprivileged_userns_clone": "0",
    "user.max_user_namespaces": "0",
}


@dataclass(frozen=True)
class Namespace:
    pid: int
    is_rootless: bool

    @property
    def path(self) -> str:
        return f"/proc/{self.pid}/ns/net"

    def inside(self, command: Sequence[str]) -> list[str]:
        user = ["--user", "--preserve-credentials"] if self.is_rootless else []
        return [system_tool("nsenter"), f"--target={self.pid}", *user, "--net", *command]

    def run(self, tool: str, *arguments: str, lines: Sequence[str] = ()) -> str:
        finished = subprocess.run(
            self.inside([system_tool(tool), *arguments]),
            input="".join(f"{line}\n" for line in lines),
            capture_output=True,
            text=True,
            process_group=0,
        )
        if finished.returncode:
            said = " ".join(finished.stderr.split())
            raise HostError(f"`{tool}` could not set up the network: {said}")
        return finished.stdout


@dataclass(frozen=True)
class Namespaces:
    client: Namespace
    middle: Namespace
    server: Namespace


@contextmanager
def open_namespaces() -> Iterator[Namespaces]:
    with ExitStack() as holders:
        unshare = [system_tool("unshare"), "--net"]
        try:
            middle = Namespace(_hold(holders, unshare), is_rootless=False)
        except ProgramEndedError:
            try:
                pid = _hold(holders, [*unshare, "--user", "--map-root-user"])
            except ProgramEndedError as refusal:
                raise HostError(_explain_refusal(refusal.reason)) from None
            middle = Namespace(pid, is_rootless=True)
        client, server = (
            Namespace(_hold(holders, middle.inside(unshare)), middle.is_rootless) for _ in range(2)
        )
        yield Namespaces(client, middle, server)


def _hold(holders: ExitStack, unshare: Sequence[str]) -> int:
    holder = holders.enter_context(Program("A namespace", [*unshare, *tethered(["cat"])]))
    # The echo proves that it has moved into its namespace.
    holder.ask({})
    return holder.pid


def _explain_refusal(reason: str) -> str:
    problem = f"Network namespaces cannot be made here ({reason})."
    if os.geteuid() == 0:
        return f"{problem} In a container, grant it CAP_SYS_ADMIN and CAP_NET_ADMIN."
    for setting, forbidding in _RESTRICTIONS.items():
        file = Path("/proc/sys", setting.replace(".", "/"))
        if file.exists() and file.read_text().strip() == forbidding:
            return (
                f"{problem} {setting} = {forbidding} keeps user namespaces from ordinary users. "
                "Run with sudo, or ask the administrator to change that setting."
            )
    return f"{problem} Run with sudo."
