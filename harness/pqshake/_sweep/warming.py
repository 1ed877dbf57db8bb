"""Unmeasured handshakes that keep the stacks' code in the caches.

While a lone handshake waits for its packets, a host's other work pushes that code out. Its time
would then depend on its round trip, and on how many other samples were in flight.
"""

import math
import os
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from dataclasses import replace

from pqshake import _host, _native
from pqshake._config.handshake import Handshake
from pqshake._console import warn
from pqshake._sweep.endpoints import SLOW_MS, start_program
from pqshake._sweep.rehearsal import Rehearsal
from pqshake_emulation.programs import Program, ProgramEndedError

_MOST_PROGRAMS = 8
_SHARE_OF_IDLE_TIME = 0.4


def keep_caches_warm(
    resources: ExitStack, rehearsals: Mapping[Handshake, Rehearsal]
) -> list[Program]:
    """They are the experiment's own handshakes, so that no algorithm or stack is favoured."""
    suitable = dict.fromkeys(
        replace(handshake, response_bytes=0)
        for handshake, rehearsal in rehearsals.items()
        if rehearsal.cpu_ms < SLOW_MS and _may_repeat(handshake)
    )
    ordered = sorted(suitable, key=lambda handshake: str(handshake.stack))
    chosen = ordered[:: math.ceil(len(ordered) / _MOST_PROGRAMS) or 1]
    rest = max(len(chosen) / (_SHARE_OF_IDLE_TIME * _host.cores()) - 1, 0)
    programs = []
    for handshake in chosen:
        request = {"handshake": _native.settings(handshake), "rest": rest}
        programs.append(start_program(resources, None, "warmer", request))
        os.sched_setscheduler(programs[-1].pid, os.SCHED_IDLE, os.sched_param(0))
    return programs


def warn_of_any_that_ended(warmers: Iterable[Program]) -> None:
    for warmer in warmers:
        try:
            warmer.check_alive()
        except ProgramEndedError as ending:
            warn(f"{ending}. Later samples may have run on colder caches, and a little slower.")


def _may_repeat(handshake: Handshake) -> bool:
    """A plug-in may keep state, and a stateful key would be used up."""
    if handshake.stack is None or handshake.external or handshake.has_plugin:
        return False
    return not any(part.is_stateful for each in handshake.algorithms for part in each.elements)
