"""A handshake's flights over TCP without loss, worked out from their writes."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

# What Linux lets a peer send before it has seen any of it.
FIRST_RECEIVE_WINDOW_BYTES = 65_160
# IP, and TCP with its timestamp option.
_HEADER_BYTES = {4: 52, 6: 72}
_ETHERNET_BYTES, _SYN_OPTION_BYTES = 14, 8

# A cell's columns.
Network = Mapping[Any, Any]
Flights = Sequence[Sequence[int]]


def segment_bytes(network: Network) -> int:
    return int(network["mtu"]) - _HEADER_BYTES[network["ip"]]


class Sender:
    """As Linux does it: the window counts segments, however short."""

    def __init__(self, network: Network) -> None:
        self._segment_bytes = segment_bytes(network)
        self._receivable = FIRST_RECEIVE_WINDOW_BYTES // self._segment_bytes
        self._window = int(network["initcwnd"])
        self.spare_bytes: list[int] = []

    @property
    def first_burst(self) -> int:
        return min(self._window, self._receivable)

    def cut(self, writes: Sequence[int]) -> list[tuple[int, int]]:
        """The bytes of each segment, and the last write that they came from."""
        segments: list[tuple[int, int]] = []
        for number, left in enumerate(writes):
            # A write that has left is not topped up by the next; one that must wait is.
            if len(segments) > self._window and segments[-1][0] < self._segment_bytes:
                left += segments.pop()[0]
            whole, rest = divmod(left, self._segment_bytes)
            segments += [(self._segment_bytes, number)] * whole + [(rest, number)] * bool(rest)
        return segments

    def send(self, writes: Sequence[int]) -> int:
        """How many bursts the flight takes."""
        segments = self.cut(writes)
        left, bursts = len(segments), 0
        self.spare_bytes.append(
            (self.first_burst - left + 1) * self._segment_bytes - segments[-1][0]
        )
        while left:
            sent = min(left, self._window, self._receivable << bursts)
            self._window = max(self._window, 2 * sent)
            left -= sent
            bursts += 1
        return bursts


def round_trips(flights: Flights, awaited: int, network: Network) -> int:
    """Until that many flights are over, TCP's own included."""
    senders = [Sender(network), Sender(network)]
    bursts = [senders[index % 2].send(flight) for index, flight in enumerate(flights[:awaited])]
    return 1 + sum(bursts) - len(bursts) // 2


def spare_bytes(flights: Flights, network: Network) -> int:
    """The least that any of the server's flights leaves of its window."""
    server = Sender(network)
    for flight in flights[1::2]:
        server.send(flight)
    return min(server.spare_bytes)


def delivery_ms(flights: Flights, delays_ms: Sequence[Sequence[float]], network: Network) -> float:
    """When the last of them has arrived, if each write waits so long for the flight before it."""
    one_way_ms: float = network["rtt_ms"] / 2
    rates = [network["bandwidth_up_mbit"] * 1e3, network["bandwidth_down_mbit"] * 1e3]
    last_ms = [0.0, 0.0]

    def carry(way: int, sent_ms: float, payload: int) -> float:
        bits = 8 * (payload + _HEADER_BYTES[network["ip"]] + _ETHERNET_BYTES)
        last_ms[way] = max(sent_ms + one_way_ms, last_ms[way]) + bits / rates[way]
        return last_ms[way]

    now = carry(1, carry(0, 0, _SYN_OPTION_BYTES), _SYN_OPTION_BYTES)
    carry(0, now, 0)
    senders = [Sender(network), Sender(network)]
    for index, (writes, delays) in enumerate(zip(flights, delays_ms, strict=True)):
        way, start = index % 2, now
        window, acknowledged = senders[way].first_burst, list[float]()
        for number, (payload, write) in enumerate(senders[way].cut(writes)):
            # Each acknowledgement lets two more go.
            allowed = acknowledged[(number - window) // 2] if number >= window else -math.inf
            now = carry(way, max(start + delays[write], allowed), payload)
            acknowledged.append(carry(1 - way, now, 0))
        senders[way].send(writes)
    return now
