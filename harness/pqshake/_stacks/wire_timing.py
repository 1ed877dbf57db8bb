"""A handshake's times as its packets show them to the client, and what the hellos negotiated."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from pqshake._config.handshake import RSA_TRANSPORT, Handshake
from pqshake_analysis.captures import Segment
from pqshake_emulation.shape import DOWN, UP

_CHANGE_CIPHER_SPEC, _ALERT, _HANDSHAKE = 20, 21, 22
_SERVER_HELLO, _SERVER_KEY_EXCHANGE = 2, 12
_KEY_SHARE = 51
# The start of a HelloRetryRequest's random bytes (RFC 8446, 4.1.3).
_RETRY = bytes.fromhex("cf21ad74e59a6111")
_SUITES = {
    "AES-128-GCM-SHA256": (0x1301, 0xC02B, 0xC02F, 0x009C),
    "AES-256-GCM-SHA384": (0x1302, 0xC02C, 0xC030, 0x009D),
    "CHACHA20-POLY1305-SHA256": (0x1303, 0xCCA8, 0xCCA9),
}


@dataclass(frozen=True)
class _Record:
    kind: int
    body: bytes
    # The first segment that carried its start.
    segment: Segment


def timed(segments: Sequence[Segment], handshake: Handshake, group: int) -> dict[str, Any]:
    """Sample columns. With a status among them if the handshake was not the cell's."""
    accepted = [s.arrived_ms for s in segments if s.direction == DOWN and s.is_syn and s.arrived_ms]
    found: dict[str, Any] = {"retransmits": sum(segment.is_retransmission for segment in segments)}
    if not accepted:
        return found
    found["connect_ms"] = accepted[0]
    hellos, exchanged = _server_hellos(_records(segments, DOWN))
    if problem := hellos and _mismatch(hellos, exchanged, handshake, group):
        return found | {"status": "failed", "error": problem}
    spoken = [record for record in _records(segments, UP) if record.kind != _CHANGE_CIPHER_SPEC]
    # The client has heard more of the server before each flight than before the last.
    flights = [next(flight) for _, flight in groupby(spoken, lambda r: r.segment.acknowledged)]
    awaited = len(hellos) + (handshake.protocol == "tls12")
    if hellos and len(flights) > awaited and flights[awaited].kind != _ALERT:
        start = flights[awaited].segment
        found |= {"handshake_ms": start.sent_ms, "tls_ms": start.sent_ms - accepted[0]}
    return found


def _mismatch(hellos: list[bytes], exchanged: int | None, handshake: Handshake, group: int) -> str:
    hello, kex = hellos[-1], handshake.kex
    assert kex
    if (hellos[0][2:].startswith(_RETRY)) != (kex not in handshake.offer):
        retried = "asked" if kex in handshake.offer else "did not ask"
        return f"the server {retried} for another hello, against the cell's `offer`"
    rest = hello[35 + _number(hello[34:35]) :]
    if (suite := _number(rest[:2])) not in _SUITES[str(handshake.cipher)]:
        return f"negotiated the cipher suite {suite:#06x}, not {handshake.cipher}"
    shared = dict(_fields(rest[5:], 2, 2)).get(_KEY_SHARE)
    if (shared is None) != (handshake.protocol == "tls12"):
        return f"the ServerHello is not one of {handshake.protocol}"
    chosen = _number(shared[:2]) if shared else exchanged
    if chosen != (None if kex == RSA_TRANSPORT else group):
        return (
            f"negotiated the group {chosen or 0:#06x}, not {kex.name} ({group:#06x}). If that is "
            "this program's number for it, give a catalogue entry that `code_point`"
        )
    return ""


def _server_hellos(records: Iterator[_Record]) -> tuple[list[bytes], int | None]:
    """And the group of a ServerKeyExchange."""
    clear = b""
    for record in records:
        if record.kind == _HANDSHAKE:
            clear += record.body
        elif not (record.kind == _CHANGE_CIPHER_SPEC and clear[6:].startswith(_RETRY)):
            break
    messages = list(_fields(clear, 1, 3))
    exchanged = (_number(body[1:3]) for kind, body in messages if kind == _SERVER_KEY_EXCHANGE)
    return [body for kind, body in messages if kind == _SERVER_HELLO], next(exchanged, None)


def _records(segments: Sequence[Segment], direction: int) -> Iterator[_Record]:
    carrying = [each for each in segments if each.direction == direction and each.length]
    stream = bytearray()
    for segment in sorted(carrying, key=lambda each: each.offset):
        if segment.offset <= len(stream):
            stream += segment.payload[len(stream) - segment.offset :]
    at = 0
    while at + 5 <= len(stream):
        end = at + 5 + _number(stream[at + 3 : at + 5])
        first = next(each for each in carrying if each.offset <= at < each.offset + each.length)
        yield _Record(stream[at], bytes(stream[at + 5 : end]), first)
        at = end


def _fields(encoded: bytes, kind_bytes: int, length_bytes: int) -> Iterator[tuple[int, bytes]]:
    """Only those that are whole."""
    at, head = 0, kind_bytes + length_bytes
    while (end := at + head + _number(encoded[at + kind_bytes : at + head])) <= len(encoded):
        yield _number(encoded[at : at + kind_bytes]), encoded[at + head : end]
        at = end


def _number(encoded: bytes | bytearray) -> int:
    return int.from_bytes(encoded)
