"""The TCP packets of each lane, as they went into the link and came out of it."""

import os
import time
from collections.abc import Sequence
from typing import Any

from pqshake_emulation.lanes import Lane, Pool
from pqshake_emulation.namespaces import Namespace
from pqshake_emulation.programs import Program, native_program, tethered
from pqshake_emulation.topology import middle_interfaces

_FORGOTTEN_AT_ONCE = 32


class Tap(Program):
    def __init__(self, middle: Namespace) -> None:
        command = tethered([native_program("pqshake-link"), "tap"])
        super().__init__("The link's tap", middle.inside(command))
        self._unwanted: list[tuple[int, int]] = []

    def watch(self, pools: Sequence[Pool]) -> None:
        self.ask(middle_interfaces(pools))
        os.sched_setscheduler(self.pid, os.SCHED_BATCH, os.sched_param(0))

    def take(self, lane: Lane, since_ns: int) -> dict[str, Any]:
        taken: dict[str, Any] = self.ask({"take": {"lane": lane.number, "since_ns": since_ns}})
        return taken

    def forget(self, lane: Lane) -> None:
        self._unwanted.append((lane.number, time.time_ns()))
        if len(self._unwanted) == _FORGOTTEN_AT_ONCE:
            self.send({"forget": self._unwanted})
            self._unwanted.clear()
