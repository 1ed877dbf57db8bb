"""The link for kernels without netem: our own program, in the middle namespace."""

import mmap
import os
import time
from collections.abc import Iterable, Sequence
from contextlib import ExitStack

from pqshake_emulation.lanes import CLIENTS, Lane, Pool
from pqshake_emulation.namespaces import Namespace
from pqshake_emulation.programs import MOST_URGENT, Program, native_program, tethered
from pqshake_emulation.shape import DOWN, UP, Shape
from pqshake_emulation.topology import middle_interfaces

# There is no lane 0, so its place in the shared table carries this the other way.
_SHORTEST_DELAY = 0
_LONGEST_NAP_SECONDS = 0.002


class UserspaceLink:
    name = "userspace"

    def __init__(
        self, resources: ExitStack, middle: Namespace, pools: Sequence[Pool], seed: int
    ) -> None:
        table = os.memfd_create("lateness")
        resources.callback(os.close, table)
        os.ftruncate(table, 8 * CLIENTS[4].num_addresses)
        self._table_ns = memoryview(mmap.mmap(table, 0)).cast("q")
        command = middle.inside(tethered([native_program("pqshake-link"), "forward"]))
        self._program = resources.enter_context(Program("The user-space link", command, [table]))
        settings = {
            "interfaces": middle_interfaces(pools),
            "seed": seed,
            "table_fd": table,
            "pools": [
                {"first": pool.first, "count": pool.count, "shape": _describe(pool.shape)}
                for pool in pools
            ],
        }
        self._program.ask(settings)
        self.pids = (self._program.pid,)
        self._program.make_urgent(MOST_URGENT)

    def expect(self, shapes: Iterable[Shape]) -> None:
        """It can sleep through arrivals for as long as none of them can fall due."""
        shortest_ms = min((shape.rtt_ms / 2 - shape.jitter_ms for shape in shapes), default=0)
        self._table_ns[_SHORTEST_DELAY] = round(shortest_ms * 1e6)
        time.sleep(_LONGEST_NAP_SECONDS)

    def lateness_ms(self, lane: Lane) -> float:
        return self._table_ns[lane.number] / 1e6

    def unreported_lateness_ms(self, lane: Lane, opening_ms: float | None) -> float:
        return 0.0

    def check_alive(self) -> None:
        self._program.check_alive()

    def audit(self) -> None:
        """It stops at its first fault, so being alive is the whole proof."""
        self.check_alive()


def _describe(shape: Shape) -> dict[str, object]:
    burst = None
    if shape.burst_packets:
        burst = {"packets": shape.burst_packets}
    elif shape.burst_ms:
        burst = {"nanoseconds": shape.burst_ms * 1e6}
    return {
        "delay_ns": round(shape.rtt_ms * 1e6 / 2),
        "jitter_ns": round(shape.jitter_ms * 1e6),
        "loss": shape.loss,
        "burst": burst,
        "queue": shape.queue_packets,
        "takes_buffers": shape.takes_buffers,
        "bits_per_second": [shape.bits_per_second(UP), shape.bits_per_second(DOWN)],
    }
