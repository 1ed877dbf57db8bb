"""A client and a server for one handshake."""

import os
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from typing import Any, Protocol

from pqshake import _native
from pqshake._config.handshake import Handshake
from pqshake._stacks import nginx
from pqshake._stacks.external import Commands
from pqshake._stacks.listening import await_listening
from pqshake._sweep.rehearsal import Rehearsal
from pqshake_emulation.namespaces import Namespace, Namespaces
from pqshake_emulation.programs import LESS_URGENT, URGENT, Program

FIRST_PORT = 10_000
EVERY_ADDRESS = {4: "0.0.0.0", 6: "::"}
# A handshake that computes for longer gives way to the others, with or without root.
_SLOW_MS = 5
# The kernel would throttle a longer real-time computation, and the link with it. A shorter one
# stays real-time, because only then does it move to a free core as soon as it has to give way.
_LONGEST_REAL_TIME_MS = 100
# Any nicer, and it would share its core with the idle thread that keeps that core awake.
_BELOW_REAL_TIME, _BELOW_ORDINARY = -10, 4


class Channel(Protocol):
    def send(self, *messages: Any) -> None: ...
    def receive(self) -> list[Any]: ...
    def fileno(self) -> int: ...
    def kill(self) -> None: ...


@dataclass(frozen=True)
class Endpoints:
    client: Channel
    server: Channel


def start_endpoints(
    resources: ExitStack,
    spaces: Namespaces,
    handshake: Handshake,
    port: int,
    versions: Sequence[int],
    cpu_ms: float,
    *,
    logs_keys: bool,
) -> Endpoints:
    if handshake.external:
        commands = Commands(resources, spaces, handshake, port)
        return Endpoints(commands, commands.server)
    addresses = [EVERY_ADDRESS[ip] for ip in versions]
    server = start_server(resources, spaces.server, handshake, port, {"addresses": addresses})
    settings = _native.settings(handshake) | {"port": port, "logs_keys": logs_keys}
    client = start_program(resources, spaces.client, "client", settings)
    for program in (client, server):
        set_priority(program, cpu_ms)
    return Endpoints(client, server)


def start_server(
    resources: ExitStack,
    space: Namespace | None,
    handshake: Handshake,
    port: int,
    listening: Mapping[str, Any],
    earlier: int = 0,
) -> Program:
    """`earlier` ones share its port."""
    if handshake.stack != "nginx":
        settings = _native.settings(handshake) | {"port": port, "listening": listening}
        return start_program(resources, space, "server", settings)
    addresses = listening["addresses"]
    command = nginx.command(resources, handshake, addresses, port)
    server = Program("nginx", space.inside(command) if space else command, is_foreign=True)
    resources.enter_context(server)
    await_listening(
        server, port, space.pid if space else os.getpid(), (earlier + 1) * len(addresses)
    )
    return server


def start_program(
    resources: ExitStack, space: Namespace | None, role: str, settings: Mapping[str, Any]
) -> Program:
    command = _native.endpoint_command(role)
    program = Program(f"The {role}", space.inside(command) if space else command)
    resources.enter_context(program).ask(settings)
    return program


def slow_ones(rehearsals: Mapping[Handshake, Rehearsal]) -> set[Handshake]:
    return {key for key, rehearsal in rehearsals.items() if rehearsal.usual_cpu_ms >= _SLOW_MS}


def set_priority(program: Program, cpu_ms: float) -> bool:
    """True if the host grants real-time priority."""
    has_priority = program.make_urgent(URGENT if cpu_ms < _SLOW_MS else LESS_URGENT)
    if cpu_ms >= (_LONGEST_REAL_TIME_MS if has_priority else _SLOW_MS):
        os.sched_setscheduler(program.pid, os.SCHED_OTHER, os.sched_param(0))
        with suppress(PermissionError):
            os.setpriority(
                os.PRIO_PROCESS, program.pid, _BELOW_REAL_TIME if has_priority else _BELOW_ORDINARY
            )
    return has_priority
