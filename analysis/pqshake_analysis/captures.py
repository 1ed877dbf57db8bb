"""The packets that a run kept of some of its samples."""

import base64
import json
import struct
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pqshake_analysis import schema
from pqshake_analysis.errors import InputError

UP, DOWN = 0, 1
_FIN, _SYN, _RESET, _ACK = 1, 2, 4, 16
# Nanosecond stamps, version 2.4, packets that start with their IP header.
_PCAP_HEADER = struct.pack("<IHHiIII", 0xA1B23C4D, 2, 4, 0, 0, 65535, 101)


@dataclass(frozen=True)
class Segment:
    direction: int
    # From the first SYN. A packet that was lost, or still on its way, has no arrival.
    sent_ms: float
    arrived_ms: float | None
    flags: int
    # Bytes of its own stream before it, and of the other that its sender has.
    offset: int
    acknowledged: int
    length: int
    is_retransmission: bool
    # Late in a long exchange only the headers are kept.
    payload: bytes
    packet: bytes

    @property
    def is_syn(self) -> bool:
        return bool(self.flags & _SYN)

    @property
    def is_closing(self) -> bool:
        return bool(self.flags & (_FIN | _RESET)) and not self.length

    @property
    def name(self) -> str:
        if self.is_syn:
            return ("SYN", "SYN-ACK")[self.direction]
        return f"{self.length:,} B" if self.length else "close" if self.is_closing else "ACK"


def file_of(folder: Path, cell: int, sample: int) -> Path:
    return folder / schema.CAPTURES / f"{cell}-{sample}.json"


def files(folder: Path) -> dict[tuple[int, int], Path]:
    """By cell and sample."""
    paths = {
        path.stem.partition("-")[::2]: path for path in (folder / schema.CAPTURES).glob("*.json")
    }
    return {
        (int(a), int(b)): path for (a, b), path in paths.items() if a.isdecimal() and b.isdecimal()
    }


def read(path: Path) -> dict[str, Any]:
    try:
        capture: dict[str, Any] = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise InputError(f"{path} cannot be read ({error}). Restore it, or delete it.") from None
    return capture


def segments(packets: Iterable[Mapping[str, Any]]) -> list[Segment]:
    """Those of the first connection that opens among them."""
    found: list[Segment] = []
    origin_ns, client_port = 0, None
    firsts, highest = [0, 0], [-1, -1]
    for stored in packets:
        packet, direction = base64.b64decode(stored["bytes"]), stored["direction"]
        is_ipv6 = packet[0] >> 4 == 6
        tcp = 40 if is_ipv6 else 4 * (packet[0] & 15)
        total = 40 + int.from_bytes(packet[4:6]) if is_ipv6 else int.from_bytes(packet[2:4])
        *ports, sequence, acknowledged, words, flags = struct.unpack_from(">HHIIBB", packet, tcp)
        if client_port is None and direction == UP and flags & _SYN:
            origin_ns, client_port = stored["sent_ns"], ports[UP]
        if ports[direction] != client_port:
            continue
        if flags & _SYN:
            firsts[direction] = sequence + 1
        start = tcp + 4 * (words >> 4)
        offset, length = (sequence + bool(flags & _SYN) - firsts[direction]) % 2**32, total - start
        is_new = offset + length > highest[direction]
        takes_room = bool(length or flags & _SYN)
        if takes_room and is_new:
            highest[direction] = offset + length
        found.append(
            Segment(
                direction,
                (stored["sent_ns"] - origin_ns) / 1e6,
                stored["arrived_ns"] and (stored["arrived_ns"] - origin_ns) / 1e6,
                flags,
                offset,
                (acknowledged - firsts[1 - direction]) % 2**32 if flags & _ACK else 0,
                length,
                takes_room and not is_new,
                packet[start:],
                packet,
            )
        )
    return found


def to_pcap(sent: Sequence[Segment], origin_ns: int) -> bytes:
    """As a capture at the client would have it."""
    seen = [(each.arrived_ms if each.direction == DOWN else each.sent_ms, each) for each in sent]
    records = [_PCAP_HEADER]
    for time_ms, segment in sorted(((t, s) for t, s in seen if t is not None), key=lambda p: p[0]):
        kept = len(segment.packet)
        whole = kept - len(segment.payload) + segment.length
        stamp = divmod(origin_ns + round(time_ms * 1e6), 10**9)
        records += [struct.pack("<IIII", *stamp, kept, whole), segment.packet]
    return b"".join(records)
