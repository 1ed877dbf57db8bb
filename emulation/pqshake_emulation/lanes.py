"""Lanes and their addresses.

Lane N runs from 10.1.0.0 + N to 10.2.0.0 + N, so the low 16 bits of any packet's destination
name its lane. The lanes of one shape form a pool, which is an address prefix with its own routes.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from ipaddress import IPv4Network

from pqshake_emulation.errors import HostError
from pqshake_emulation.shape import Shape

CLIENTS = IPv4Network("10.1.0.0/16")
SERVERS = IPv4Network("10.2.0.0/16")
# The kernel has this many handles for the queues of one interface.
_MOST_LANES = 0x7FFF


@dataclass(frozen=True)
class Lane:
    number: int
    shape: Shape
    client: str
    server: str

    def destination(self, direction: int) -> str:
        return (self.server, self.client)[direction]


@dataclass(frozen=True)
class Pool:
    shape: Shape
    first: int
    count: int

    def lane(self, index: int = 0) -> Lane:
        number = self.first + index
        return Lane(number, self.shape, str(CLIENTS[number]), str(SERVERS[number]))

    def prefix(self, side: IPv4Network) -> str:
        return f"{side[self.first]}/{32 - (self.count - 1).bit_length()}"


def allocate(requests: Iterable[tuple[Shape, int]]) -> list[Pool]:
    pools = []
    # To tc, class 0 is the whole interface.
    free = 1
    for shape, count in requests:
        block = 1 << (count - 1).bit_length()
        first = -(-free // block) * block
        pools.append(Pool(shape, first, count))
        free = first + block
    if free > _MOST_LANES:
        raise HostError(
            f"These networks need {free:,} lanes, and a run can have {_MOST_LANES:,}. "
            "Split the experiment into several."
        )
    return pools
