"""Unmeasured handshakes that keep the stacks' code in the caches.

While a lone handshake waits for its packets, a host's other work pushes that code out. Its time
would then depend on its round trip, and on how many other samples were in flight.
"""

import math
import os
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import replace
from signal import SIGCONT, SIGSTOP

from pqshake import _host, _native
from pqshake._config.handshake import Handshake
from pqshake._console import warn
from pqshake._sweep.endpoints import slow_ones, start_program
from pqshake._sweep.rehearsal import Rehearsal
from pqshake_emulation.programs import Program, ProgramEndedError

_MOST_PROGRAMS = 8
_SHARE_OF_IDLE_TIME = 0.4


class Warmers:
    def __init__(self, resources: ExitStack, rehearsals: Mapping[Handshake, Rehearsal]) -> None:
        """They are the experiment's own handshakes, so that no algorithm or stack is favoured."""
        self._slow, self._slow_in_flight = slow_ones(rehearsals), 0
        suitable = dict.fromkeys(
            replace(handshake, response_bytes=0)
            for handshake in rehearsals
            if handshake not in self._slow and _may_repeat(handshake)
        )
        ordered = sorted(suitable, key=lambda handshake: str(handshake.stack))
        chosen = ordered[:: math.ceil(len(ordered) / _MOST_PROGRAMS) or 1]
        rest = max(len(chosen) / (_SHARE_OF_IDLE_TIME * _host.cores()) - 1, 0)
        self.programs: list[Program] = []
        for handshake in chosen:
            request = {"handshake": _native.settings(handshake), "rest": rest}
            self.programs.append(start_program(resources, None, "warmer", request))
            os.sched_setscheduler(self.programs[-1].pid, os.SCHED_IDLE, os.sched_param(0))

    def note(self, handshake: Handshake, started: int) -> None:
        """1 for a sample that starts, and -1 for one that ends.

        They pause for the slow ones, from which even idle priority would take some time.
        """
        if self._slow and handshake in self._slow:
            self._slow_in_flight += started
            for program in self.programs:
                program.signal(SIGSTOP if self._slow_in_flight else SIGCONT)

    def warn_of_any_that_ended(self) -> None:
        for program in self.programs:
            try:
                program.check_alive()
            except ProgramEndedError as ending:
                warn(f"{ending}. Later samples may have run on colder caches, and a little slower.")


def _may_repeat(handshake: Handshake) -> bool:
    """A plug-in may keep state, and a stateful key would be used up."""
    if handshake.stack is None or handshake.external or handshake.has_plugin:
        return False
    return not any(part.is_stateful for each in handshake.algorithms for part in each.elements)
