"""A client process and a server process for one handshake."""

import os
from contextlib import ExitStack
from dataclasses import dataclass

from pqshake import _native
from pqshake._config.handshake import Handshake
from pqshake_emulation.namespaces import Namespaces
from pqshake_emulation.programs import URGENT, Program

_FIRST_PORT = 10_000
# A handshake that computes for longer gives way to the others, with or without root.
_SLOW_MS, _SLOW_NICENESS = 20, 19


@dataclass(frozen=True)
class Endpoints:
    client: Program
    server: Program


def start_endpoints(
    resources: ExitStack,
    spaces: Namespaces,
    handshake: Handshake,
    number: int,
    cpu_ms: float,
    *,
    logs_keys: bool,
) -> Endpoints:
    settings = _native.settings(handshake) | {"port": _FIRST_PORT + number}
    programs = []
    for role, space in (("client", spaces.client), ("server", spaces.server)):
        command = space.inside(_native.endpoint_command(role))
        programs.append(resources.enter_context(Program(f"The {role}", command)))
        programs[-1].send(settings | {"logs_keys": logs_keys and role == "client"})
    for program in programs:
        program.answer()
        if cpu_ms < _SLOW_MS:
            program.make_urgent(URGENT)
        else:
            os.setpriority(os.PRIO_PROCESS, program.pid, _SLOW_NICENESS)
    return Endpoints(*programs)
